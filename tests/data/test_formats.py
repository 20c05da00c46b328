"""Every format gives back what was written, and refuses what is broken or leads astray."""

import json
import shutil
import sys
from pathlib import Path

import h5py
import numcodecs
import numpy as np
import pytest
import zarr

from tests.data import datasets
from tests.data.datasets import EPISODES, LENGTHS, TASKS
from tests.recordings import read_episodes
from wmaudit.core.errors import UserError
from wmaudit.core.specs import NO_ACTIONS
from wmaudit.data.contents import together
from wmaudit.data.formats.dataset import fingerprint
from wmaudit.runs.presets import make_config


@pytest.fixture(scope="module", params=datasets.WRITERS)
def dataset(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("data") / "arm")


def lengths(path, **how):
    return [len(episode.frames) for episode in read_episodes(path, **how)]


def test_every_frame_action_reward_and_vector_is_as_it_was_written(dataset):
    found = read_episodes(dataset, vectors=("joints",), group_by="task")

    assert tuple(episode.group for episode in found) == TASKS
    for episode, saved in zip(found, EPISODES, strict=True):
        top, wrist = episode.cameras.values()
        np.testing.assert_array_equal(top, saved["top"], strict=True)
        np.testing.assert_array_equal(wrist, saved["wrist"], strict=True)
        np.testing.assert_array_equal(
            episode.actions, saved["actions"][:-1], strict=True
        )
        np.testing.assert_array_equal(episode.rewards, saved["rewards"][:-1])
        np.testing.assert_array_equal(episode.vectors["joints"], saved["joints"])


def test_a_camera_is_chosen_and_resized_and_the_rest_are_named(dataset):
    top, wrist = read_episodes(dataset)[0].cameras

    episode = read_episodes(dataset, NO_ACTIONS, cameras=(wrist,), size=(64, 32))[0]

    assert list(episode.cameras) == [wrist] and top in episode.contents.left_out
    assert episode.actions.shape == (LENGTHS[0] - 1, 0)
    difference = episode.frames[:, ::2].astype(int) - EPISODES[0]["wrist"]
    assert np.abs(difference).mean() < 2
    with pytest.raises(UserError, match=f"no camera `side`. It has .*`{top}`"):
        read_episodes(dataset, cameras=("side",))
    with pytest.raises(UserError, match="has no field `owner`"):
        read_episodes(dataset, group_by="owner")


def test_episodes_are_chosen_by_their_places(dataset):
    assert lengths(f"{dataset}:0,2-3") == [7, 9, 12]
    assert lengths(f"{dataset}:{'2,' * 200}0") == [7, 9]
    with pytest.raises(UserError, match="has episodes 0-3"):
        lengths(f"{dataset}:2-4")
    with pytest.raises(UserError, match="has no split `test`"):
        lengths(f"{dataset}:test")


@pytest.mark.parametrize(
    "write", [datasets.lerobot_v3, datasets.robomimic, datasets.rlds]
)
def test_a_datasets_own_split_is_a_side(tmp_path, write):
    path = write(tmp_path / "arm")
    train, valid = (
        path.with_name(f"{path.name}:{name}") for name in ("train", "valid")
    )

    assert (lengths(train), lengths(valid)) == ([7, 70, 9], [12])
    assert fingerprint(train) != fingerprint(valid)


def test_datasets_in_a_folder_are_not_taken_for_its_videos(tmp_path):
    datasets.lerobot_v3(tmp_path / "monday")
    datasets.lerobot_v2(tmp_path / "tuesday")

    found = read_episodes(tmp_path)

    assert [len(episode.frames) for episode in found] == 2 * list(LENGTHS)
    assert found[4].name == "tuesday/episode_000000"


