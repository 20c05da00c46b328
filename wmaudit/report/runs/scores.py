"""The tables of many runs' scores, beside the published ones."""

from collections.abc import Sequence

from wmaudit.core.text import counted
from wmaudit.envs.games import GAMES
from wmaudit.report.runs import aggregates, published
from wmaudit.report.runs.aggregates import Scores
from wmaudit.report.runs.records import Record
from wmaudit.report.runs.variants import Variant
from wmaudit.report.tables import Cell, Number, Table

_SUMMARY = ("Games", "Seeds", "Mean", "Median", "IQM")
_INTERVALS = (
    "Human-normalised scores in percent. The 95% intervals resample seeds within each "
    "game, and need two seeds of every game."
)


def _ours(variant: Variant) -> Scores:
    return aggregates.normalised(variant.returns())


def _theirs(method: str) -> Scores:
    means = published.scores()[method]
    return aggregates.normalised({game: [mean] for game, mean in means.items()})


def _published(method: str) -> str:
    return f"{method} (published)"


def _is_benchmark(variant: Variant) -> bool:
    return variant.full_length and len(_ours(variant)) == len(GAMES)


def _summary(scores: Scores) -> list[Cell]:
    estimates = aggregates.summarise(scores)
    return [Number(each.value, ".1f", each.interval) for each in estimates]


def _summary_row(variant: Variant) -> list[Cell]:
    scores = _ours(variant)
    counts = sorted({len(seeds) for seeds in scores.values()}) or [0]
    return [
        variant.name,
        f"{len(scores)} of {len(GAMES)}",
        f"{counts[0]} to {counts[-1]}" if counts[1:] else str(counts[0]),
        *(_summary(scores) if scores else [Number(None, "")] * 3),
    ]


def benchmark(variants: Sequence[Variant]) -> Table:
    """Only what was trained in full on all 26 games, beside the published methods."""
    every_game = f"{len(GAMES)} of {len(GAMES)}"
    theirs: list[list[Cell]] = [
        [_published(name), every_game, str(published.SEEDS), *_summary(_theirs(name))]
        for name in published.scores()
    ]
    return Table(
        header=["Agent", *_SUMMARY],
        rows=[*map(_summary_row, filter(_is_benchmark, variants)), *theirs],
        caption=f"{_INTERVALS} Published rows are recomputed from per-game means, so "
        "they have no interval and their IQM is over games. A row with a holdout "
        "trained on less data than the published agents did.",
    )


def partial(variants: Sequence[Variant]) -> Table:
    rows = []
    for variant in variants:
        if not _is_benchmark(variant):
            name, *figures = _summary_row(variant)
            rows.append([name, Number(variant.config.steps, ","), *figures])
    return Table(
        header=["Partial result", "Steps", *_SUMMARY],
        rows=rows,
        caption="Not Atari100k scores: each row lacks games, or the full preset and "
        f"its {published.STEPS:,} steps, and covers only its own games. {_INTERVALS}",
    )


def differences(pairs: Sequence[tuple[Variant, Variant]]) -> Table:
    compared = [(a.name, b.name, _ours(a), _ours(b)) for a, b in pairs] + [
        (_published(a), _published(b), _theirs(a), _theirs(b))
        for a, b in published.PAIRS
    ]
    rows: list[list[Cell]] = []
    for name, baseline, scores, others in compared:
        if gap := aggregates.difference(scores, others):
            rows.append(
                [
                    *(name, baseline, Number(gap.games, "d"), Number(gap.wins, "d")),
                    Number(gap.mean, "+.1f", gap.over_seeds),
                    Number(gap.mean, "+.1f", gap.over_games),
                ]
            )
    return Table(
        header=[
            *("Agent", "Baseline", "Games", "Wins"),
            *("Gain, over seeds", "Gain, over games"),
        ],
        rows=rows,
        caption="Points of human-normalised mean, on the games that both have. The "
        "first 95% interval asks whether other seeds would show the gain on these "
        "games. The second asks whether other games would, and needs "
        f"{aggregates.MIN_GAMES} games.",
    )


def per_game(variants: Sequence[Variant]) -> Table:
    theirs = {_published(name): means for name, means in published.scores().items()}
    known = published.references() | theirs
    games = sorted({*GAMES, *(r.config.game for v in variants for r in v.records)})
    return Table(
        header=["Game", *(variant.name for variant in variants), *known],
        rows=[
            [
                game,
                *(_game_score(variant.runs_of(game)) for variant in variants),
                *(Number(means.get(game), ",.0f") for means in known.values()),
            ]
            for game in games
        ],
        caption="Mean evaluation return, over the seeds that have finished.",
    )


def _game_score(runs: Sequence[Record]) -> Number:
    scores = [run.score for run in runs if run.score is not None]
    notes = [counted(len(scores), "seed")] if scores else []
    if unfinished := sum(not run.finished for run in runs):
        notes.append(f"{unfinished} unfinished")
    if waiting := len(runs) - len(scores) - unfinished:
        notes.append(f"{waiting} not evaluated")
    mean = sum(scores) / len(scores) if scores else None
    return Number(mean, ",.1f", note=", ".join(notes) or "not run")
