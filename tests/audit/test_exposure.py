"""Which members are exposed, and which disputed episodes were trained on."""

import csv
import json
import shutil

import numpy as np
import pytest
from scipy import stats

from tests.audit import toys
from wmaudit.api import audit_candidates, audit_model, read_episodes
from wmaudit.audit.candidates import weigh
from wmaudit.audit.examination import Options
from wmaudit.audit.protocols.disputed import disputed
from wmaudit.audit.protocols.episodes import clips_of
from wmaudit.audit.result import Verdict
from wmaudit.audit.span import Asked
from wmaudit.audit.validation.planted import PlantedModel
from wmaudit.core.errors import UserError
from wmaudit.data.episodes import Episode


class Familiar:
    """Its loss follows a frame's content, and is less on the frames that it knows."""

    num_actions, deterministic = toys.ACTIONS, True

    def __init__(self, paths=()):
        self.known = {f.tobytes() for path in paths for f in np.load(path)["frames"]}

    def nll(self, frames, actions, seed):
        known = [[f.tobytes() in self.known for f in each[1:]] for each in frames]
        noise = [np.random.default_rng(s).normal(size=1) for s in seed]
        change = np.diff(frames.astype(float), axis=1).std((2, 3, 4))
        return 20 + np.array(noise) + 0.01 * change - 6 * np.array(known)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    inside = toys.save_episodes(folder / "secret_in", 24, seed=0, length=50)
    return inside, toys.save_episodes(folder / "secret_out", 39, seed=1, length=50)


def test_the_members_that_it_knows_are_ranked_first_and_exposed(data, tmp_path):
    inside = shutil.copytree(data[0], tmp_path / "in")
    shutil.copy(inside / "03.npz", inside / "=copy.npz")
    model = Familiar(sorted(inside.iterdir())[:12])

    result = audit_model(model, inside, data[1], tmp_path / "a", attacks=["loss"])

    found = rows(tmp_path / "a" / "exposure.csv")
    names = [{r["source"], *r["others"].split(" | ")} - {""} for r in found]
    assert len(found) == 24 and {"members/03.npz", "members/=copy.npz"} in names
    assert set().union(*names[:12]) >= {f"members/{n:02}.npz" for n in range(12)}
    for row in found:
        as_low = sum(score <= float(row["score"]) for score in result.best.non_members)
        assert float(row["p_value"]) == pytest.approx((1 + as_low) / 40)
        assert int(row["exposed"]) == (as_low <= 1 or int(row["recited"]))
    exposed = sum(int(row["exposed"]) for row in found)
    stored = json.loads((tmp_path / "a" / "audit.json").read_text())
    assert stored["exposed"] == exposed and stored["best"]["auc"] > 0.65
    report, evidence = (
        (tmp_path / "a" / n).read_text() for n in ("report.html", "evidence.html")
    )
    assert (
        "1 in 20 outsiders, an attacker recognises 5 in 10 training episodes" in report
    )
    assert "Chance alone would mark about 1.2." in report and ".npz" not in report
    assert found[0]["source"] in evidence


def test_a_candidate_that_was_trained_on_gets_the_least_p(data, tmp_path):
    inside = shutil.copytree(data[0], tmp_path / "secret")
    model = Familiar(sorted(inside.iterdir())[:16])
    toys.save_episodes(inside / "short", 1, seed=5, length=3)

    result = audit_candidates(model, inside, data[1], tmp_path / "c")

    found = {r["source"]: r["p_value"] for r in rows(tmp_path / "c" / "candidates.csv")}
    assert found.pop("candidates/short/00.npz") == ""
    p_values = np.array([float(found[f"candidates/{n:02}.npz"]) for n in range(24)])
    assert (p_values[:16] <= 0.05).all() and np.median(p_values[16:]) > 0.1
    assert result.verdict is Verdict.LEAK and result.p_value < 0.001
    for name in ("report.html", "audit.json"):
        assert ".npz" not in (text := (tmp_path / "c" / name).read_text())
        assert "secret" not in text
    with pytest.raises(UserError, match="need --non_members"):
        audit_candidates(model, inside)


def episodes(rng, lengths):
    made = (toys.episode(rng, length) for length in lengths)
    return [Episode(f"{n}", {"": f}, a[:-1]) for n, (f, a) in enumerate(made)]


def weighed(candidates, non_members):
    sample = disputed(candidates, non_members, Asked(2, 4), "none")
    return weigh(Familiar(), sample, "", Options(attacks=["loss"]))


def test_under_the_null_the_p_values_are_uniform():
    rng, singles, sets = np.random.default_rng(0), [], []
    pool = episodes(rng, rng.integers(6, 15, 22))
    for _ in range(40):
        dealt = [pool[n] for n in rng.permutation(len(pool))]
        result = weighed(dealt[:3], dealt[3:])
        singles.append(
            next(
                r for r in result.candidates if r.source.endswith(f"/{dealt[0].name}")
            ).p_value
        )
        sets.append(result.p_value)

    assert stats.kstest(sets, "uniform").pvalue > 0.01
    assert stats.kstest(np.subtract(singles, 0.025), "uniform").pvalue > 0.01


def test_short_excerpts_are_not_accused_for_their_length():
    rng = np.random.default_rng(0)

    result = weighed(episodes(rng, [6] * 100), episodes(rng, [6] + [62] * 38))

    assert np.mean([row.p_value <= 0.05 for row in result.candidates]) < 0.15
    assert result.verdict is Verdict.CONFOUNDED


def test_a_few_trained_candidates_among_many_are_found():
    rng, model = np.random.default_rng(0), Familiar()
    candidates, others = episodes(rng, [6] * 60), episodes(rng, [6] * 200)
    model.known = {frame.tobytes() for each in candidates[:5] for frame in each.frames}

    sample = disputed(candidates, others, Asked(2, 4), "none")

    assert weigh(model, sample, "", Options(attacks=["loss"])).p_value < 0.01


def test_a_few_non_members_clear_nobody():
    rng = np.random.default_rng(0)

    result = weighed(episodes(rng, [6] * 3), episodes(rng, [6] * 8))

    assert result.p_value > 0.05 and result.verdict is Verdict.TOO_LITTLE_DATA


def test_a_loss_of_the_wrong_sign_hides_nobody(data):
    model = Familiar(data[0].iterdir())
    nll = model.nll
    model.nll = lambda *given: -nll(*given)

    result = audit_model(model, *data, attacks=["loss"])

    assert (
        all(row.exposed for row in result.exposure) and result.epsilon.lower_bound > 0
    )
    assert audit_candidates(model, *data).verdict is Verdict.INCONCLUSIVE


def test_one_recited_candidate_keeps_the_set_from_being_cleared(data, tmp_path):
    folder = toys.save_episodes(tmp_path / "c", 4, seed=7, length=50)
    first = next(iter(read_episodes(folder)))
    memory = clips_of(first, True)

    result = audit_candidates(PlantedModel(toys.ACTIONS, memory), folder, data[1])

    assert [r.source for r in result.candidates if r.recited] == ["candidates/00.npz"]
    assert result.verdict is Verdict.INCONCLUSIVE
