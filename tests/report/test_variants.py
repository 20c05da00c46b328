from pathlib import Path

import pytest

from wmaudit.core.errors import UserError
from wmaudit.report.runs import published, variants
from wmaudit.report.runs import scores as runs_scores
from wmaudit.report.runs.records import Record
from wmaudit.runs.presets import make_config


def record(path="run", score=1.0, **settings):
    values = {name.replace("__", "."): value for name, value in settings.items()}
    config = make_config({"game": "krull", "holdout": 0.0, **values})
    return Record(
        path=Path(path), config=config, played=config.steps, score=score, curves={}
    )


def grouped(*records):
    return variants.group(records)[0]


SWEEP = grouped(
    record(preset="smoke"),
    record(linear_prior__window=16),
    record("four", linear_prior__window=4),
    record(linear_prior__mask="random"),
    record(holdout=0.1),
    record(steps=500),
    record(),
    record(lp=False),
)


def test_variants_are_named_by_how_they_depart_from_the_published_training():
    assert [variant.name for variant in SWEEP] == [
        "dreamer",
        "LP-dreamer",
        "LP-dreamer mask=random",
        "LP-dreamer window=4",
        "LP-dreamer window=16",
        "LP-dreamer holdout=0.1",
        "LP-dreamer preset=smoke",
        "LP-dreamer steps=500",
    ]


def test_settings_that_change_no_training_make_no_variant():
    (variant,) = grouped(
        record(lp=False),
        record(lp=False, game="pong", log_every=7, evaluation_episodes=3),
        record(lp=False, seed=1, linear_prior__window=4),
    )

    assert variant.returns() == {"krull": [1, 1], "pong": [1]}


def test_a_copy_is_not_another_seed():
    (variant,), repeats = variants.group([record("a", None), record("b"), record("c")])

    assert [run.path.name for run in variant.records] == ["b"]
    assert sorted(path.name for path in repeats) == ["a", "c"]


def test_each_variant_meets_the_most_like_plainer_one_of_its_budget():
    assert [(a.name, b.name) for a, b in variants.pairs(SWEEP, None)] == [
        ("LP-dreamer", "dreamer"),
        *((variant.name, "LP-dreamer") for variant in SWEEP[2:6]),
    ]


def test_a_chosen_baseline_meets_every_other_variant():
    pairs = variants.pairs(SWEEP, variants.variant_of(SWEEP, Path("four")))

    assert [b.name for _, b in pairs] == ["LP-dreamer window=4"] * 7
    with pytest.raises(UserError, match="five is not among the runs"):
        variants.variant_of(SWEEP, Path("five"))


def test_an_ablation_is_drawn_with_the_plain_agents_of_its_family():
    assert variants.ablations(SWEEP) == [
        ("linear_prior.mask", SWEEP[:3]),
        ("linear_prior.window", SWEEP[:2] + SWEEP[3:5]),
    ]


@pytest.mark.parametrize(
    ("last", "every", "whole"),
    [
        ({}, {}, True),
        ({}, {"holdout": 0.1}, True),
        ({"score": None}, {}, False),
        ({"steps": 50_000}, {}, False),
        ({}, {"steps": 200_000}, False),
        ({}, {"preset": "demo", "steps": 100_000}, False),
    ],
)
def test_only_full_training_on_every_game_stands_beside_the_published(
    last, every, whole
):
    means = published.scores()["DreamerV3"]
    runs = [
        record(
            **{"game": game, "score": mean, **every, **(last if game == "pong" else {})}
        )
        for game, mean in means.items()
    ]
    found = grouped(*runs)

    ours = runs_scores.benchmark(found).texts()[1:-8]
    expected = [found[0].name, "26 of 26", "1", "112.4", "48.7"]
    assert [row[:5] for row in ours] == ([expected] if whole else [])
    assert len(runs_scores.partial(found).rows) == len(found) - whole
