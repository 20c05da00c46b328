import resource
import shutil

import numpy as np
import pytest

from wmaudit.core.errors import UserError
from wmaudit.runs.checkpoints import load_part, save_checkpoint
from wmaudit.runs.progress import Progress, checkpoints

TREE = {"a": {"w": np.random.default_rng(0).normal(size=50_000)}, "n": np.int32([3])}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    for step in (1, 2, 3):
        save_checkpoint(run, {"part": TREE}, Progress(step=step))
    return run


def assert_intact(checkpoint):
    np.testing.assert_array_equal(
        load_part(checkpoint, "part", TREE)["a"]["w"], TREE["a"]["w"]
    )


def test_the_last_two_are_kept(saved):
    names = sorted(path.name for path in (saved / "checkpoints").iterdir())
    assert names == ["000000002", "000000003"]
    assert_intact(checkpoints(saved)[-1])


@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
def test_damage_to_any_file_is_harmless_or_named(saved, tmp_path, damage):
    older, newer = checkpoints(shutil.copytree(saved, tmp_path / "run"))
    named = 0
    for file in [path for path in newer.rglob("*") if path.is_file()]:
        whole = file.read_bytes()
        half = len(whole) // 2
        flipped = bytes(byte ^ 1 for byte in whole[half : half + 1])
        file.write_bytes(
            whole[:half] + (flipped + whole[half + 1 :]) * (damage == "flip")
        )
        if damage == "delete":
            file.unlink()
        try:
            assert_intact(newer)
        except UserError as error:
            assert f"Delete {newer} to go back to step 2" in str(error)
            named += 1
        file.write_bytes(whole)
    assert named >= 3
    assert_intact(older)


def test_a_write_that_fails_is_named_and_loses_nothing(saved, tmp_path):
    run = shutil.copytree(saved, tmp_path / "run")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, before[1]))
    try:
        with pytest.raises(UserError, match=r"Cannot write .*000000004: .*too large"):
            save_checkpoint(run, {"part": TREE}, Progress(step=4))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert len(list((run / "checkpoints").iterdir())) == 2
    assert_intact(checkpoints(run)[-1])


def test_weights_of_another_shape_are_refused(saved):
    with pytest.raises(UserError, match="does not fit"):
        load_part(checkpoints(saved)[-1], "part", {"n": np.zeros(2)})
