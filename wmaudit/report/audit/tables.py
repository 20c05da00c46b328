"""An audit's tables and sentences, for the page and the terminal alike."""

import dataclasses
import math
from collections.abc import Hashable, Iterable, Mapping

from wmaudit.audit.notes import Listing
from wmaudit.audit.result import (
    POLICIES,
    AuditResult,
    Doubt,
    Extraction,
    Figures,
    Place,
    Score,
    Verdict,
    WindowInfo,
)
from wmaudit.core.text import counted
from wmaudit.report.tables import Cell, Number, Table, p_value
from wmaudit.stats.estimates import LEVEL

HEADLINES = {
    Verdict.LEAK: "Leak found",
    Verdict.NO_LEAK_FOUND: "No leak found",
    Verdict.INCONCLUSIVE: "Inconclusive: the model is not cleared",
    Verdict.CONFOUNDED: "Confounded: no answer either way",
    Verdict.TOO_LITTLE_DATA: "Too little data",
}
_MOST_ROWS = 100
_STAGES = {
    "decoder": "Decoder: encode, then decode",
    "dynamics": "Dynamics: predict, with no decoder",
    "rollout": "Rollout: both together",
}


def attack_name(attack: str) -> str:
    return attack.replace("_", "-").capitalize()


def side(window: WindowInfo) -> str:
    return "Member" if window.member else "Non-member"


def scope(result: AuditResult) -> str:
    protocol = "" if result.episodes else f"{result.protocol} protocol, "
    return (
        f"{counted(result.member_units, f'member {result.unit}')} against "
        f"{counted(result.non_member_units, f'non-member {result.unit}')}, "
        f"{protocol}seed {result.seed}. The scored windows hold "
        # Rounded down, so that 100% is every frame.
        f"{math.floor(1000 * result.coverage) / 10:g}% of the frames."
    )


def prediction(result: AuditResult) -> str:
    """How much the model has learnt, which any verdict should be read beside."""
    found = result.prediction
    if not found or Doubt.COLLAPSED in result.doubts:
        return ""
    if not found.repeat_last_frame:
        return "The non-members never change, so there was nothing to predict."
    ratio = found.error / found.repeat_last_frame
    error, last, spread = "squared error", "frame", ""
    if found.embedding_spread is not None:
        error, last = "error", "embedding"
        spread = f"Embeddings vary by {found.embedding_spread:.1%} of their size. "
    said = (
        f"{spread}On data that it never saw, the model's {error} over "
        f"{counted(result.span.horizon, 'imagined step')} is "
        f"{Number(ratio, ',.0f' if ratio >= 100 else '.2f').main} times that of "
        f"repeating the last {last}"
    )
    if ratio < 1:
        return f"{said}, so it predicts better than that."
    if result.verdict is Verdict.LEAK:
        return f"{said}."
    return (
        f"{said}. It predicts no better, and a model that learnt little leaks little."
    )


def recited_places(result: AuditResult) -> list[str]:
    """The first recited window of each unit."""
    firsts: dict[Hashable, Place] = {}
    for window in result.recited:
        firsts.setdefault((window.unit, window.place.source), window.place)
    return list(map(where, firsts.values()))


def where(place: Place) -> str:
    return f"{place.source} from frame {place.start:,}"


def originals(found: Extraction) -> list[str]:
    """Those in the figure, by their numbers there, and then the other members'."""
    shown = [each.place for each in found.likenesses]
    sources = {(place.source, place.start) for place in shown}
    rest = [
        place for place in found.members if (place.source, place.start) not in sources
    ]
    return [f"{n}: {where(place)}" for n, place in enumerate(shown + rest, start=1)]


def recitals(result: AuditResult, named: bool) -> str:
    if not (places := recited_places(result)):
        return ""
    listing = Listing("Members recited almost exactly", tuple(places))
    said = listing.named(10) if named else listing.counted()
    if result.verdict is Verdict.CONFOUNDED:
        return f"{said} The difference between the sets may explain this."
    return said


def reading(result: AuditResult) -> str:
    """How the table of attacks bears on the verdict, where that is not plain."""
    if result.verdict is Verdict.CONFOUNDED:
        return "The sets differ without the model, so these figures are no evidence."
    if result.verdict is Verdict.TOO_LITTLE_DATA:
        return f"With so few {result.unit}s, these figures are no evidence."
    lower, higher, tail = ((p or 1) < LEVEL for p in result.tests)
    if tail and not (lower or higher):
        return "The leak is in the tail: a few members that an AUC hardly shows."
    return ""


def figures_table(title: str, rows: Mapping[str, Figures]) -> Table:
    """One row for each score, under the bounds on its thresholds' true FPR."""
    strict = _greatest(row.fpr_bound_at_1pct for row in rows.values())
    loose = _greatest(row.fpr_bound_at_10pct for row in rows.values())
    caption = ""
    if strict is not None and loose is not None:
        caption = (
            "With this many non-members, the true FPR behind the two TPR columns may "
            f"be up to {strict:.1%} and {loose:.1%} (exact 95% bounds)."
        )
    return Table(
        header=[
            *(title, "AUC (95% interval)", "Cohen's d"),
            *("TPR at 1% FPR", "TPR at 10% FPR", "Adjusted p"),
        ],
        rows=[
            [
                name,
                Number(row.auc, ".3f", row.auc_interval),
                Number(row.cohens_d, "+.2f"),
                Number(row.tpr_at_1pct_fpr, ".1%"),
                Number(row.tpr_at_10pct_fpr, ".1%"),
                p_value(row.p_value),
            ]
            for name, row in rows.items()
        ],
        caption=caption,
    )