def test_robomimic_has_operators_in_its_masks_and_a_final_frame(tmp_path):
    path = datasets.robomimic(tmp_path / "arm")
    with h5py.File(path, "a") as file:
        demo = file["data/demo_1"]
        for key, array in demo["obs"].items():
            demo[f"next_obs/{key}"] = np.roll(array, -1, 0)

    found = read_episodes(path, group_by="operator", cameras=("top",))

    assert [each.group[-1] for each in found] == ["1", "1", "2", "2"]
    np.testing.assert_array_equal(found[0].frames, EPISODES[0]["top"][[*range(7), 0]])
    np.testing.assert_array_equal(found[0].actions, EPISODES[0]["actions"])


def test_a_zipped_buffer_in_jpeg_2000_is_read(tmp_path):
    from imagecodecs.numcodecs import Jpeg2k, register_codecs

    register_codecs(verbose=False)
    root = datasets.zarr_buffer(tmp_path / "arm")
    zarr.open_group(root).create_array(
        "data/wrist",
        data=datasets.joined("wrist"),
        chunks=(1, 32, 32, 3),
        compressors=Jpeg2k(),
        overwrite=True,
    )
    zipped = shutil.make_archive(tmp_path / "arm.zarr", "zip", root)

    episode = read_episodes(zipped)[2]

    np.testing.assert_array_equal(episode.cameras["wrist"], EPISODES[2]["wrist"])


def cut(path):
    path.write_bytes(path.read_bytes()[:-200])


def flip(path):
    data = bytearray(path.read_bytes())
    data[-50] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("write", "file", "damage", "named"),
    [
        (datasets.lerobot_v2, "videos/**/*02.mp4", cut, "episode_000002.mp4"),
        (datasets.lerobot_v2, "data/*/*01.parquet", cut, "episode_000001.parquet"),
        (datasets.lerobot_v3, "videos/**/*01.mp4", cut, "episode_000003"),
        (datasets.rlds, "*train*00000-of*", flip, "train_000001"),
        (datasets.rlds, "*valid*", cut, "valid_000000"),
        (datasets.zarr_buffer, "data/action/0*", Path.unlink, "episode_000000"),
        (datasets.zarr_beside_videos, "videos/1/1.mp4", Path.unlink, "1/1.mp4"),
        (datasets.zarr_buffer, "data/wrist/80.*", cut, "episode_000002"),
        (
            datasets.zarr_buffer,
            "data/wrist/80.*",
            Path.unlink,
            "episode_000002",
        ),
    ],
)
def test_a_damaged_episode_is_named(tmp_path, write, file, damage, named):
    root = write(tmp_path / "arm")
    before = fingerprint(root)
    damage(next(root.glob(file)))

    with pytest.raises(UserError, match=f"{named}.* damaged"):
        read_episodes(root)
    assert fingerprint(root) != before


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data_path": "../other/data/chunk-000/file-000.parquet"}, "leads out"),
        ({"video_path": "{root}/other/videos/a.mp4"}, "leads out"),
        ({"video_path": "{{video_key.__class__}}"}, "no plain template"),
        ({"storage_format": "lance"}, "lance layout"),
        ({"codebase_version": "v1.6"}, "format v1.6"),
        ({"total_episodes": 5}, "lists 4 of 5 episodes"),
    ],
)
def test_lerobot_metadata_is_not_trusted(tmp_path, change, message):
    root = datasets.lerobot_v3(tmp_path / "arm")
    shutil.copytree(root, tmp_path / "other")
    filled = {
        k: v.format(root=tmp_path) if "path" in k else v for k, v in change.items()
    }
    edit(root / "meta" / "info.json", **filled)

    with pytest.raises(UserError, match=message):
        read_episodes(root)


@pytest.mark.parametrize(
    ("write", "part"),
    [
        (datasets.lerobot_v2, "videos"),
        (datasets.zarr_buffer, "data/top"),
        (datasets.rlds, "arm-valid.tfrecord-00000-of-00001"),
    ],
)
def test_a_link_may_not_lead_out_of_a_dataset(tmp_path, write, part):
    root = write(tmp_path / "arm")
    (root / part).symlink_to((root / part).rename(tmp_path / "elsewhere"))

    with pytest.raises(UserError, match="leads out"):
        read_episodes(root)


