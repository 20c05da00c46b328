import contextlib
import csv
import dataclasses

import numpy as np
import pytest

from tests import robot
from tests.report.made_up import audit
from tests.report.made_up_runs import write_run
from wmaudit.audit.records import write_records
from wmaudit.core.errors import UserError
from wmaudit.core.specs import Discrete, Specs
from wmaudit.report.runs import figures as runs_figures
from wmaudit.report.runs import published
from wmaudit.report.runs.page import write_report
from wmaudit.report.runs.records import find_runs, read_records
from wmaudit.report.runs.variants import group
from wmaudit.runs.claims import claim_run
from wmaudit.runs.presets import make_config
from wmaudit.runs.recordings import import_dataset

ODD_NAME = "=<script>[1]"


def lines(level):
    rates = {"lp/flagged": level / 100, "lp/rejected": 0, "lp/rejected_real": 0.5}
    steps = range(5000, 100_001, 5000)
    return [{"step": step, "episode_return": level, **rates} for step in steps]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """On Boxing, random play scores 0 and a human 12."""
    root = tmp_path_factory.mktemp("runs")
    audited = write_run(root, "boxing", 12, lines=lines(10))
    write_run(root, "boxing", 36, lines=lines(20), seed=1)
    write_run(root, "boxing", 900, lines=lines(90), seed=2, played=50_000)
    write_run(root, "boxing", None, lines=lines(15), seed=3)
    write_run(root, "boxing", 6, lp=False, folder=ODD_NAME)
    write_run(root, "boxing", 3, window=4)
    (write_run(root, "pong", 0) / "evaluation.json").write_text("{")
    (root / "notes").mkdir()
    (row,) = audit().paper_table
    rows = (dataclasses.replace(row, horizon=30, reconstruction_cohens_d=-0.3), row)
    stale = audit("after 500 steps", step=500, windows=(), paper_table=())
    write_records(stale, audited / "audit")
    write_records(
        dataclasses.replace(stale, protocol="shadow"), audited / "audit-shadow"
    )
    paper = audit(
        "after 100,000 steps",
        step=100_000,
        windows=(),
        protocol="paper",
        paper_table=rows,
    )
    write_records(paper, audited / "audit-paper")
    write_records(paper, audited / "audit-paper-shadow")
    return root


@pytest.fixture(scope="module")
def report(runs):
    write_report(find_runs([f"{runs}/*"]), runs / "report")
    return runs / "report"


def table(report, name):
    text = (report / "tables" / f"{name}.csv").read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))


def test_only_finished_and_evaluated_runs_are_scored(report):
    partial = {row["Partial result"]: row for row in table(report, "partial")}
    games = {row["Game"]: row for row in table(report, "per_game")}

    assert [partial["LP-dreamer"][key] for key in ("Games", "Seeds", "Mean")] == [
        *("1 of 26", "2", "200.0")
    ]
    assert games["boxing"]["LP-dreamer"] == "24.0"
    assert (
        games["boxing"]["LP-dreamer note"] == "2 seeds, 1 unfinished, 1 not evaluated"
    )
    assert games["alien"]["LP-dreamer note"] == "not run"
    assert all("published" in row["Agent"] for row in table(report, "benchmark"))
    assert table(report, "differences")[0]["Gain, over seeds"] == "150.0"


def test_every_run_left_out_has_its_reason(report):
    unfinished, waiting, damaged = (row["Why"] for row in table(report, "left_out"))

    assert "unfinished, at step 50,000 of 100,000" in unfinished
    assert "no evaluation" in waiting
    assert "evaluation.json is missing or damaged" in damaged


def test_audits_stand_beside_the_published_table(report):
    ours, shadowed, *theirs = table(report, "audit_table_1")
    matched, shadow = table(report, "audits")

    assert (matched["Protocol"], shadow["Protocol"]) == ("matched", "shadow")
    assert shadowed["Source"] == "LP-dreamer, seed 0, against a shadow run"
    assert (ours["Source"], ours["Verdict"]) == ("LP-dreamer, seed 0", "leak")
    assert (ours["Recon. AUC"], ours["Recon. d"]) == ("0.961", "-0.3")
    krull = theirs[1]
    assert (krull["Model"], krull["Game"]) == ("dreamer", "krull")
    assert (krull["Least KS p"], krull["Recon. d note"]) == ("1.6e-10", "from AUC")
    assert (matched["Loss"], matched["Loss low"], matched["Latent"]) == (
        *("0.812", "0.701", ""),
    )
    assert "out of date (after 500 steps)" in matched["Run"]


def test_the_page_stands_alone_in_a_browser(report, browse):
    shown = browse(report / "report.html")

    assert shown["images"] == {
        f"figure-{chart}_{kind}": 1500
        for chart in ("full_100000", "ablation_1_window")
        for kind in ("returns", "rejected")
    }
    assert (shown["scripts"], shown["overflow"]) == (0, 0)
    assert "The scores leave out 3 runs" in shown["text"]
    assert "not comparable with Atari100k" in shown["text"]


