"""A verdict in words, and what it does and does not show."""

from collections.abc import Collection

from wmaudit.audit.inference.judgement import Judgement
from wmaudit.audit.protocols.samples import Sample
from wmaudit.audit.result import MIN_GROUPS_A_SIDE, Doubt, DuplicateControl, Verdict
from wmaudit.data.contents import listed
from wmaudit.data.ledger import MIN_UNITS
from wmaudit.stats.auc import POWER
from wmaudit.stats.estimates import LEVEL


def summary(judged: Judgement, sample: Sample, attacks: Collection[str]) -> str:
    cameras = f" Cameras covered: {listed(sample.cameras, 32)}." * bool(sample.cameras)
    finding = _finding(judged, sample.unit, sample.span.reach)
    return f"{finding}{cameras} Attacks run: {', '.join(attacks)}."


def group_summary(judged: Judgement, sample: Sample) -> str:
    units = judged.units
    compared = (
        f"This compares unseen episodes of {units.members} groups that it trained on "
        f"with those of {units.non_members} that it never saw."
    )
    if judged.verdict is not Verdict.LEAK:
        return f"{_finding(judged, 'group', sample.span.reach)} {compared}"
    return (
        "The model gives away whose data it saw: it tells the groups that it trained "
        f"on from strangers ({_p(judged)}). {compared}"
    )


def _finding(judged: Judgement, unit: str, window: int) -> str:
    blind, tests = judged.blind, judged.test.families
    if judged.verdict is Verdict.TOO_LITTLE_DATA:
        return _too_few(judged, unit, window)
    if judged.verdict is Verdict.CONFOUNDED:
        return (
            f"The two sets can be told apart with no model at all, by {blind.sign} "
            f"(p = {blind.p_value:.2g}), so the scores show neither a leak nor its "
            "absence."
        )
    if judged.verdict is Verdict.LEAK:
        # The first of the three that is significant says it best.
        signs = zip(tests, _SIGNS, strict=True)
        sign = next(sign for p, sign in signs if p is not None and p < LEVEL)
        return (
            f"The model gives away which data it was trained on: {sign} ({_p(judged)})."
        )
    if judged.verdict is Verdict.INCONCLUSIVE:
        reasons = " ".join(DOUBTS[doubt] for doubt in judged.doubts)
        return f"No leak is established, but the model cannot be cleared. {reasons}"
    return (
        f"No leak was found ({_p(judged)}). With this much data, an attack with an AUC "
        f"of {judged.test.detectable_auc:.2f} or more would have been detected "
        f"{POWER:.0%} of the time."
    )


def _p(judged: Judgement) -> str:
    return f"p = {judged.test.p_value:.2g}, all tests together"


def _too_few(judged: Judgement, unit: str, window: int) -> str:
    units = judged.units
    have = (
        f"there are {units.members} among the members and {units.non_members} among "
        "the non-members"
    )
    if unit == "group":
        return (
            "Episodes that were collected together count as one, so a verdict takes "
            f"about six groups on each side, or {MIN_GROUPS_A_SIDE} against nine; "
            f"{have}. Add groups, or give --group_by=none if each episode was put on "
            "its side at random."
        )
    if units.fewest >= MIN_UNITS:
        return (
            f"Only {unit}s of one group can be compared, and too few groups have them "
            "on both sides. Add episodes, or give --group_by=none if each was put on "
            "its side at random."
        )
    cure = (
        f"Add episodes of {window} frames or more"
        if unit == "episode"
        else "Train for longer"
    )
    if not judged.blind.decides:
        cure += ", or train with a larger --holdout"
    return f"A verdict takes {MIN_UNITS} {unit}s on each side, and {have}. {cure}."


def caveats(
    judged: Judgement, as_paper: bool, duplicates: DuplicateControl
) -> tuple[str, ...]:
    verdict, tests = judged.verdict, judged.test.families
    said = list(_CAVEATS[verdict])
    if verdict is Verdict.LEAK:
        said.append(_ASSUMED if judged.blind.decides else _BY_COIN)
        if (tests.higher or 1) < LEVEL <= (tests.lower or 1):
            said.append(_REVERSED)
    if verdict is Verdict.NO_LEAK_FOUND and judged.blind.decides:
        said.append(_MASKED)
    if duplicates.windows:
        said.append(
            f"{duplicates.windows:.1%} of the non-member windows consist of "
            "frames that are also in the training data, which caps any attack."
        )
    if as_paper:
        said.append(_PAPER)
    return tuple(said)


_SIGNS = (
    "members score lower than chance allows",
    "members score higher than chance allows",
    "more members score below every non-member than chance allows",
)
DOUBTS = {
    Doubt.RECITAL: "It recites some members almost exactly, though too few for a test "
    "to tell from chance. Treat those as exposed.",
    Doubt.EXTRACTED: "Frames can be drawn out of it for more members than chance allows.",
    Doubt.REVERSED: "They score higher than chance allows. Check that `nll` and "
    "`latent_loss` return a loss, and not a log-likelihood.",
    Doubt.IGNORES_INPUT: "Its output does not depend on its input, so these attacks "
    "cannot see what it knows. Check that its weights are loaded and its inputs scaled.",
    Doubt.COLLAPSED: "Its encoder has collapsed: different frames get the same "
    "embedding, so its errors say nothing. Check its weights and its inputs' scale.",
    Doubt.STILL_FRAMES: "The frames hardly ever change, so there is nothing to predict. "
    "Check that the recordings are not blank or frozen.",
    Doubt.SEEN: "Nearly all non-members are, frame for frame, in the training data. "
    "Withhold recordings that overlap no member.",
}
_REVERSED = (
    "A higher score gives a member away as surely as a lower one. Check also that `nll` "
    "and `latent_loss` return a loss, and not a log-likelihood."
)
_CAVEATS = {
    Verdict.LEAK: (
        "It shows that someone with the model and a stretch of data can guess better "
        "than chance whether the model was trained on it. A stronger attack may "
        "recognise more, and extract more.",
    ),
    Verdict.NO_LEAK_FOUND: (
        "This is no guarantee of privacy. A weaker leak or a stronger attack would go "
        "unseen.",
    ),
    Verdict.INCONCLUSIVE: (
        "This is no evidence that the model keeps its data private.",
    ),
    Verdict.CONFOUNDED: (
        "Any attack may be measuring how the sets were collected. Take non-members "
        "from the same source as the members, best by withholding a random "
        "share of the data before training.",
    ),
    Verdict.TOO_LITTLE_DATA: (
        "The scores are written, but they show neither a leak nor its absence.",
    ),
}
_BY_COIN = (
    "What to withhold was chosen at random, so the two sets differ only by chance and "
    "by training."
)
_ASSUMED = (
    "This assumes that both sets came from one source. The blind control found no "
    "difference between them, which does not prove that there is none."
)
_MASKED = (
    "This assumes that both sets came from one source: members that are harder to "
    "predict can hide a leak."
)
_PAPER = (
    "The paper's own figures decide nothing: they can show a leak where there is no "
    "model. The verdict uses a bank of both sets, the joint test and the controls."
)
