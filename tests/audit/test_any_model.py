"""Models with no decoder or no actions, and the windows that they ask for."""

import csv
import json

import numpy as np
import pytest

from tests import robot
from tests.data import datasets
from wmaudit.api import UserError, audit_model
from wmaudit.audit.span import Asked, Span


def record(folder, seeds, length=12):
    folder.mkdir(parents=True)
    for seed in seeds:
        saved = robot.episode(seed, length)
        joints = 1000 * seed + np.arange(length)
        np.savez(
            folder / f"{seed}.npz", **saved, joints=joints, wrist=255 - saved["frames"]
        )
    return folder


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    root = tmp_path_factory.mktemp("sides")
    return record(root / "in", range(14)), record(root / "out", range(20, 34))


class Embedder:
    """Predicts that nothing changes, unless it knows the frames by heart."""

    def __init__(self, known=(), scale=1.0):
        self.scale = scale
        each = [robot.episode(seed, 12)["frames"] for seed in known]
        self.memory = {
            e[:5].tobytes(): e[5:] for e in (*each, *(255 - e for e in each))
        }

    def embed(self, frames, actions, seed):
        return 1 + self.scale * frames.reshape(*frames.shape[:2], 32, -1) / 255

    def predict(self, frames, actions, future, seed):
        held = frames[:, -1:].repeat(future.shape[1], 1)
        guesses = [
            self.memory.get(f.tobytes(), h) for f, h in zip(frames, held, strict=True)
        ]
        return self.embed(np.stack(guesses)[:, : future.shape[1]], None, seed)


def test_a_memoriser_with_no_decoder_or_actions_is_caught_on_short_clips(
    sides, tmp_path
):
    result = audit_model(Embedder(range(14)), *sides, tmp_path)

    assert result.verdict == "leak" and list(result.attacks) == ["reconstruction"]
    assert result.attacks["reconstruction"].figures.auc == 1
    assert (result.span, result.member_units, result.coverage) == (Span(5, 7), 14, 1)
    page = (tmp_path / "report.html").read_text()
    assert (
        "Cameras covered: `frames`, `wrist`." in page
        and "longest that fit: 5 and 7" in page
    )
    with (tmp_path / "scores.csv").open() as file:
        row = list(csv.DictReader(file))[-1]
    frames = 255 - robot.episode(33, 12)["frames"].astype(float)
    assert (row["source"], row["camera"]) == ("non_members/33.npz", "wrist")
    expected = np.square((frames[5:] - frames[4]) / 255).mean()
    assert float(row["reconstruction_h7"]) == pytest.approx(expected, 1e-4)


def test_one_that_saw_nothing_is_cleared_and_set_against_its_last_embedding(sides):
    model = Embedder()
    model.distance = lambda predicted, target: np.abs(predicted - target).sum((2, 3))

    result = audit_model(model, *sides, cameras="wrist")

    assert (result.verdict, result.cameras) == ("no_leak_found", ("wrist",))
    assert result.prediction.error == pytest.approx(result.prediction.repeat_last_frame)
    assert result.prediction.error > 1 > result.prediction.embedding_spread > 0.01


class Positions(Embedder):
    def embed(self, frames, actions, seed):
        return (
            super().embed(frames, actions, seed)
            + np.arange(frames.shape[1])[:, None, None]
        )


class Noise(Embedder):
    def embed(self, frames, actions, seed):
        shape = (frames.shape[1], 64)
        return np.stack([np.random.default_rng(s).normal(size=shape) for s in seed])


@pytest.mark.parametrize(
    "model",
    [Embedder(scale=0.0), Embedder(range(14), 1e-4), Noise(), Positions(scale=1e-6)],
)
def test_a_collapsed_encoder_is_inconclusive(sides, model):
    result = audit_model(model, *sides)

    assert (result.verdict, result.doubts[0]) == ("inconclusive", "collapsed_encoder")


def test_a_prediction_of_another_shape_is_refused(sides):
    model = Embedder()
    model.predict = lambda frames, actions, future, seed: np.zeros(
        (*future.shape[:2], 3)
    )

    with pytest.raises(UserError, match=r"`predict` returned shape \(4, 7, 3\)"):
        audit_model(model, *sides)


class Watcher:
    """Checks that its frames, actions and joints are those of one stretch of an episode."""

    context, horizon, stride, frame_size = 2, 1, 3, (32, 64)
    cameras, vectors, deterministic = "frames", ("joints",), True
    num_actions, action_range = 2, (robot.LOW, robot.HIGH)

    def __init__(self):
        self.shapes = set()

    def latent_loss(self, frames, actions, seed, vectors):
        self.shapes.add((frames.shape[1:], actions.shape[1:]))
        for shown, taken, joints in zip(
            frames, actions, vectors["joints"], strict=True
        ):
            (number, *_, last), steps = np.divmod(joints[:, 0].astype(int), 1000)
            saved = robot.episode(number, 12)
            if number == last:  # One probe ends a window with another's frame.
                np.testing.assert_array_equal(
                    shown[:, 0, 0], saved["frames"][steps, 0, 0]
                )
                between = saved["actions"][steps[0] : steps[-1]]
                np.testing.assert_array_equal(taken.reshape(-1, 2), between)
        return np.abs(np.diff(frames / 255, axis=1)).mean((2, 3, 4))


def test_a_model_gets_the_windows_that_it_declares_unless_flags_differ(sides):
    own, flagged = Watcher(), Watcher()

    result = audit_model(own, *sides)
    audit_model(flagged, *sides, context=1, stride=1, frame_size=32)

    assert own.shapes == {((3, 32, 64, 3), (2, 3, 2))}
    assert flagged.shapes == {((2, 32, 32, 3), (1, 2))}
    assert [window.place.start for window in result.windows[:2]] == [0, 3]
    assert result.coverage == pytest.approx(1 / 3)


