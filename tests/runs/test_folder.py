import contextlib
import json
import shutil
from pathlib import Path

import pytest

from tests.frames import specs_for
from wmaudit.core.errors import UserError
from wmaudit.core.specs import Discrete, Specs
from wmaudit.runs.claims import claim_run
from wmaudit.runs.folder import Run, from_newest, newest_run, open_run
from wmaudit.runs.metrics_writer import MetricsWriter
from wmaudit.runs.presets import make_config
from wmaudit.runs.progress import Progress, write_progress


def claim(path, **settings):
    with claim_run(
        path,
        make_config({"game": "krull", **settings}),
        Specs.of_frames(64, Discrete(18)),
    ) as run:
        return run


def save(path, step=1):
    write_progress(path / "checkpoints" / f"{step:09d}", Progress(step=step))


def test_every_setting_comes_back_from_the_folder(tmp_path):
    settings = {"seed": 5, "model.width": 7, "protocol.sticky": 0.25, "lp": False}
    claim(tmp_path, **settings)
    assert open_run(tmp_path).config == make_config({"game": "krull", **settings})
    stored = json.loads((tmp_path / "config.json").read_text())
    assert stored["format_version"] == 4
    assert "jax" in stored["versions"]


def test_only_the_steps_still_to_play_may_change(tmp_path):
    claim(tmp_path, steps=10)
    write_progress(tmp_path / "checkpoints" / "000000015", Progress(step=15, played=15))
    claim(tmp_path, steps=2000)  # A slip, which the next line takes back.
    assert claim(tmp_path, steps=20).config.steps == 20
    for settings, flag in [
        ({"steps": 10}, "--steps=20"),
        ({"steps": 20, "lp": False}, "--lp"),
        ({"steps": 30, "model.width": 3}, "--model.width=512"),
        ({"preset": "demo"}, "--preset=full"),
    ]:
        with pytest.raises(UserError, match=f"was trained with .*{flag}"):
            claim(tmp_path, **settings)
    assert open_run(tmp_path).config.steps == 20


@pytest.mark.parametrize(
    ("source", "other"),
    [
        ({"game": "krull"}, {"env": "Maze-v0"}),
        ({"data": "/arm/v1.0"}, {"game": "pong"}),
    ],
)
def test_a_run_of_something_else_gives_the_flag_that_resumes_it(
    tmp_path, source, other
):
    claim(tmp_path, **{"game": ""} | source)
    save(tmp_path)
    ((name, value),) = source.items()
    with pytest.raises(UserError, match=f"was trained with --{name}={value}\\.\n"):
        claim(tmp_path, **{"game": ""} | other)


@pytest.mark.parametrize("name", ["try[1]", "a\\b", "a**b"])
def test_a_path_that_orbax_cannot_save_under_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="Choose a path with no"):
        claim(tmp_path / name / "run")
    assert not list(tmp_path.iterdir())


def test_a_second_trainer_is_refused(tmp_path):
    config = make_config({"game": "krull"})
    with (
        claim_run(tmp_path, config, specs_for(config, 18)),
        pytest.raises(UserError, match="Another process"),
    ):
        claim(tmp_path)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "metrics.jsonl").write_text("mine")
    with pytest.raises(UserError, match="holds files but no run"):
        claim(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["metrics.jsonl"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"seed": 0', '"seed": ', "config.json is missing or damaged"),
        ('"seed": 0', '"seed": "0"', "config.json is damaged: seed must be"),
        ('"format_version": 4', '"format_version": 9', "Upgrade wmaudit"),
    ],
)
def test_a_damaged_config_is_named(tmp_path, old, new, message):
    claim(tmp_path)
    file = tmp_path / "config.json"
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        open_run(tmp_path)


def test_a_run_without_a_checkpoint_is_not_the_newest(tmp_path):
    claim(tmp_path / "untrained")
    with pytest.raises(UserError, match="no trained run"):
        newest_run(tmp_path)


def test_a_reader_moves_on_when_training_drops_its_checkpoint(tmp_path):
    claim(tmp_path)
    save(tmp_path, 1)
    run = open_run(tmp_path)
    save(tmp_path, 2)
    assert from_newest(run, Run.progress).step == 1
    shutil.rmtree(run.checkpoint)
    assert from_newest(run, Run.progress).step == 2
    (tmp_path / "checkpoints" / "000000002" / "progress.json").write_text("{")
    with pytest.raises(UserError, match="damaged"):
        from_newest(run, Run.progress)


def test_only_a_run_that_took_no_step_gives_way_to_other_settings(tmp_path):
    claim(tmp_path, **{"model.width": 7})

    assert claim(tmp_path, agent="storm").config.agent == "storm"
    assert open_run(tmp_path).chosen == set()
    (tmp_path / "metrics.jsonl").write_text('{"step": 1}\n')
    with pytest.raises(UserError, match="was trained with --agent=storm"):
        claim(tmp_path)


def test_a_refused_run_leaves_no_folder(tmp_path):
    with (
        pytest.raises(UserError, match="refused"),
        claim_run(
            tmp_path / "run",
            make_config({"game": "krull"}),
            Specs.of_frames(64, Discrete(18)),
        ) as run,
    ):
        MetricsWriter(run.path, []).close()
        raise UserError("refused")

    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["checkpoints", "replay", "tensorboard"])
def test_training_follows_no_link_out_of_the_run(tmp_path, name):
    claim(tmp_path / "run")
    (tmp_path / "run" / name).symlink_to(tmp_path)

    with pytest.raises(UserError, match=f"{name} is a link"):
        claim(tmp_path / "run")


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_log_that_is_linked_elsewhere_is_not_written_through(tmp_path, link):
    claim(tmp_path / "run")
    (tmp_path / "mine").write_text("precious")
    link(tmp_path / "run" / "metrics.jsonl", tmp_path / "mine")

    with contextlib.closing(MetricsWriter(tmp_path / "run", [])) as log:
        log.write({"step": 1})

    assert (tmp_path / "mine").read_text() == "precious"
