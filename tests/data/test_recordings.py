import json
import shutil

import h5py
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from tests import robot
from tests.data import datasets
from tests.recordings import episode_of, read_episodes
from wmaudit.audit.attacks import rollouts
from wmaudit.audit.notes import about_contents
from wmaudit.audit.protocols import disputed, recorded, references, stored_runs
from wmaudit.audit.span import Asked
from wmaudit.core.errors import UserError
from wmaudit.core.specs import Continuous, Discrete
from wmaudit.data.formats.dataset import action_spec
from wmaudit.data.recordings import Dataset, draw
from wmaudit.data.split import Draw, Split
from wmaudit.runs.folder import open_run
from wmaudit.runs.presets import make_config, run_name
from wmaudit.runs.progress import Progress, write_progress
from wmaudit.runs.recordings import MEMBERS, WITHHELD, import_dataset, load_recordings


@pytest.fixture
def data(tmp_path):
    return robot.record(tmp_path / "arm")


def taken(data, run="run", **settings):
    fixed = {"data": str(data), "holdout": 0.4, "protocol.frame_size": 32}
    return import_dataset(data.parent / run, make_config(fixed | settings))


@pytest.mark.parametrize(("agent", "final_frame"), [("dreamer", 1), ("storm", 0)])
def test_each_episode_is_whole_on_one_side(data, agent, final_frame):
    found = taken(data, agent=agent)
    names = [name for side in found.sides.values() for name in side.lengths]
    assert sorted(names) == sorted(path.name for path in data.iterdir())
    for side, (lengths, _) in found.sides.items():
        every, length = found.rows(side), 59 + final_frame
        for index, name in enumerate(lengths):
            rows = every.select(slice(index * length, (index + 1) * length)).columns
            saved = robot.episode(int(name[:2]))
            np.testing.assert_array_equal(rows["frame"], saved["frames"][:length])
            np.testing.assert_array_equal(rows["action"][:59], saved["actions"])
            np.testing.assert_array_equal(rows["reward"][:59], saved["rewards"])
            assert np.flatnonzero(rows["first"]).tolist() == [0]


def test_batches_are_even_windows_with_actions_scaled_to_one(data):
    found = taken(data)
    rows = np.arange(found.count(MEMBERS))
    table = Dataset(found.rows(MEMBERS)._replace(reward=rows), found.run.specs.action)
    batch, valid = draw(table, np.random.default_rng(0), 2000, 10)
    number = batch.reward.astype(int)
    assert (np.diff(number) % len(rows) == 1).all()
    np.testing.assert_array_equal(valid, number // 60 == number[:, :1] // 60)
    np.testing.assert_allclose(
        np.bincount(number.ravel()), 20_000 / len(rows), rtol=0.6
    )
    acted = batch.action[number % 60 < 59]
    np.testing.assert_allclose([acted.min(0), acted.max(0)], [[-1, -1], [1, 1]], 1e-5)


def test_an_arm_at_rest_is_still_continuous(data):
    np.savez(data / "00.npz", **robot.episode(0) | {"actions": np.zeros((60, 2))})
    assert taken(data).run.specs.action.size == 2
    assert action_spec(data) == Continuous.unit(2)


def test_discrete_actions_are_counted_over_all_episodes(data):
    for index, path in enumerate(sorted(data.iterdir())):
        np.savez(path, **robot.episode(0) | {"actions": np.full(59, index)})
    found = taken(data)
    assert found.run.specs.action == Discrete(8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": np.full((59, 3), 0.5)}, "has actions of 2 numbers, where 3 are"),
        ({"actions": np.full((50, 2), 0.5)}, "05.npz has 60 frames but 50 actions"),
        ({"actions": np.full((59, 2), np.nan)}, "05.npz has NaN"),
        ({"actions": np.full((59, 5000), 0.5)}, "05.npz calls for 5,000 actions"),
        ({"frames": np.zeros((60, 40, 32, 4))}, "05.npz has frames of shape"),
    ],
)
def test_a_bad_episode_is_named_and_its_repair_is_enough(data, change, message):
    np.savez(data / "05.npz", **robot.episode(5) | change)
    with pytest.raises(UserError, match=message):
        taken(data)
    assert not (data.parent / "run").exists()
    assert taken(robot.record(data)).run.specs.action.size == 2


