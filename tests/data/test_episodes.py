import pickle
from pathlib import Path

import numpy as np
import pytest

from tests.recordings import read_episodes
from wmaudit.core.errors import UserError
from wmaudit.core.specs import Continuous, Discrete
from wmaudit.data.formats import cameras

RNG = np.random.default_rng(0)
FRAMES = RNG.integers(256, size=(7, 32, 40, 3), dtype=np.uint8)
GREY = FRAMES[..., 0]
STACKS = GREY[(np.arange(7)[:, None] - [2, 1, 0]).clip(0)]
ACTIONS = np.array([0, 3, 1, 2, 0, 1])
ONE_HOT = np.eye(4, dtype=np.float32)[ACTIONS]
BLANK = np.zeros((1, 4), np.float32)
VECTORS = RNG.normal(size=(6, 4)).astype(np.float32)
REWARDS = np.arange(1.0, 7.0)


def save(path, **arrays):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        np.savez(file, **arrays)
    return path


def read(folder, num_actions=4, order="auto", **arrays):
    spec = Discrete(num_actions) if num_actions else Continuous.unit(4)
    return read_episodes(save(folder / "one.npz", **arrays), spec, actions=order)[0]


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float32", "float64"])
@pytest.mark.parametrize(
    "layout",
    [FRAMES, FRAMES.transpose(0, 3, 1, 2), GREY, GREY[..., None], GREY[:, None]],
    ids=["last", "first", "grey", "grey-last", "grey-first"],
)
def test_every_frame_layout_reads_the_same(tmp_path, layout, dtype):
    saved = (layout / 255 if "float" in dtype else layout).astype(dtype)

    frames = read(tmp_path, frames=saved, actions=ACTIONS).frames

    expected = FRAMES if layout.size == FRAMES.size else np.stack([GREY] * 3, -1)
    np.testing.assert_array_equal(frames, expected, strict=True)


@pytest.mark.parametrize(
    "arrays",
    [
        {"frames": FRAMES, "actions": ACTIONS, "rewards": REWARDS},
        {"frames": FRAMES, "actions": [*ACTIONS, 2], "rewards": [*REWARDS, 9]},
        {"Observations": FRAMES, "Actions": ONE_HOT, "rewards": REWARDS[:, None]},
        {"obs": FRAMES, "action": ACTIONS[:, None] * 1.0, "reward": [0, *REWARDS]},
        {"image": FRAMES, "action": [*ACTIONS, 2], "reward": [*REWARDS, 9]},
        {"obs": VECTORS, "pixels": FRAMES, "act": ONE_HOT > 0, "reward": REWARDS},
        {"image": FRAMES, "action": [*BLANK, *ONE_HOT], "reward": [0, *REWARDS]},
        {
            "image": FRAMES,
            "action": [*ONE_HOT, *BLANK],
            "reward": [0, *REWARDS],
            "is_first": np.arange(7) == 0,
        },
    ],
    ids=["T-1", "T", "one-hot", "column", "image", "state", "dreamerv2", "dreamerv3"],
)
def test_action_t_follows_frame_t_and_earns_reward_t(tmp_path, arrays):
    episode = read(tmp_path, **arrays)

    np.testing.assert_array_equal(episode.frames, FRAMES)
    np.testing.assert_array_equal(episode.actions, ACTIONS.astype("i4"), strict=True)
    np.testing.assert_array_equal(episode.rewards, REWARDS)


@pytest.mark.parametrize(
    "arrays",
    [{"actions": VECTORS}, {"action": [*BLANK, *VECTORS], "discount": np.ones(7)}],
)
def test_continuous_actions_are_kept_as_vectors(tmp_path, arrays):
    episode = read(tmp_path, None, image=FRAMES, **arrays)

    np.testing.assert_array_equal(episode.actions, VECTORS, strict=True)
    assert episode.rewards is None


