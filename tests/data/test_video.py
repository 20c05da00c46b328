import tracemalloc

import cv2
import numpy as np
import pytest

from tests import robot
from tests.data.datasets import write_video
from tests.recordings import read_episodes
from wmaudit.core.errors import UserError
from wmaudit.core.specs import NO_ACTIONS, Discrete
from wmaudit.data.choices import Reading
from wmaudit.data.formats.dataset import action_spec, each_episode
from wmaudit.data.spill import on_disk

FRAMES = robot.episode(0, side=64)["frames"].repeat(3, 2)[:, :, ::2]


def test_a_folder_of_clips_is_read_with_no_actions(tmp_path):
    names = ["a.mp4", "b é.MKV", "day:2/c.mov", "day:2/d.avi"]
    for name in names:
        write_video(tmp_path / name, FRAMES)
    (tmp_path / "._a.mp4").write_text("A Mac leaves these.")
    (tmp_path / "notes.txt").write_text("No clip.")

    found = read_episodes(tmp_path)

    assert action_spec(tmp_path) == NO_ACTIONS
    assert [episode.name for episode in found] == names
    for episode in found:
        np.testing.assert_array_equal(episode.frames, FRAMES)
        assert episode.actions.shape == (59, 0)
    with pytest.raises(UserError, match=r"a\.mp4 has no actions"):
        read_episodes(tmp_path, Discrete(4))


def test_shrinking_as_it_decodes_agrees_with_opencv(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES.repeat(4, 1).repeat(4, 2), "libx264")
    reader = cv2.VideoCapture(str(path))
    whole = [reader.read()[1][..., ::-1] for _ in FRAMES]
    expected = [cv2.resize(f, (64, 64), interpolation=cv2.INTER_AREA) for f in whole]

    (episode,) = read_episodes(path, size=(64, 64))

    assert np.abs(episode.frames.astype(int) - expected).mean() < 2
    assert episode.contents.lossy and episode.contents.sizes == ("256x384",)


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_phones_rotation_is_applied_as_a_player_would(tmp_path, rotation):
    path = write_video(tmp_path / "a.mp4", FRAMES[:3], rotation=rotation)
    reader = cv2.VideoCapture(str(path))
    reader.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)

    (episode,) = read_episodes(path)

    np.testing.assert_array_equal(episode.frames[0], reader.read()[1][..., ::-1])
    assert not np.array_equal(episode.frames, FRAMES[:3])


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})],
)
def test_a_clip_that_was_cut_short_is_named(tmp_path, name, options):
    path = write_video(tmp_path / name, FRAMES, **options)
    path.write_bytes(path.read_bytes()[: 2 * path.stat().st_size // 3])

    with pytest.raises(UserError, match=f"{name} is missing or damaged"):
        read_episodes(tmp_path)


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "private.mp4", FRAMES)
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")

    with pytest.raises(UserError, match=r"a\.mp4 is missing or damaged"):
        read_episodes(tmp_path / "a.mp4")


def test_clips_of_two_sizes_need_a_frame_size(tmp_path):
    write_video(tmp_path / "a.mp4", FRAMES)
    write_video(tmp_path / "b.mp4", FRAMES[:, :, :64].copy())

    with pytest.raises(UserError, match=r"b.mp4 has 64x64 frames(?s:.*)--frame_size"):
        read_episodes(tmp_path)
    assert len(read_episodes(tmp_path, size=(32, 32))) == 2


def test_an_audit_holds_no_more_frames_for_ten_times_the_clips(tmp_path):
    clip = write_video(tmp_path / "0.mp4", FRAMES).read_bytes()
    for number in range(1, 30):
        (tmp_path / f"{number}.mp4").write_bytes(clip)

    tracemalloc.start()
    found = on_disk(each_episode(tmp_path, NO_ACTIONS, Reading()), tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < 4 * FRAMES.nbytes
    np.testing.assert_array_equal(found[-1].frames, FRAMES)
