import dataclasses

import pytest

from tests.audit.stored import stored_run
from wmaudit.audit import stored_runs
from wmaudit.audit.protocols import paper
from wmaudit.errors import UserError


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    return [stored_run(root / str(seed), [0, 0], seed) for seed in range(3)]


def test_a_glob_may_match_the_runs_under_audit_and_stray_files(runs):
    target, shadow, other = runs
    paths = [run.path for run in runs] + [target.path / "config.json"]

    assert list(stored_runs.references(target, shadow, paths)) == [str(other.path)]


@pytest.mark.parametrize("count", [0, 1])
def test_a_run_is_never_its_own_reference(runs, count):
    with pytest.raises(UserError, match="matches no run but those under audit"):
        stored_runs.references(runs[0], None, [runs[0].path / ".." / "0"] * count)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "has seed 1"),
        ({"game": "krull"}, "run of pong, not krull"),
        ({"protocol.resize": "bilinear"}, "other --protocol"),
    ],
)
def test_shadows_and_references_must_be_like_the_run_but_for_the_seed(
    runs, change, cause
):
    target = dataclasses.replace(runs[0], config=runs[0].config.updated(change))

    with pytest.raises(UserError, match=cause):
        stored_runs.sample(target, "matched", runs[1], seed=0)
    with pytest.raises(UserError, match=cause):
        stored_runs.references(target, None, [runs[1].path])


def test_a_run_with_no_holdout_takes_random_play_or_a_shadow(runs, monkeypatch):
    monkeypatch.setattr(paper, "WINDOWS", 2)

    def outsiders(protocol, shadow):
        sample = stored_runs.sample(runs[0], protocol, shadow, seed=0)
        sources = {w.info.place.source for w in sample.windows if not w.info.member}
        return sample.protocol, sources

    assert outsiders("paper", None) == ("paper", {"random play 0", "random play 1"})
    assert outsiders("paper", runs[1]) == ("paper", {"shadow run"})
    assert outsiders("matched", runs[1]) == ("shadow", {"shadow run"})
    with pytest.raises(UserError, match="matched or paper"):
        outsiders("papr", None)
