"""What an audit means for whoever must act on it, in plain sentences."""

import math

import numpy as np

from wmaudit.audit.result import AuditResult, Extraction, Score, Verdict
from wmaudit.core.text import counted
from wmaudit.stats.estimates import LEVEL
from wmaudit.stats.separation import rank_p_values

_NO_ANSWER = (Verdict.CONFOUNDED, Verdict.TOO_LITTLE_DATA)


def severity(result: AuditResult) -> str:
    """How many members an attacker recognises, at a stated rate of false accusations."""
    if result.verdict not in (Verdict.LEAK, Verdict.NO_LEAK_FOUND):
        return ""
    score = _strongest(result)
    reversed_ = result.verdict is Verdict.LEAK and (score.figures.auc or 0) < 0.5
    sign = -1 if reversed_ and _is_found(result.tests.higher) else 1
    outsiders = min(round(1 / LEVEL), result.non_member_units + 1)
    p_values = rank_p_values(sign * score.members, sign * score.non_members)
    share = float(np.mean(p_values <= 1 / outsiders))
    said = (
        f"Wrongly accusing 1 in {outsiders} outsiders, an attacker recognises "
        f"{_share(share, f'training {result.unit}')}"
    )
    if result.verdict is Verdict.LEAK:
        return f"{said}."
    return f"{said}. That is not clearly better than guessing, which gets 1 in {outsiders}."


def _strongest(result: AuditResult) -> Score:
    """The combined score, unless only another shows the leak."""
    if result.decided_by and not _is_found(result.best.figures.p_value):
        return result.decided_by
    return result.best


def _is_found(p_value: float | None) -> bool:
    return p_value is not None and p_value < LEVEL


def _share(share: float, noun: str) -> str:
    if share in (0, 1):
        return f"{'every' if share else 'no'} {noun}"
    if share < 0.095:
        return f"1 in {round(1 / share):,} {noun}s"
    if share >= 0.95:
        return f"nearly every {noun}"
    return f"{round(10 * share)} in 10 {noun}s"


def exposed(result: AuditResult) -> str:
    rows, others = result.exposure, result.non_member_units
    if not (rows and others):
        return ""
    # A unit may be a whole group, or an episode with its copies.
    sizes = np.array([1 + len(row.others) for row in rows])
    total = int(sizes.sum())
    noun = "training recording" if sizes.max() > 1 else f"training {result.unit}"
    outside = sizes @ [not row.window.tested for row in rows]
    untested = bool(outside) * (
        f" Of these {total:,}, {outside:,} are outside the verdict, since no "
        "non-member shares their group."
    )
    if not (chance := by_chance(total, others)):
        return (
            f"With under {round(1 / LEVEL) - 1} non-members, only a recital can mark a "
            f"member as exposed. exposure.csv still ranks {counted(total, noun)}."
            f"{untested}"
        )
    marked = sizes @ [row.exposed for row in rows]
    said = f"Exposed: {marked:,} of {counted(total, noun)}.{untested}"
    if result.verdict in _NO_ANSWER:
        return f"{said} With these sets, that is no evidence."
    said += f" Chance alone would mark about {chance:,.1f}."
    if (score := _strongest(result)) is not result.best:
        said += (
            f" The leak shows in {score.name}, and not in the score that ranks them."
        )
        said += f" To rank by {score.attack}, run it alone." * (
            result.best_parts != (score.attack,)
        )
    return said


def by_chance(units: int, non_members: int) -> float:
    """How many unseen units would rank low enough among so many non-members."""
    return units * math.floor(LEVEL * (non_members + 1)) / (non_members + 1)


def extracted(result: AuditResult) -> str:
    if (found := result.extraction) is None:
        return (
            "Extraction was not tried. It takes the reconstruction attack, a decoder and "
            "non-members."
        )
    redrawn = _redrawn(found, f"training {result.unit}")
    if result.verdict in _NO_ANSWER:
        return f"{redrawn} With these sets, that is no evidence."
    if found.found:
        return f"Training frames can be extracted, {_how(found)}. {redrawn}"
    chance = f" {redrawn} Chance can explain that." * bool(found.members)
    return f"No {result.unit}'s own frames were shown to be extractable.{chance}"


