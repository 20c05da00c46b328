import dataclasses

import pytest

from tests.audit.stored import stored_run
from tests.report.made_up_runs import write_run
from wmaudit.audit.protocols import paper, references, stored_runs
from wmaudit.core.errors import UserError
from wmaudit.runs.folder import open_run


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    return [stored_run(root / str(seed), [0, 0], seed) for seed in range(3)]


def test_a_glob_may_match_the_runs_under_audit_and_stray_files(runs):
    target, shadow, other = runs
    paths = [run.path for run in runs] + [target.path / "config.json"]

    assert references.choose(target, shadow, paths) == ([other], [])


@pytest.mark.parametrize("count", [0, 1])
def test_a_run_is_never_its_own_reference(runs, count):
    with pytest.raises(UserError, match="matches no run but those under audit"):
        references.choose(runs[0], None, [runs[0].path / ".." / "0"] * count)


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
        references.choose(target, None, [runs[1].path])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"preset": "demo"}, "has --preset=demo"),
        ({"model.width": 7}, "has --model.width=7"),
        ({"played": 64}, "has trained for 64 steps"),
        ({"seed": 0}, "has seed 0"),
    ],
)
def test_a_glob_takes_only_comparable_models_and_names_the_others(
    tmp_path, settings, cause
):
    def run(**changes):
        like = {"preset": "smoke", "protocol.frame_size": 16, "played": 256}
        return write_run(tmp_path, "pong", None, **like | changes)

    target, like = open_run(run(seed=0)), run(seed=1, lp=False)
    unlike = run(**{"seed": 2, "folder": "unlike"} | settings)

    chosen, (note,) = references.choose(target, None, [unlike, like])

    assert [each.path for each in chosen] == [like]
    assert f"{unlike} {cause}" in note.named()
    with pytest.raises(UserError, match=cause):
        references.choose(target, None, [unlike])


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
