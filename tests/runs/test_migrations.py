"""Format 1 runs under today's commands.

The archive is a run that format 1's release trained on the recordings of `record`.
"""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests import commands, robot
from tests.frames import specs_for
from wmaudit.audit.inference.units import Units
from wmaudit.audit.protocols import stored_runs
from wmaudit.core.errors import UserError
from wmaudit.runs import config as settings
from wmaudit.runs.claims import claim_run, stored_defaults
from wmaudit.runs.folder import open_run
from wmaudit.runs.presets import make_config
from wmaudit.runs.progress import Progress, write_progress
from wmaudit.runs.recordings import WITHHELD, load_recordings

HERE = Path(__file__).parent
COMMAND = "--data=arm", "--preset=smoke", "--protocol.frame_size=32", "--run=run"


def record(folder):
    """Thirteen subfolders, of which the last three hold six copies of one episode."""
    for who in range(13):
        (folder / f"operator{who:02}").mkdir(parents=True)
        for n in range(2):
            saved = robot.episode(2 * who + n if who < 10 else 99, length=50)
            np.savez(folder / f"operator{who:02}" / f"{n}.npz", **saved)


@pytest.fixture
def run(tmp_path):
    shutil.unpack_archive(HERE / "format1_recordings.tar.xz", tmp_path / "run")
    return open_run(tmp_path / "run")


def units(run):
    sample = stored_runs.sample(run, "matched", None, 0)
    found = Units.tested([window.info for window in sample.windows])
    return found.members, found.non_members, len(found.labels.sizes), sample.by_coin


def test_a_format_1_run_is_audited_by_the_coin_that_it_had_for_each_file(run):
    assert run.config.group_by == "none"
    assert units(run) == (16, 10, 1, True)


def test_its_command_resumes_and_extends_it_with_the_same_split(run, tmp_path):
    record(tmp_path / "arm")
    withheld = load_recordings(run).sides[WITHHELD]

    def train(*flags):
        return commands.run("experiments.train", *COMMAND, *flags, cwd=tmp_path)

    refused, extended = train("--steps=260", "--group_by=folder"), train("--steps=260")

    assert "was trained with --group_by=none" in refused.stderr
    assert "resumes under its stored settings: --group_by=none" in extended.stdout
    after = open_run(run.path)
    assert after.progress().step == 260
    assert load_recordings(after).sides[WITHHELD] == withheld
    assert units(after) == (16, 10, 1, True)
    command = dataclasses.replace(after.config, group_by="folder")
    assert stored_defaults(run.path, command, ()) == {"group_by": "none"}


@pytest.mark.parametrize("stored", sorted(HERE.glob("format1/*")), ids=lambda p: p.name)
def test_a_format_1_run_of_a_game_is_no_variant_of_its_own(stored):
    assert open_run(stored).config.group_by == make_config({"game": "pong"}).group_by


def test_a_default_that_has_changed_stays_and_a_flag_left_out_is_refused(
    tmp_path, monkeypatch
):
    def claim(**given):
        given |= {"game": "krull", "preset": "smoke"}
        config = make_config(given)
        config = config.updated(stored_defaults(tmp_path, config, given))
        with claim_run(tmp_path, config, specs_for(config, 18)) as run:
            return run.config

    first = claim(lp=False)
    write_progress(tmp_path / "checkpoints" / "000000001", Progress(step=1))
    monkeypatch.setitem(settings.BUDGETS, "smoke", {"holdout": 0.2, "steps": 5})

    assert claim(lp=False) == first
    assert claim(lp=False, steps=900).holdout == first.holdout
    with pytest.raises(UserError, match="trained with --nolp"):
        claim()
    with pytest.raises(UserError, match=r"trained with --holdout=0\.4"):
        claim(lp=False, holdout=0.2)
    assert {"lp", "steps"} == set(
        json.loads((tmp_path / "config.json").read_text())["chosen"]
    )