def scenes(result: AuditResult) -> str:
    """What the episodes of a group share, such as a room, if that can be extracted."""
    groups = result.groups
    if not (groups and groups.extraction and groups.extraction.found):
        return ""
    if groups.verdict is Verdict.CONFOUNDED:
        return ""
    return (
        "The scenes that a group's episodes share can be extracted, "
        f"{_how(groups.extraction)}. {_redrawn(groups.extraction, 'known group')}"
    )


def _how(found: Extraction) -> str:
    *others, last = (p.title.lower() for p in found.prompts if p.p_value < LEVEL)
    return f"{', '.join(others)} and {last}" if others else last


def _redrawn(found: Extraction, unit: str) -> str:
    return (
        f"The model redrew a frame of {counted(len(found.members), unit)}, "
        f"{found.excess:,.0f} more than it would at its rate for unseen ones."
    )


def epsilon(result: AuditResult) -> str:
    if (found := result.epsilon) is None or result.verdict in _NO_ANSWER:
        return ""
    units = "canaries" if found.canaries else f"{result.unit}s"
    change = "replacing" if found.neighbours == "replace" else "adding or removing"
    basis = (
        f"from {found.units:,} {units}, for {change} one, at delta = {found.delta:g}"
    )
    if not found.lower_bound:
        return f"No epsilon is ruled out ({basis}). That is no guarantee of privacy."
    said = (
        "With 95% confidence, training was not differentially private at any epsilon under "
        f"{math.floor(100 * found.lower_bound) / 100:.2f} ({basis})."
    )
    if result.controls.blind.decides:
        said += " This assumes that the two sets were drawn at random."
    if result.verdict is not Verdict.LEAK:
        said += " It is a test apart from the verdict's, so take it as a warning."
    return said


def what_to_do(result: AuditResult) -> list[str]:
    """Where there is no verdict, its own sentences say what would give one."""
    known = bool(result.groups and result.groups.verdict is Verdict.LEAK)
    drawn = bool(result.extraction and result.extraction.found)
    steps = [_WHOSE] * known
    if result.verdict in _NO_ANSWER:
        return [_UNCLEARED, *steps]
    if drawn or result.recited or scenes(result):
        steps.insert(0, _AS_DATA)
    elif result.verdict is Verdict.LEAK:
        steps.insert(0, _WITHHOLD)
    if result.verdict is Verdict.LEAK:
        return [*steps, _CHECK, _RETRAIN]
    if result.verdict is Verdict.INCONCLUSIVE:
        return steps or [_UNCLEARED]
    if any(row.exposed and not row.window.tested for row in result.exposure):
        return [*steps, _UNTESTED]
    return [*steps, _RELEASE]


_UNCLEARED = (
    "Do not count this audit as a pass. Remove the cause above, and audit again."
)
_UNTESTED = (
    "Do not count this audit as a pass: some members outside the verdict are exposed. Add "
    "non-members from their groups, and audit again."
)
_AS_DATA = "Give the weights only to people who may see the training data itself."
_WITHHOLD = (
    "Give the weights only to people who may know which recordings were trained on."
)
_WHOSE = (
    "Assume that anyone with the weights can tell whose data was used. Leaving out single "
    "episodes will not hide that."
)
_CHECK = (
    "Have someone who may see the data go through exposure.csv, from the top, for "
    "recordings that must not be recognised."
)
_RETRAIN = (
    "Train again without those, and on more data or for fewer steps. Then audit again, "
    "since others may become exposed in their place."
)
_RELEASE = (
    "To release a model that wmaudit trained, use wmaudit export: the run's own folder "
    "holds the training data. Audit again after any further training."
)