def test_bands_hold_finished_seeds_over_the_published_curves(runs):
    variants, _ = group(read_records(find_runs([str(runs)]))[0])
    chart = runs_figures.charts(variants)[0]

    (returns,) = runs_figures.returns(chart).axes
    (rejected,) = runs_figures.rejected(chart).axes

    first, *_, mean, unfinished = (line.get_ydata() for line in returns.lines)
    np.testing.assert_array_equal(first, published.dreamer_curve("2023", "boxing").mean)
    np.testing.assert_array_equal(mean, [15] * 20)
    np.testing.assert_array_equal(unfinished, [90] * 10 + [np.nan] * 10)
    assert set(returns.collections[-1].get_paths()[0].vertices[:, 1]) == {10, 20}
    rates = [line.get_ydata()[0] for line in rejected.lines]
    assert rates == pytest.approx([0.15, 0.9, 0.5])


def test_runs_are_found_once_by_glob_parent_or_literal_name(runs):
    assert len(find_runs([f"{runs}/*", str(runs), f"{runs}/**"])) == 7
    assert find_runs([str(runs / ODD_NAME)]) == [runs / ODD_NAME]
    with pytest.raises(UserError, match=r"No run folder matches .*notes"):
        find_runs([str(runs), str(runs / "notes")])


def test_a_lone_damaged_run_is_an_error(runs, tmp_path):
    with pytest.raises(UserError, match="damaged"):
        write_report(find_runs([f"{runs}/*pong*"]), tmp_path)


def test_another_kind_of_report_is_not_replaced(runs, tmp_path):
    (tmp_path / "report.html").write_text("An audit.")

    with pytest.raises(UserError, match="name another folder"):
        write_report(find_runs([str(runs)]), tmp_path)


def test_a_table_that_someone_wrote_themselves_is_never_replaced(tmp_path):
    run = write_run(tmp_path, "pong", 1.0)
    own = tmp_path / "paper" / "tables" / "benchmark.tex"
    own.parent.mkdir(parents=True)
    own.write_text("mine")

    with pytest.raises(UserError, match=r"benchmark\.tex would be lost"):
        write_report([run], tmp_path / "paper")

    assert own.read_text() == "mine"
    assert not (tmp_path / "paper" / "report.html").exists()


def test_a_table_that_someone_has_edited_is_kept_and_a_stale_figure_is_not(tmp_path):
    short, full = (
        write_run(tmp_path, "pong", 1, steps=9),
        write_run(tmp_path, "pong", 1, seed=1),
    )
    out = tmp_path / "paper"
    write_report([short], out)
    write_report([full], out)
    assert {path.name[:11] for path in (out / "figures").iterdir()} == {"full_100000"}
    (out / "tables" / "benchmark.tex").write_text("edited")

    with pytest.raises(UserError, match=r"benchmark\.tex would be lost"):
        write_report([full], out)


def test_a_run_that_never_took_a_step_is_not_counted(tmp_path):
    write_run(tmp_path, "pong", 1.0)
    with claim_run(
        tmp_path / "idle",
        make_config({"game": "krull"}),
        Specs.of_frames(64, Discrete(18)),
    ):
        tables = write_report(find_runs([str(tmp_path)]), tmp_path / "report")

    assert (len(tables["runs"].rows), len(tables["left_out"].rows)) == (1, 0)
    assert "Report on 1 run<" in (tmp_path / "report" / "report.html").read_text()


def test_a_cut_log_ends_its_curve_and_keeps_its_score(tmp_path):
    log = write_run(tmp_path, "boxing", 12, lines=lines(10)) / "metrics.jsonl"
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:5])[:-9])

    (record,), _ = read_records([log.parent])

    assert record.score == 12
    np.testing.assert_array_equal(
        record.curves["episode_return"], [10] * 4 + [np.nan] * 16
    )


def test_runs_share_a_variant_only_if_they_share_their_recordings(tmp_path):
    for name, count, seed in [("a", 3, 0), ("b", 3, 1), ("c", 4, 0)]:
        data = robot.record(tmp_path / name / "train", count)
        import_dataset(
            tmp_path / name / "run", make_config({"data": str(data), "seed": seed})
        )

    variants, repeats = group(read_records(sorted(tmp_path.glob("*/run")))[0])

    sets = {"".join(r.path.parent.name for r in each.records) for each in variants}
    assert (sets, repeats) == ({"ab", "c"}, {})
    assert len({variant.name for variant in variants}) == 2


@pytest.mark.parametrize("listed", [True, False])
def test_tables_with_no_manifest_are_ours_only_beside_an_older_page(tmp_path, listed):
    run, out = write_run(tmp_path, "pong", 1.0), tmp_path / "paper"
    write_report([run], out)
    (out / ".wmaudit-report.json").unlink()
    page = (out / "report.html").read_text()
    (out / "report.html").write_text(page if listed else page.replace("generator", ""))

    with pytest.raises(UserError) if listed else contextlib.nullcontext():
        write_report([run], out)

    assert (out / ".wmaudit-report.json").exists() != listed
