import numpy as np
import pytest

from wmaudit.report.runs import aggregates, curves, published


@pytest.mark.parametrize("count", [0, 1, 7, 300])
def test_a_curve_is_each_span_s_mean_or_else_the_latest_value(count):
    rng = np.random.default_rng(count)
    logged = [(int(t), rng.normal()) for t in np.sort(rng.integers(1, 151, count))]
    lines = [{"step": t, "x": value} for t, value in logged]
    lines += [{"step": 150, "other": 1.0}, {"step": 150, "x": float("nan")}]

    expected = []
    for end in range(10, 151, 10):
        span = [value for t, value in logged if end - 10 < t <= end]
        earlier = [np.nan] + [value for t, value in logged if t <= end]
        expected.append(np.mean(span) if span else earlier[-1])
    found = curves.curve(lines, "x", steps=200, reached=155)
    np.testing.assert_allclose(found, expected + [np.nan] * 5)


def test_a_band_spans_the_seeds_that_have_a_value():
    early = np.r_[np.nan, np.full(19, 1.0)]
    late = np.r_[np.nan, np.nan, np.full(18, 4.0)]

    band = curves.band([early, late], steps=20)

    assert np.transpose(band)[:2].tolist() == [[2, 1, 1, 1], [3, 2.5, 1, 4]]
    assert len(curves.band([], steps=20).steps) == 0


@pytest.mark.parametrize(("version", "mean"), [("2023", 113.4), ("2025", 120.5)])
def test_published_curves_end_at_their_known_mean(version, mean):
    ends = {
        game: published.dreamer_curve(version, game).mean[-1:]
        for game in published.references()["Human"]
    }

    found = aggregates.summarise(aggregates.normalised(ends)).mean.value
    assert found == pytest.approx(mean, abs=0.5)