class Holder:
    """A video predictor."""

    num_actions = 0

    def encode(self, frames, actions, seed):
        return frames[:, -1:] / 255

    def imagine(self, state, actions, seed):
        assert actions.shape[2:] == ((2,) if self.num_actions else (0,))
        return state.repeat(actions.shape[1], 1)

    def decode(self, states):
        return states


def test_a_video_predictor_is_audited_on_folders_of_clips(tmp_path):
    for seed in range(4):
        clip = robot.episode(seed, 7)["frames"]
        datasets.write_video(tmp_path / str(seed % 2) / f"{seed}.mp4", clip)

    result = audit_model(Holder(), tmp_path / "0", tmp_path / "1", stride=2)

    assert result.span == Span(2, 2, 2) and len(result.examples) == 2
    assert result.skipped["divergence"] == "The model takes no actions."


def test_divergence_takes_a_stride_and_finds_the_nearest_short_sequence(tmp_path):
    model = Holder()
    model.num_actions = 3
    for seed in range(4):
        (folder := tmp_path / str(seed % 2)).mkdir(exist_ok=True)
        frames = robot.episode(seed, 7)["frames"]
        frames[4:] = frames[2]  # So that holding that frame has an exact match.
        np.savez(folder / f"{seed}.npz", frames=frames, actions=np.arange(6) % 3)

    sides = tmp_path / "0", tmp_path / "1"
    result = audit_model(model, *sides, stride=2, attacks=["divergence"])

    np.testing.assert_allclose(result.attacks["divergence"].values, 0, atol=1e-5)


def test_a_field_makes_the_groups_of_a_datasets_own_sides(tmp_path):
    path = datasets.robomimic(tmp_path / "arm")

    result = audit_model(Embedder(), f"{path}:train", f"{path}:valid", group_by="task")

    tested = {window.place.source: window.tested for window in result.windows}
    assert [name for name in tested if tested[name]] == [
        "members/demo_2",
        "non_members/demo_11",
    ]


@pytest.mark.parametrize(
    ("less", "lost"),
    [
        ({"cameras": "wrist"}, "`frames`"),
        ({"horizon": 3}, "a horizon of 7"),
        ({}, "28 episodes"),
    ],
)
def test_an_audit_of_less_does_not_replace_a_fuller_one(sides, tmp_path, less, lost):
    (tmp_path / "audit.json").write_text(
        json.dumps(
            {
                **{
                    "subject": "code/model.py:make",
                    "attacks_run": [],
                    "calibrations": {},
                },
                **{"member_units": 14, "non_member_units": 14, "horizon": 7},
                "cameras": ["frames", "wrist"],
            }
        )
    )
    members = sides[0] if less else f"{sides[0]}:0-9"

    with pytest.raises(UserError, match=f"fuller result .*{lost}"):
        audit_model(Embedder(), members, sides[1], tmp_path, name="model:make", **less)


@pytest.mark.parametrize(
    ("asked", "lengths", "expected"),
    [
        ({}, [60] * 19 + [49], (5, 45)),
        ({}, [60] * 10 + [30] * 10, (5, 25)),
        ({}, [60] * 10 + [3] * 5, (5, 45)),
        ({}, [7, 11, 13], (3, 4)),
        ({}, [2], (1, 1)),
        ({"horizon": 45}, [60] * 10 + [30] * 9, (5, 45)),
        ({"horizon": 45}, [30], (5, 25)),
        ({"context": 8}, [9], (8, 1)),
        ({"context": 8}, [8], (8, 45)),
        ({"context": 2, "stride": 5}, [21], (2, 3)),
    ],
)
def test_short_clips_get_the_longest_window_that_fits(asked, lengths, expected):
    span, notes = Asked(**asked).fitted(lengths)

    assert span[:2] == expected and bool(notes) == (expected[1] != 45)


@pytest.mark.parametrize(
    "flag", [{"context": 0}, {"horizon": 10**6}, {"frame_size": 8}]
)
def test_an_absurd_window_is_refused_before_anything_is_read(flag):
    with pytest.raises(UserError, match=r"Use .* to "):
        audit_model(Embedder(), "absent", "absent", **flag)


def test_only_cameras_that_both_sides_have_are_compared(sides, tmp_path):
    for seed in range(3):
        np.savez(tmp_path / f"{seed}.npz", **robot.episode(50 + seed, 12))

    result = audit_model(Embedder(), sides[0], tmp_path)

    assert result.cameras == ("frames",) and "does not read `wrist`" in result.notes[0]
    saved = robot.episode(0, 12)
    np.savez(tmp_path / "3.npz", **saved, wrist=saved["frames"].repeat(2, 1))
    with pytest.raises(UserError, match="32x32 frames and non-members 64x32"):
        audit_model(Embedder(), sides[0], tmp_path)


def test_no_path_in_a_models_name_or_notes_is_passed_on(sides):
    model = Embedder()
    model.notes = [
        "From /data/ward/best",
        "See ckpt/best.pt",
        "At 10 frames/s, 1/2 done.",
    ]

    result = audit_model(
        model, f"{sides[0]}:0-1", f"{sides[1]}:0-1", name="/home/a/net.pt"
    )

    said = " ".join(result.shared_notes)
    assert (
        result.shared_subject == "net.pt" and "best" not in said and "frames/s" in said
    )