def _greatest(values: Iterable[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)


def attacks_table(attacks: Mapping[str, Score]) -> Table:
    rows = {attack_name(name): score.figures for name, score in attacks.items()}
    return figures_table("Attack", rows)


def main_table(result: AuditResult) -> Table:
    """The combined score and each attack. Any other that decided the verdict joins them."""
    rows = {"Best (combined)": result.best}
    rows |= {attack_name(name): score for name, score in result.attacks.items()}
    decided = result.decided_by
    if decided and decided.name not in {score.name for score in rows.values()}:
        rows[decided.name] = decided
    table = figures_table(
        "Attack",
        {
            name + " *" * bool(decided and score.name == decided.name): score.figures
            for name, score in rows.items()
        },
    )
    note = "* This score decided the verdict. " * bool(decided)
    return dataclasses.replace(table, caption=note + table.caption)


def extraction_table(found: Extraction, members: int, non_members: int) -> Table:
    return Table(
        header=[
            *("Drawn", f"Members, of {members:,}"),
            *(f"Non-members, of {non_members:,}", "Excess", "Adjusted p"),
        ],
        rows=[
            [
                each.title,
                *(Number(each.members, ","), Number(each.non_members, ",")),
                *(Number(each.excess, ",.1f"), p_value(each.p_value)),
            ]
            for each in found.prompts
        ],
    )


def exposure_table(result: AuditResult) -> Table:
    shown = result.exposure[:_MOST_ROWS]
    more = len(result.exposure) - len(shown)
    return Table(
        header=["Member", "Score", "p", "Exposed"],
        rows=[
            [
                where(row.window.place)
                + f" and {len(row.others):,} more" * bool(row.others),
                Number(row.score, ".2f"),
                p_value(row.p_value),
                "recited" if row.recited else "yes" if row.exposed else "no",
            ]
            for row in shown
        ],
        caption=f"exposure.csv has the other {more:,}." * bool(more),
    )


def every_score_table(result: AuditResult) -> Table:
    rows = {score.name: score.figures for score in result.scores}
    return figures_table("Column of scores.csv", rows)


def breakdown_table(result: AuditResult) -> Table:
    rows = {_STAGES[name]: score.figures for name, score in result.breakdown.items()}
    return figures_table("Part of the model", rows)


def headline_table(attacks: Mapping[str, Figures]) -> Table:
    return figures_table("Attack", {attack_name(k): v for k, v in attacks.items()})


def paper_table(result: AuditResult) -> Table:
    return Table(
        header=[
            *("Horizon", "Recon. AUC", "Recon. d", "Loss AUC", "Loss TPR at 1%"),
            *(f"KS p {policy}" for policy in (*POLICIES, "least")),
        ],
        rows=[
            [
                str(row.horizon),
                Number(row.reconstruction_auc, ".3f"),
                Number(row.reconstruction_cohens_d, "+.2f"),
                Number(row.loss_auc, ".3f"),
                Number(row.loss_tpr_at_1pct_fpr, ".1%"),
                *(p_value(row.divergence_ks_p.get(policy)) for policy in POLICIES),
                p_value(row.divergence_min_ks_p),
            ]
            for row in result.paper_table
        ],
        caption="These figures follow the paper's protocol, which reports leaks even "
        "where there is no model. They do not decide the verdict.",
    )


def age_table(result: AuditResult) -> Table:
    attacks = list(dict.fromkeys(a for group in result.ages for a in group.attacks))
    rows: list[list[Cell]] = []
    for group in result.ages:
        found = [group.attacks.get(attack, Figures()) for attack in attacks]
        rows.append(
            [
                f"{group.youngest:,} to {group.oldest:,}",
                Number(group.members, ","),
                Number(group.non_members, ","),
                *(Number(row.auc, ".2f", row.auc_interval) for row in found),
            ]
        )
    return Table(
        header=["Age in steps", "Members", "Non-members", *map(attack_name, attacks)],
        rows=rows,
        caption="AUC with its 95% interval.",
    )


def controls(result: AuditResult) -> dict[str, str]:
    """What each control found, in a sentence or two."""
    found = {"Blind": _blind(result), "Duplicates": _duplicates(result)}
    power = result.controls.power
    if power.detectable_auc is not None:
        found["Power"] = (
            f"This many {result.unit}s reveal an attack with a true AUC of "
            f"{power.detectable_auc:.2f} or more {power.power:.0%} of the time. "
            "A weaker leak may be missed."
        )
    return found


def _blind(result: AuditResult) -> str:
    blind = result.controls.blind
    if blind.auc is None or blind.p_value is None:
        return f"Not run: there are too few {result.unit}s."
    found = (
        f"A classifier that never sees the model reaches AUC {blind.auc:.2f}. With "
        f"length and action timing, p = {p_value(blind.p_value)}."
    )
    if not blind.decides:
        return (
            f"{found} The members were chosen at random, so any difference is chance."
        )
    if blind.p_value < LEVEL:
        return f"{found} An attack could mistake the difference in {blind.sign} for a leak."
    return f"{found} It finds no difference, which does not prove that the sets match."


def _duplicates(result: AuditResult) -> str:
    duplicates = result.controls.duplicates
    if duplicates.windows is None or duplicates.frames is None:
        return "Not measured: there are no non-member windows."
    found = (
        f"{duplicates.windows:.1%} of non-member windows, and {duplicates.frames:.1%} "
        "of their frames, also occur in the training data."
    )
    if duplicates.windows:
        return f"{found} No attack can tell those windows from members."
    return found
