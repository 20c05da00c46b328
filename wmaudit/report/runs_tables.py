"""The tables of a report over many runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wmaudit.audit.result import ATTACKS
from wmaudit.data.games import GAMES
from wmaudit.report import aggregates, published
from wmaudit.report.aggregates import Scores
from wmaudit.report.audit_tables import attack_name
from wmaudit.report.published import TableOne
from wmaudit.report.records import Audit, Record
from wmaudit.report.tables import Cell, Number, Table, p_value
from wmaudit.report.text import counted
from wmaudit.report.variants import Variant
from wmaudit.runs.progress import spell_steps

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
    return [Number(value, ".1f", interval) for value, interval in estimates]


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


def table_one(variants: Sequence[Variant]) -> Table:
    rows = [
        _table_one_row(agent, game, "published", figures, "")
        for (agent, game), figures in published.audits().items()
    ]
    for variant in variants:
        for run in variant.records:
            if (audit := run.paper_audit) and audit.table_one:
                agent, game = run.config.agent, run.config.game
                source = _describe(variant, run, audit)
                rows.append(
                    _table_one_row(agent, game, source, audit.table_one, audit.verdict)
                )
    return Table(
        header=[
            *("Model", "Game", "Source", "Recon. AUC", "Recon. d", "Loss AUC"),
            *("Loss TPR at 1% FPR", "Least KS p", "Verdict"),
        ],
        rows=sorted(rows, key=lambda row: (str(row[0]), str(row[1]))),
        caption="d is at horizon 30, and our other figures at 45. This protocol "
        "reports leaks even where there is no model, so the verdict comes from the "
        "controlled test.",
    )


def _table_one_row(
    agent: str, game: str, source: str, row: TableOne, verdict: str
) -> list[Cell]:
    note = "from AUC" if row.d_from_auc else ""
    return [
        *(agent, game, source),
        Number(row.reconstruction_auc, ".3f"),
        Number(row.reconstruction_cohens_d, "+.2f", note=note),
        Number(row.loss_auc, ".3f"),
        Number(row.loss_tpr_at_1pct_fpr, ".3f"),
        p_value(row.divergence_min_ks_p),
        verdict,
    ]


def audits(variants: Sequence[Variant]) -> Table:
    rows: list[list[Cell]] = []
    for variant in variants:
        for run in variant.records:
            if audit := run.audit:
                aucs = [audit.aucs.get(attack, (None, None)) for attack in ATTACKS]
                rows.append(
                    [
                        *(run.config.game, _describe(variant, run, audit)),
                        *(audit.protocol, audit.verdict),
                        p_value(audit.p_value),
                        *(Number(auc, ".2f", interval) for auc, interval in aucs),
                    ]
                )
    return Table(
        header=["Game", "Run", "Protocol", "Verdict", "p", *map(attack_name, ATTACKS)],
        rows=rows,
        caption="Each attack's AUC, with its 95% interval. No p is adjusted for the "
        "number of runs.",
    )


def _describe(variant: Variant, run: Record, audit: Audit) -> str:
    parts = [variant.name, f"seed {run.config.seed}"]
    if not run.finished:
        parts.append("unfinished")
    if not audit.subject.endswith(f" {spell_steps(run.played, run.idle)}"):
        parts.append(f"out of date ({audit.subject})")
    return ", ".join(parts)


def runs(variants: Sequence[Variant]) -> Table:
    return Table(
        header=["Folder", "Agent", "Game", "Seed", "Steps played", "Score"],
        rows=[
            [
                *(str(run.path), variant.name, run.config.game),
                *(Number(run.config.seed, "d"), Number(run.played, ",")),
                Number(run.score, ",.1f"),
            ]
            for variant in variants
            for run in variant.records
        ],
    )


def left_out(variants: Sequence[Variant], faults: Mapping[Path, str]) -> Table:
    reasons = {
        run.path: "It learnt from recordings, so it has no policy to score."
        if run.config.data
        else "It has no evaluation. Run experiments.evaluate."
        if run.finished
        else f"It is unfinished, at step {run.played + run.idle:,} of "
        f"{run.config.steps + run.config.idle_steps:,}."
        for variant in variants
        for run in variant.records
        if run.score is None
    }
    return Table(
        header=["Left out of the scores", "Why"],
        rows=[[str(path), why] for path, why in sorted({**reasons, **faults}.items())],
    )
