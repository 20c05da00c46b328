import json
import shutil

import pytest

from tests.report.made_up_runs import write_run
from wmaudit.audit.folder import Scope, extent
from wmaudit.audit.span import PAPER
from wmaudit.commands.support.training_console import evaluate_aloud
from wmaudit.core.errors import UserError
from wmaudit.runs.evaluation import save_evaluation
from wmaudit.runs.folder import open_run
from wmaudit.runs.progress import Progress, write_progress
from wmaudit.training import evaluate


def test_a_score_that_cannot_be_saved_is_still_shown(tmp_path, monkeypatch, capsys):
    run = open_run(write_run(tmp_path, "pong", None))
    (run.path / "evaluation.json").mkdir()
    monkeypatch.setattr(evaluate, "evaluate", lambda *_: [1.0, 4.0])

    with pytest.raises(UserError, match=r"Cannot write .*evaluation\.json"):
        evaluate_aloud(run, 2)

    assert "Mean return 2.5 over 2 games" in capsys.readouterr().out


def test_a_score_is_saved_though_training_has_dropped_its_checkpoint(
    tmp_path, monkeypatch
):
    run = open_run(write_run(tmp_path, "pong", None, played=500))

    def outlast_the_checkpoint(*arguments):
        shutil.rmtree(run.checkpoint)
        return [1.0, 4.0]

    monkeypatch.setattr(evaluate, "evaluate", outlast_the_checkpoint)
    evaluate_aloud(run, 2)

    saved = json.loads((run.path / "evaluation.json").read_text())
    assert (saved["step"], saved["mean"]) == (500, 2.5)


def test_fewer_games_go_beside_a_fuller_evaluation_of_the_same_checkpoint(
    tmp_path, monkeypatch, capsys
):
    run = open_run(write_run(tmp_path, "pong", None))
    monkeypatch.setattr(evaluate, "evaluate", lambda _, games, __: [1.0] * games)

    for games in (2, 3, 1):
        evaluate_aloud(run, games)

    saved = {p.name: json.loads(p.read_text()) for p in run.path.glob("evaluation*")}
    assert {name: len(each["returns"]) for name, each in saved.items()} == {
        "evaluation.json": 3,
        "evaluation-1.json": 1,
    }
    assert capsys.readouterr().out.endswith("evaluation-1.json\n")


def test_a_result_of_an_earlier_checkpoint_never_displaces_a_later_one(tmp_path):
    early = open_run(write_run(tmp_path, "pong", None, played=500))
    write_progress(early.path / "checkpoints" / "000000900", Progress(step=900))
    late = open_run(early.path)
    save_evaluation(late, [9.0])

    assert save_evaluation(early, [1.0, 2.0])[1].name == "evaluation-step500.json"
    with pytest.raises(UserError, match="its audit of step 900 stays"):
        extent(Scope("model", ["loss"], False, PAPER), early).lacks({"step": 900})
    shutil.rmtree(late.checkpoint)  # The way back from a damaged one.
    assert save_evaluation(early, [1.0])[1].name == "evaluation.json"