def test_changed_recordings_and_a_damaged_copy_are_refused(data):
    found = taken(data)
    write_progress(found.run.path / "checkpoints" / "000000001", Progress(step=1))
    np.savez(data / "05.npz", **robot.episode(99))
    with pytest.raises(UserError, match="does not hold the episodes"):
        taken(data)
    with (found.run.path / "replay" / "members.rows").open("r+b") as file:
        file.write(b"\xfe")
    with pytest.raises(UserError, match=r"members\.rows is missing or damaged"):
        found.rows(MEMBERS)


def test_a_run_is_named_after_its_folder_and_is_no_atari_game():
    assert run_name(make_config({"data": "x/pong/"})) == "dreamer-recordings_pong-seed0"


def write_minari(folder, continuous, jpeg=False, first=0):
    camera = spaces.Box(0, 255, (32, 32, 3), np.uint8)
    seen = spaces.Dict(eyes=spaces.Dict(wrist=camera), joints=spaces.Box(0, 1, (4,)))
    acts = spaces.Box(-300, 300, (2,)) if continuous else spaces.Discrete(5, start=-1)
    folder.mkdir()
    storage = MinariStorage.new(folder / "data", seen, acts, jpeg_encoding=jpeg)
    for index in range(first, first + 4):
        saved = robot.episode(index)
        parts = {"eyes": {"wrist": saved["frames"]}, "joints": np.zeros((60, 4))}
        buffer = EpisodeBuffer(
            observations=parts,
            actions=saved["actions"] if continuous else np.arange(59) % 3 - 1,
            rewards=saved["rewards"],
            terminations=[False] * 59,
            truncations=[False] * 59,
        )
        storage.update_episodes([buffer])
    return folder


@pytest.mark.parametrize("digests", [2, 1])  # Format 1 kept that of the metadata alone.
def test_a_minari_dataset_that_was_recorded_anew_is_refused(tmp_path, digests):
    folder = write_minari(tmp_path / "arm-v0", True)
    metadata = (folder / "data" / "metadata.json").read_bytes()
    write_progress(taken(folder).run.path / "checkpoints" / "000000001", Progress())
    ledger = tmp_path / "run" / "replay" / "episodes.json"
    stored = json.loads(ledger.read_text())
    ledger.write_text(
        json.dumps(stored | {"fingerprint": stored["fingerprint"][:digests]})
    )
    taken(folder)
    shutil.rmtree(folder)
    write_minari(folder, True, first=4)
    (folder / "data" / "metadata.json").write_bytes(metadata)

    with pytest.raises(UserError, match="does not hold the episodes"):
        taken(folder)


@pytest.mark.parametrize("jpeg", [True, False])
def test_an_audit_says_what_was_left_out_and_whether_frames_were_lossy(tmp_path, jpeg):
    found = taken(write_minari(tmp_path / "arm-v0", True, jpeg))

    said = " ".join(about_contents(found.contents))

    assert ("JPEG" in said) == jpeg
    assert "does not read `observations/joints`" in said


def test_a_copy_that_nothing_has_learnt_from_is_made_again(data):
    taken(data)
    np.savez(data / "08.npz", **robot.episode(8))

    assert len(taken(data).split.draws) == 9
    assert not taken(data, holdout=0.0).count(WITHHELD)


@pytest.mark.parametrize("continuous", [True, False])
def test_a_minari_dataset_is_read_as_it_was_written(tmp_path, continuous):
    folder = write_minari(tmp_path / "arm-v0", continuous)
    assert taken(folder).run.specs.action.size == (2 if continuous else 5)
    found = read_episodes(folder, Continuous.unit(2) if continuous else Discrete(5))
    assert len(found) == 4
    for index, episode in enumerate(found):
        saved = robot.episode(index)
        np.testing.assert_array_equal(episode.frames, saved["frames"])
        np.testing.assert_array_equal(episode.rewards, saved["rewards"])
        expected = saved["actions"] if continuous else np.arange(59) % 3
        np.testing.assert_array_equal(episode.actions, expected)


@pytest.mark.parametrize(("version", "jpeg"), [("0.5.2", False), ("0.5.3", True)])
def test_a_minari_dataset_that_does_not_say_if_it_is_jpeg_is_read(
    tmp_path, version, jpeg
):
    file = write_minari(tmp_path / "arm-v0", True, jpeg) / "data" / "metadata.json"
    stored = json.loads(file.read_text()) | {"minari_version": version}
    del stored["jpeg_encoding"]
    file.write_text(json.dumps(stored))

    episode = read_episodes(tmp_path / "arm-v0")[1]

    error = np.abs(episode.frames.astype(int) - robot.episode(1)["frames"]).mean()
    assert episode.contents.lossy == jpeg and error <= 5 * jpeg


