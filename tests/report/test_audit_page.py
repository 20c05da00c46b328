import dataclasses
import re

import matplotlib
import numpy as np
import pytest
from PIL import Image

from tests.report.made_up import AWKWARD, audit, bare_audit
from wmaudit.audit.result import Verdict
from wmaudit.report.audit import figures as audit_figures
from wmaudit.report.audit import filmstrips as audit_filmstrips
from wmaudit.report.audit.page import write_pages
from wmaudit.report.audit.tables import HEADLINES

FIGURES = ["histograms", "roc"]
FILMSTRIPS = ["extracted", "filmstrips", "matches", "most_exposed"]


def write_report(result, folder):
    write_pages(result, folder)
    return folder / "report.html"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with matplotlib.rc_context({"text.usetex": True}):  # The user's settings stay out.
        return write_report(audit(AWKWARD), tmp_path_factory.mktemp("audit"))


def test_the_page_stands_alone_in_a_browser(page, browse):
    shown = browse(page)

    assert shown["sections"] == [
        *("verdict", "groups", "attacks", "extraction", "paper", "curves"),
        *("controls", "calibrated", "breakdown", "ages"),
    ]
    assert shown["images"] == {f"figure-{name}": 1500 for name in FIGURES}
    assert (shown["scripts"], shown["overflow"]) == (0, 0)
    for expected in [
        "Leak found",
        "It does not show that frames can be extracted.",
        "Members recited almost exactly: 1, listed in evidence.html.",
        "Reconstruction\t0.812 (0.701 to 0.903)\t-1.25\t12.5%\t47.5%\t0.0003",
        "up to 13.9% and 28.3%",
        "Latent did not run: The model has no latent_loss.",
        "<script>document.title='x'</script>",
    ]:
        assert expected in shown["text"]


def test_the_evidence_has_the_frames_and_the_names(page, browse):
    shown = browse(page.with_name("evidence.html"))

    assert shown["sections"] == [
        "recited",
        "extracted",
        "exposed",
        "filmstrips",
        "matches",
    ]
    assert shown["images"] == {f"figure-{name}": 1500 for name in FILMSTRIPS}
    assert (shown["scripts"], shown["overflow"]) == (0, 0)
    assert "shows training data" in shown["text"]
    assert shown["text"].count("<script>document.title='x'</script>") == 4


def test_the_page_refers_to_no_other_file(page):
    links = re.findall(r'(?:src|href)="(.{5})', page.read_text(encoding="utf-8"))

    assert set(links) == {"data:"}


def test_each_figure_is_also_a_png_and_a_pdf(page):
    for folder, names in {"figures": FIGURES, "evidence": FILMSTRIPS}.items():
        assert len(list((page.parent / folder).iterdir())) == 2 * len(names)
        for name in names:
            with Image.open(page.parent / folder / f"{name}.png") as image:
                assert np.asarray(image).std() > 10
            assert (page.parent / folder / f"{name}.pdf").read_bytes()[:5] == b"%PDF-"


@pytest.mark.parametrize("verdict", Verdict)
def test_a_result_with_no_figures_still_gives_its_verdict(tmp_path, verdict):
    html = write_report(bare_audit(verdict), tmp_path).read_text(encoding="utf-8")

    assert f"<h2>{HEADLINES[verdict]}</h2>" in html
    assert "n/a" in html
    assert not re.search(r"\b(None|nan)\b|<img", html)


def test_roc_curves_pass_through_every_threshold():
    result = audit()
    score = result.attacks["reconstruction"]
    axes = audit_figures.roc_curves(result).axes[0]

    expected = [
        (max(np.mean(score.non_members <= t), 0.005), np.mean(score.members <= t))
        for t in [-np.inf, *np.sort(score.values)]
    ]
    np.testing.assert_allclose(axes.lines[0].get_xydata(), expected)
    assert axes.get_xscale() == "log"


@pytest.mark.parametrize("spread", [0, 1e-16, 1])
def test_histograms_count_every_unit_however_close_the_scores(spread):
    result = audit()
    scores = [
        dataclasses.replace(
            s, members=1 + spread * s.members, non_members=1 + spread * s.non_members
        )
        for s in result.scores
    ]

    panels = audit_figures.histograms(dataclasses.replace(result, scores=scores)).axes

    totals = [bars.get_data().values.sum() for axes in panels for bars in axes.patches]
    assert totals == pytest.approx([1] * 12)


def test_a_filmstrip_keeps_each_frame_with_its_step_and_its_lpips():
    axes = audit_filmstrips.draw(audit())["most_exposed"].axes[0]

    steps = np.array([1, 5, 10, 15, 20, 25, 30, 35, 40, 45])
    truth, imagined = (np.array(image.get_array())[0, :, 0] for image in axes.images)
    middles = ((np.arange(11) + 0.5) * len(truth) / 11).astype(int)
    assert truth[middles].tolist() == [4, *steps - 1]
    assert imagined[middles].tolist() == [255, *steps + 99]
    texts = [text.get_text() for text in axes.texts]
    assert list(map(int, texts[2:13])) == [0, *steps]
    assert list(map(float, texts[-10:])) == pytest.approx((steps - 1) / 100)
