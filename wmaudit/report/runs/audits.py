"""The tables of many runs' audits."""

from collections.abc import Sequence

from wmaudit.audit.attacks.builtin import ATTACKS
from wmaudit.report.audit.tables import attack_name
from wmaudit.report.runs import listing, published
from wmaudit.report.runs.published import TableOne
from wmaudit.report.runs.records import Audit, Record
from wmaudit.report.runs.variants import Variant
from wmaudit.report.tables import Cell, Number, Table, p_value


def table_one(variants: Sequence[Variant]) -> Table:
    rows = [
        _table_one_row(agent, game, "published", figures, "")
        for (agent, game), figures in published.audits().items()
    ]
    for run, audit, source in _described(variants):
        if audit.table_one:
            agent, game = run.config.agent, run.config.game
            source += ", against a shadow run" if audit.shadow else ""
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
    described = _described(variants)
    attacks = list(
        dict.fromkeys([*ATTACKS, *(a for _, x, _ in described for a in x.aucs)])
    )
    for run, audit, source in described:
        if audit.protocol != "paper":
            aucs = [audit.aucs.get(attack, (None, None)) for attack in attacks]
            groups = f"; groups: {audit.groups}" if audit.groups else ""
            rows.append(
                [
                    *(run.config.game, source, audit.protocol, audit.verdict + groups),
                    p_value(audit.p_value),
                    *(Number(auc, ".2f", interval) for auc, interval in aucs),
                ]
            )
    return Table(
        header=[
            listing.source_title(variants),
            "Run",
            "Protocol",
            "Verdict",
            "p",
            *map(attack_name, attacks),
        ],
        rows=rows,
        caption="Each attack's AUC, with its 95% interval. No p is adjusted for the "
        "number of runs.",
    )


def _described(variants: Sequence[Variant]) -> list[tuple[Record, Audit, str]]:
    return [
        (run, audit, _describe(variant, run, audit))
        for variant in variants
        for run in variant.records
        for audit in run.audits
    ]


def _describe(variant: Variant, run: Record, audit: Audit) -> str:
    parts = [variant.name, f"seed {run.config.seed}"]
    if not run.finished:
        parts.append("unfinished")
    if audit.step != run.step:
        parts.append(f"out of date ({audit.subject})")
    return ", ".join(parts)