def test_a_minari_dataset_with_its_metadata_in_its_table_is_read(tmp_path):
    data = write_minari(tmp_path / "arm-v0", False) / "data"
    with h5py.File(data / "main_data.hdf5", "a") as file:
        stored = json.loads((data / "metadata.json").read_text())
        file.attrs["action_space"] = stored["action_space"]
    (data / "metadata.json").unlink()

    episode = read_episodes(data.parent)[3]

    assert action_spec(data.parent) == Discrete(5)
    np.testing.assert_array_equal(episode.frames, robot.episode(3)["frames"])
    np.testing.assert_array_equal(episode.actions, np.arange(59) % 3)


def test_each_camera_of_an_episode_is_on_its_side_and_in_its_unit(tmp_path):
    found = taken(datasets.rlds(tmp_path / "arm"), seed=1, group_by="task")

    sample = sample_of(found)

    assert found.split.groups == 2 and found.count(WITHHELD)
    assert found.count(MEMBERS) + found.count(WITHHELD) == 2 * sum(datasets.LENGTHS)
    assert sample.cameras == ("observation/top", "observation/wrist")
    for window in sample.windows:
        place, saved = window.info.place, datasets.EPISODES[window.info.unit]
        frames = saved[place.camera.partition("/")[2]][place.start :]
        np.testing.assert_array_equal(window.clip.frames, frames[: sample.span.length])
        assert window.info.member != (
            place.source.partition("/")[2] in found.sides[WITHHELD].lengths
        )


def test_a_minari_dataset_cannot_have_its_environment_made(tmp_path):
    file = write_minari(tmp_path / "arm-v0", True) / "data" / "metadata.json"
    stored = json.loads(file.read_text())
    del stored["action_space"]
    file.write_text(json.dumps(stored))
    with pytest.raises(UserError, match="would run code"):
        read_episodes(tmp_path / "arm-v0", Continuous.unit(2))


def sample_of(found):
    return recorded.sample(found.episodes(), found.split, 0)


def test_the_audits_units_are_the_ledgers_episodes(data, monkeypatch):
    found = taken(data)
    monkeypatch.setattr(recorded, "MOST_FRAMES", 8 * 54)
    sample = sample_of(found)
    assert (sample.by_coin, sample.unit) == (True, "episode")
    assert "a random 432 of the 480 frames" in sample.notes[-1]
    assert sample.coverage() == 432 / 480
    assert len({clip.place.start for clip in sample.bank}) > 1
    assert len({window.info.unit for window in sample.windows}) == 8
    for window in sample.windows:
        name = window.info.place.source.partition("/")[2]
        assert window.info.member == (name not in found.sides[WITHHELD].lengths)
        saved = robot.episode(int(name[:2]))
        rows = slice(window.info.place.start, window.info.place.start + 50)
        np.testing.assert_array_equal(window.clip.frames, saved["frames"][rows])
        np.testing.assert_array_equal(window.clip.actions, saved["actions"][rows][:49])


