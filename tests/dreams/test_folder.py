import csv
import dataclasses
import io
import json

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageSequence
from rich.console import Console
from sklearn.metrics import roc_auc_score

from wmaudit.core.errors import UserError
from wmaudit.dreams.result import Excerpts
from wmaudit.dreams.statistics import measure
from wmaudit.report import figures
from wmaudit.report.dreams import figures as dream_figures
from wmaudit.report.dreams import page as dream_page
from wmaudit.report.dreams import tables as dream_tables
from wmaudit.report.dreams.text import print_summary
from wmaudit.report.dreams.video import GAP, LINE, SIDE, video

SUBJECT = "<script>[bold]$x$"


@pytest.fixture(scope="module")
def brief(result):
    """With fewer clips, which take most of the time to write."""
    clips = Excerpts(result.clips.highest[:1], result.clips.lowest[:1], [])
    return dataclasses.replace(result, subject=SUBJECT, clips=clips)


@pytest.fixture(scope="module")
def folder(brief, tmp_path_factory):
    out = tmp_path_factory.mktemp("dream")
    (out / "dream.json").write_text('{"rollouts": 1}')
    (out / "notes.txt").write_text("mine")
    dream_page.write_dream(brief, out)
    return out


def test_the_figures_can_be_recomputed_from_the_steps(folder):
    rows = list(csv.DictReader((folder / "steps.csv").read_text().splitlines()))
    record = json.loads((folder / "dream.json").read_text())
    skill = record["errors"]["lpips"]["detectors"]["linear_next"]
    third = [row for row in rows if row["depth"] == "3"]
    hits = [
        int(row["anomaly/lpips"]) for row in rows if row["flagged/linear_next"] == "1"
    ]

    assert len(rows) == record["steps"]
    assert skill["precision"]["value"] == pytest.approx(np.mean(hits))
    assert skill["auc_by_depth"][2]["value"] == pytest.approx(
        roc_auc_score(
            [int(row["anomaly/lpips"]) for row in third],
            [float(row["score/linear_next"]) for row in third],
        )
    )


def test_text_stays_text_and_other_files_stay(brief, folder):
    page, console = (
        (folder / "report.html").read_text(),
        Console(record=True, width=200),
    )
    print_summary(brief, console)

    assert "<script>" not in page and "&lt;script&gt;" in page
    assert "data:image/gif;base64,R0lGOD" in page
    assert SUBJECT in console.export_text()
    assert (folder / "notes.txt").read_text() == "mine"


def test_the_video_shows_each_step_and_rims_the_flagged(brief):
    clip = brief.clips.highest[0]
    gif = Image.open(io.BytesIO(video(brief)))
    pictures = [np.array(p.convert("RGB"), int) for p in ImageSequence.Iterator(gif)]
    top, left, cell = LINE + GAP // 2, 2 * GAP + SIDE, SIDE // clip.truth.shape[1]

    assert len(pictures) == 2 * len(clip.depths)
    assert 0 < brief.flagged(clip).sum() < len(clip.depths)
    for step, picture in enumerate(pictures[: len(clip.depths)]):
        panels = picture[top : top + SIDE : cell]
        for start, frames in {GAP: clip.truth, left: clip.imagined}.items():
            shown = panels[:, start : start + SIDE : cell]
            assert np.abs(shown - frames[step]).max() <= 4
        rim = (
            np.abs(picture[top, left - 1] - ImageColor.getrgb(figures.ORANGE)).max()
            <= 4
        )
        assert rim == (clip.score[step] > brief.threshold)


def test_a_failed_write_leaves_the_earlier_dream(brief, folder, monkeypatch):
    def contents():
        return {
            path: path.is_file() and path.read_bytes() for path in folder.rglob("*")
        }

    def full(result):
        raise OSError("No space left")

    before = contents()
    monkeypatch.setattr(dream_figures, "draw", full)

    with pytest.raises(UserError, match="No space"):
        dream_page.write_dream(dataclasses.replace(brief, subject="new"), folder)
    assert contents() == before


def test_findings_follow_the_intervals(result):
    def frames(score):
        scores = result.rollouts.scores | {"linear": score}
        truth = measure(
            result.rollouts._replace(scores=scores),
            "lpips",
            result.detectors,
            result.threshold,
        )
        truths = result.truths | {"lpips": truth}
        return dream_tables.findings(dataclasses.replace(result, truths=truths))[1]

    error = result.rollouts.errors["lpips"]
    noise = np.random.default_rng(0).normal(0, error.max() / 2, error.shape)

    assert "above chance" in frames(noise + error)
    assert "below chance" in frames(noise - error)
    assert "not distinct from chance" in frames(noise)
    assert "nothing to detect" in dream_tables.findings(result)[-1]