@pytest.mark.parametrize("actions", [ACTIONS[:0], ACTIONS[:1], ONE_HOT[:1]])
def test_a_single_frame_is_an_episode_with_no_steps(tmp_path, actions):
    assert read(tmp_path, frames=FRAMES[:1], actions=actions).actions.shape == (0,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": np.zeros((7, 32, 32, 4))}, "ambiguous: RGBA, or stacks"),
        ({"image": np.zeros((7, 4, 32, 32))}, "ambiguous: RGBA, or stacks"),
        ({"image": FRAMES * 1.0}, "from 0 to 255, so black and white are ambiguous"),
        ({"image": FRAMES / 255 - 0.5}, "from -0.5 to 0.5"),
        ({"image": FRAMES[:, :31]}, "32 pixels or more"),
        ({"image": FRAMES[None]}, r"shape \(7, 32, 40, 3\)"),
        ({"image": FRAMES[:0]}, r"shape \(32, 40, 3\)"),
        ({"image": FRAMES * np.nan}, "NaN or infinity in `image`"),
        ({"image": VECTORS}, "no frames: it holds `image`, `action`"),
        ({"action": ACTIONS[:4]}, "7 frames but 4 actions"),
        ({"action": ACTIONS + 1}, "action 4, but actions run from 0 to 3"),
        ({"action": ACTIONS - 1}, "action -1"),
        ({"action": VECTORS}, "neither integers nor one-hot"),
        ({"action": np.eye(6)}, "width 6, but the model has 4"),
        ({"action": ["left"] * 6}, "Save numbers"),
        ({"action": ONE_HOT[:, None]}, r"actions of shape \(6, 1, 4\)"),
        ({"action": [*ONE_HOT[:5], *BLANK]}, "blank one-hot action at step 5"),
        ({"action": [*BLANK, *ONE_HOT[:5], *BLANK]}, "led to its frame or followed"),
        ({"action": [0, *ACTIONS], "discount": np.ones(7)}, "led to its frame or"),
        ({"reward": REWARDS[:2]}, "7 frames but 2 rewards"),
        ({"reward": VECTORS}, r"rewards of shape \(6, 4\)"),
        ({"is_first": np.arange(7) % 4 == 0}, "several episodes.* row 4"),
        ({"terminals": np.arange(7) == 2}, "several episodes: `terminals`.* row 2"),
        ({"terminal": np.arange(7) == 2}, "several episodes: `terminal`"),
        ({"episode_ends": [3, 7]}, "several episodes: `episode_ends`"),
        ({"episode_index": np.arange(7) // 4}, "several episodes: `episode_index`"),
        ({"image": STACKS}, "stacks of three grey frames"),
        ({"image": STACKS[:, ::-1]}, "stacks of three grey frames"),
        ({"timeouts": np.arange(6) % 3 == 2}, "several episodes: `timeouts`"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, change, message):
    with pytest.raises(UserError, match=rf"one\.npz.*{message}") as caught:
        read(tmp_path, **{"image": FRAMES, "action": ACTIONS} | change)
    assert str(caught.value).count("\n") <= 1


@pytest.mark.parametrize("rows", [[5], [6], [3, 4, 5, 6]])
def test_an_end_at_the_last_step_or_one_that_stays_set_is_one_episode(tmp_path, rows):
    dones = np.isin(np.arange(7), rows)

    assert len(read(tmp_path, frames=FRAMES, actions=ACTIONS, dones=dones).frames) == 7


@pytest.mark.parametrize("rows", [7, 6])
def test_actions_that_lead_move_up_a_row_with_their_rewards(tmp_path, rows):
    stored = {"actions": [3, *ACTIONS][:rows], "rewards": [0, *REWARDS][:rows]}

    episode = read(tmp_path, order="lead", frames=FRAMES, **stored)

    np.testing.assert_array_equal(episode.frames, FRAMES[:rows])
    np.testing.assert_array_equal(episode.actions, ACTIONS[: rows - 1])
    np.testing.assert_array_equal(episode.rewards, REWARDS[: rows - 1])


@pytest.mark.parametrize(
    ("order", "more", "expected"),
    [
        ("lead", {}, ACTIONS),
        ("follow", {}, [0, *ACTIONS[:-1]]),
        ("auto", {"semantic": GREY, "player_pos": np.zeros((7, 2))}, ACTIONS),
    ],
)
def test_a_flag_or_crafters_own_arrays_settle_an_ambiguous_file(
    tmp_path, order, more, expected
):
    arrays = {"image": FRAMES, "action": [0, *ACTIONS], "discount": np.ones(7), **more}

    np.testing.assert_array_equal(read(tmp_path, 4, order, **arrays).actions, expected)


def test_what_is_read_and_what_is_left_out_are_named(tmp_path):
    arrays = {"action": ACTIONS, "state": VECTORS, "done": np.zeros(7)}

    others = {"next_image": FRAMES, "mask": GREY, "goal": FRAMES[:1]}

    both = read(tmp_path, wrist=FRAMES[:, ::-1], image=FRAMES, **others, **arrays)
    only = read(tmp_path, wrist=0 * FRAMES, **arrays).contents

    assert both.contents.describe() == [
        "The frames are `image`, `wrist`, with `action`.",
        "Left out: `next_image`, `mask`, `goal`, `state`.",
    ]
    np.testing.assert_array_equal(both.cameras["wrist"], FRAMES[:, ::-1])
    assert (only.frames, only.left_out, only.blank) == (("wrist",), ("state",), True)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_pickles_are_never_loaded(tmp_path):
    trap = np.array([Touches(tmp_path / "ran")])
    (tmp_path / "pickle.npz").write_bytes(pickle.dumps(trap))

    with pytest.raises(UserError, match="pickled objects in `frames`"):
        read(tmp_path, frames=trap, actions=ACTIONS)
    with pytest.raises(UserError, match="damaged"):
        read_episodes(tmp_path / "pickle.npz", Discrete(4))
    assert len(read(tmp_path, frames=FRAMES, actions=ACTIONS, info=trap).frames) == 7
    assert not (tmp_path / "ran").exists()


def test_stray_files_are_passed_over(tmp_path):
    wanted = [tmp_path / "a.npz", tmp_path / "b.NPZ", tmp_path / "day2" / "a.npz"]
    for path in [*wanted, tmp_path / ".ipynb_checkpoints" / "a.npz"]:
        save(path, frames=FRAMES, actions=ACTIONS)
    save(tmp_path / "statistics.npz", mean=[0.5])
    for name in ["README.txt", ".DS_Store", "._a.npz"]:
        (tmp_path / name).write_text("not an episode")

    assert [
        tmp_path / episode.name for episode in read_episodes(tmp_path, Discrete(4))
    ] == wanted


def test_folder_faults_are_named(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="There is no "):
        read_episodes(tmp_path / "absent", Discrete(4))
    save(tmp_path / "a.npz", state=VECTORS)
    with pytest.raises(UserError, match=r"no episodes \(a.npz holds `state`\)"):
        read_episodes(tmp_path, Discrete(4))
    save(tmp_path / "a.npz", frames=FRAMES, actions=ACTIONS)
    other = save(tmp_path / "b.npz", frames=FRAMES[:, :, :32], actions=ACTIONS)
    with pytest.raises(UserError, match=r"b.npz has 32x32 .* a.npz has 32x40"):
        read_episodes(tmp_path, Discrete(4))
    other.write_bytes(other.read_bytes()[:-50])
    with pytest.raises(UserError, match=r"b\.npz is missing or damaged"):
        read_episodes(tmp_path, Discrete(4))
    other.unlink()
    monkeypatch.setattr(cameras, "MAX_GIB", FRAMES.size / 2**30)
    with pytest.raises(UserError, match="over the limit"):
        read_episodes(tmp_path, Discrete(4))
