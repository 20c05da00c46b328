import itertools

import pytest

from wmaudit.envs.games import GAMES
from wmaudit.runs.registry import recipes
from wmaudit.sweeps.named import SWEEPS, Sweep
from wmaudit.sweeps.plan import plan_jobs


def settings(sweep, *names):
    configs = [config.flat() for group in SWEEPS[sweep].groups() for config in group]
    return sorted(tuple(config[name] for name in names) for config in configs)


def test_every_agent_has_a_cost():
    assert all(recipe.gpu_hours for recipe in recipes().values())


def test_the_linear_prior_sweep_is_the_published_training_with_and_without_it():
    wanted = itertools.product(
        ("dreamer", "storm"), GAMES, range(5), (False, True), [0]
    )

    assert settings("lp", "agent", "game", "seed", "lp", "holdout") == sorted(wanted)
    assert len(plan_jobs(SWEEPS["lp"], 5)) == 2 * 26 * 2 + 1


# Whether the prior is on, its layers, its window and its mask.
PRIOR, NONE = (True, 1, 32, "flagged"), (False, 1, 32, "flagged")
ABLATIONS = {
    "lp-depth": {PRIOR, (True, 2, 32, "flagged"), (True, 4, 32, "flagged")},
    "lp-rejection": {PRIOR, NONE, (True, 1, 32, "none")},
    "lp-window": {(True, 1, k, "flagged") for k in (2, 4, 8, 16, 32)},
    "lp-random-mask": {PRIOR, NONE, (True, 1, 32, "random")},
}


@pytest.mark.parametrize(
    ("sweep", "variants"),
    [*ABLATIONS.items(), ("lp-ablations", set().union(*ABLATIONS.values()))],
)
def test_an_ablation_trains_each_variant_once(sweep, variants):
    games = ("breakout", "frostbite", "krull", "ms_pacman")
    prior = (f"linear_prior.{name}" for name in ("layers", "window", "mask"))

    assert settings(sweep, "agent", "holdout", "game", "seed", "lp", *prior) == sorted(
        ("dreamer", 0, game, seed, *variant)
        for game, seed, variant in itertools.product(games, range(5), variants)
    )


@pytest.mark.parametrize("seeds_per_job", [1, 2, 5])
def test_every_audit_comes_after_its_run_and_the_other_seeds(seeds_per_job):
    trained, audited = {}, []
    *jobs, report = plan_jobs(SWEEPS["audit"], seeds_per_job)
    for job in jobs:
        for module, *flags in (step.command for step in job.steps):
            pairs = [flag[2:].partition("=")[::2] for flag in flags]
            named = dict(pairs)
            if module == "experiments.train":
                assert "lp" not in named
                for seed in named["seeds"].split(","):
                    off = "-nolp" * ("nolp" in named)
                    trained[f"{named['agent']}-{named['game']}-seed{seed}{off}"] = job
                continue
            runs = [value for name, value in pairs if name in ("run", "references")]
            assert len(set(runs)) == 3
            assert len({run.partition("-seed")[0] for run in runs}) == 1
            assert {trained[run].name for run in runs} <= {job.name, *job.needs}
            audited.append((named["run"], named["protocol"]))

    assert len(trained) == 2 * 4 * 3
    assert sorted(audited) == sorted(itertools.product(trained, ("matched", "paper")))
    assert report.needs == [job.name for job in jobs]
    assert len(set(report.needs)) == len(jobs)


def test_a_run_that_withholds_nothing_has_no_matched_audit():
    sweep = Sweep(games=["pong"], variants=[{"holdout": 0.0}, {"holdout": 0.2}])

    assert [len(job.steps) for job in plan_jobs(sweep, 5)[:-1]] == [1, 2]