def test_a_download_in_the_hugging_face_cache_is_read(tmp_path):
    root = datasets.lerobot_v3(tmp_path / "snapshots" / "0a1b" / "task")
    (tmp_path / "blobs").mkdir()
    for number, file in enumerate([p for p in root.rglob("*") if p.is_file()]):
        file.symlink_to(file.rename(tmp_path / "blobs" / str(number)))

    assert lengths(root) == list(LENGTHS)


@pytest.mark.parametrize("kind", ["link", "bytes"])
def test_hdf5_may_not_borrow_from_another_file(tmp_path, kind):
    path, other = (datasets.robomimic(tmp_path / name) for name in ("arm", "other"))
    with h5py.File(path, "a") as file:
        if kind == "link":
            file["data/demo_3"] = h5py.ExternalLink(other, "data/demo_1")
        else:
            file.create_dataset("data/demo_1/obs/x", (7,), "u1", external=str(other))

    with pytest.raises(UserError, match="leads out"):
        read_episodes(path)


def test_a_pickled_zarr_array_is_never_decoded(tmp_path, monkeypatch):
    root = datasets.zarr_buffer(tmp_path / "arm")
    edit(root / "meta" / "episode_ends" / ".zarray", compressor={"id": "pickle"})
    monkeypatch.setattr(numcodecs.Pickle, "decode", lambda *_: pytest.fail("decoded"))

    with pytest.raises(UserError, match="'pickle'"):
        read_episodes(root)


@pytest.mark.parametrize(
    ("write", "module"),
    [
        (datasets.lerobot_v2, "pyarrow.parquet"),
        (datasets.robomimic, "h5py"),
        (datasets.zarr_buffer, "zarr"),
        (datasets.rlds, "tfrecord.example_pb2"),
    ],
)
def test_a_missing_library_is_named_with_its_cure(tmp_path, monkeypatch, write, module):
    path = write(tmp_path / "arm")
    monkeypatch.setitem(sys.modules, module, None)

    with pytest.raises(UserError, match=r"pip install 'wmaudit\[robots\]'"):
        read_episodes(path)


def test_a_damaged_episode_can_be_left_out(tmp_path):
    root = datasets.lerobot_v2(tmp_path / "arm")
    next(root.glob("data/*/*01.parquet")).unlink()

    assert lengths(f"{root}/:0,2-3") == [7, 9, 12]


def test_what_a_mixed_folder_passes_over_is_counted(tmp_path):
    def read():
        found = read_episodes(tmp_path)
        return len(found), together(each.contents for each in found).left_out

    datasets.write_video(tmp_path / "clip.mp4", EPISODES[0]["top"])
    np.savez(tmp_path / "masks.npz", masks=EPISODES[0]["top"], actions=[0])
    h5py.File(tmp_path / "gps.h5", "w").close()
    assert read() == (1, ())
    datasets.lerobot_v2(tmp_path / "arm")
    (tmp_path / "again").symlink_to(tmp_path)
    assert read() == (4, ("observation.joints", "1 video file", "1 linked folder"))


def test_episodes_in_which_the_chosen_camera_is_blank_are_counted_out(tmp_path):
    top = EPISODES[0]["top"]
    for index in range(3):
        states = np.zeros((7, 4, 17))
        np.savez(
            tmp_path / f"{index}.npz", frames=top, wrist=top * (index == 1), obs=states
        )

    (episode,) = read_episodes(tmp_path, cameras=("wrist",))

    assert (episode.name, episode.contents.left_out[0]) == ("1.npz", "2 blank episodes")
    assert [len(each.cameras) for each in read_episodes(tmp_path)] == [1, 2, 1]


def test_a_linked_file_keeps_the_name_that_tells_its_format(tmp_path):
    path = datasets.robomimic(tmp_path / "arm")
    path.symlink_to(path.rename(tmp_path / "blob"))

    assert lengths(make_config({"data": str(path)}).data) == list(LENGTHS)