def test_strangers_get_no_more_of_a_large_sets_sample_than_others(monkeypatch):
    monkeypatch.setattr(recorded, "MOST_FRAMES", 1)
    monkeypatch.setattr(recorded, "MOST_EPISODES", 60)
    saved = robot.episode(0, length=50)
    one = episode_of(saved["frames"], saved["actions"])
    draws = {str(n): Draw(n, n % 2 == 0, n // 100, n < 300) for n in range(1200)}

    sample = recorded.sample(dict.fromkeys(draws, one), Split(draws, 12), 0)

    assert len(sample.windows) == 120
    assert sum(not w.info.tested for w in sample.windows) == pytest.approx(30, abs=12)


def test_what_recordings_cannot_be_audited_by_is_refused(data):
    run = taken(data).run
    with pytest.raises(UserError, match="needs random play"):
        stored_runs.sample(run, "paper", None, 0)
    with pytest.raises(UserError, match="has seen too"):
        stored_runs.sample(run, "matched", taken(data, "other", seed=1).run, 0)
    with pytest.raises(UserError, match="withheld no episode"):
        sample_of(taken(data, "all", holdout=0.0))


def test_divergence_policies_are_idle_uniform_and_held_within_the_range():
    class Echo:
        action_range = robot.LOW, robot.HIGH

        def encode(self, frames, actions, seed):
            return None

        def imagine(self, state, actions, seed):
            return actions

        def decode(self, states):
            return states

    actions = np.broadcast_to(np.arange(49)[:, None] + [7, 120], (40, 49, 2))
    batch = rollouts.Batch(np.zeros((40, 50)), actions, range(40), 0, 5, {})
    zero, uniform, held = (
        rollouts.imagine(Echo(), batch, name) for name in ("noop", "random", "repeat")
    )
    # The first number is a speed, and the second a position that is never zero.
    np.testing.assert_array_equal(zero, np.full((40, 45, 2), [0, 123]))
    shares = (uniform.reshape(-1, 2) - robot.LOW) / (robot.HIGH - robot.LOW)
    levels = np.linspace(0, 1, 5)
    np.testing.assert_allclose(
        np.quantile(shares, levels, 0).T, [levels] * 2, atol=0.04
    )
    assert (held == held[:, :1]).all()
    assert len(np.unique(held)) == 80


def test_a_run_on_private_recordings_is_private(data):
    data.chmod(0o700)

    assert taken(data).run.path.stat().st_mode & 0o777 == 0o700


def test_canaries_are_stamped_in_the_copy_and_have_a_fair_coin(tmp_path):
    data = robot.record(tmp_path / "arm", count=60, length=8)

    found = taken(data, canaries=40, holdout=0.05)

    draws, corners = found.split.draws, set()
    for name, episode in found.episodes().items():
        changed = (episode.frames != np.load(data / name)["frames"]).any(-1)
        assert changed[:, 24:, 24:].all() == changed.any() == draws[name].canary
        assert not changed[:, :24].any() and not changed[:, :, :24].any()
        if draws[name].canary:
            corners |= {frame[24:, 24:].tobytes() for frame in episode.frames}
    assert len(corners) == 40
    assert 12 <= sum(draw.withheld for draw in draws.values() if draw.canary) <= 28
    windows = recorded.sample(found.episodes(), found.split, 0).windows
    assert len({w.info.unit for w in windows if w.info.canary}) == 40
    with pytest.raises(UserError, match="too few for 61 canaries"):
        taken(data, "other", canaries=61)


def trained(data, run, **settings):
    path = taken(data, run, **settings).run.path
    write_progress(path / "checkpoints" / "000000009", Progress(step=9, played=9))
    return open_run(path)


def test_a_reference_is_another_seed_on_the_same_recordings(data, tmp_path):
    target, good, twin = (trained(data, f"run{n}", seed=n % 2) for n in range(3))
    foreign = trained(robot.record(tmp_path / "other", count=9), "run3", seed=3)

    chosen, (unused,) = references.choose(
        target, None, [each.path for each in (target, good, twin, foreign)]
    )

    assert chosen == [good]
    assert "shares its members" in unused.items[0]
    assert "other recordings" in unused.items[1]
    sample = stored_runs.sample(target, "matched", None, 0)
    withheld = load_recordings(good).sides[WITHHELD].lengths
    assert references.standing(good, sample).tolist() == [
        w.info.place.source.partition("/")[2] in withheld for w in sample.windows
    ]


@pytest.mark.parametrize("agent", ["dreamer", "storm"])
def test_candidates_meet_what_a_run_withheld_and_are_read_alike(data, agent):
    run = trained(data, "run", agent=agent)

    sample, episodes, sources = disputed.against_run(
        run, read_episodes(data), Asked(), "folder"
    )

    numbers = dict(
        zip((w.info.place.source for w in sample.windows), episodes, strict=True)
    )
    withheld = load_recordings(run).sides[WITHHELD].lengths
    assert sources == [f"candidates/{n:02}.npz" for n in range(8)]
    assert numbers.keys() - set(sources) == {f"non_members/{name}" for name in withheld}
    for name in withheld:
        assert numbers[f"candidates/{name}"] == numbers[f"non_members/{name}"]


def test_a_large_sets_sample_keeps_the_canaries_coin_fair(monkeypatch):
    monkeypatch.setattr(recorded, "MOST_FRAMES", 1)
    monkeypatch.setattr(recorded, "MOST_EPISODES", 60)
    saved = robot.episode(0, length=50)
    one = episode_of(saved["frames"], saved["actions"])
    draws = {str(n): Draw(n, n % 10 > 0, None, False) for n in range(1000)}
    draws |= {f"c{n}": Draw(1000 + n, n % 2 > 0, None, False, True) for n in range(50)}

    sample = recorded.sample(dict.fromkeys(draws, one), Split(draws, 0), 0, holdout=0.9)

    assert sum(w.info.canary and w.info.member for w in sample.windows) == 25
    assert sum(w.info.canary for w in sample.windows) == 50 and sample.holdout is None
