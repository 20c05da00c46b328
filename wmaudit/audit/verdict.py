"""The verdict, and what it does and does not show."""

from collections.abc import Collection

from wmaudit.audit.result import LEVEL, MIN_UNITS, BlindControl, Controls, Verdict
from wmaudit.audit.units import Units


def decide(units: Units, blind: BlindControl, p_value: float | None) -> Verdict:
    if units.fewest < MIN_UNITS or p_value is None:
        return Verdict.TOO_LITTLE_DATA
    if blind.decides and blind.p_value is not None and blind.p_value < LEVEL:
        return Verdict.CONFOUNDED
    return Verdict.LEAK if p_value < LEVEL else Verdict.NO_LEAK_FOUND


def summary(
    verdict: Verdict,
    p_value: float | None,
    attacks: Collection[str],
    units: Units,
    unit: str,
    controls: Controls,
) -> str:
    ran = f"Attacks run: {', '.join(attacks)}."
    if verdict is Verdict.TOO_LITTLE_DATA:
        cure = "Add episodes" if unit == "episode" else "Train for longer"
        if not controls.blind.decides:
            cure += ", or train with a larger --holdout"
        return (
            f"A verdict takes {MIN_UNITS} {unit}s on each side, and there are "
            f"{units.members} among the members and "
            f"{units.non_members} among the non-members. {cure}. {ran}"
        )
    if verdict is Verdict.CONFOUNDED:
        return (
            "The two sets can be told apart with no model at all "
            f"(AUC {controls.blind.auc:.2f}, p = {controls.blind.p_value:.2g}), so the "
            f"scores show neither a leak nor its absence. {ran}"
        )
    if verdict is Verdict.LEAK:
        return (
            "The model gives away which data it was trained on: members score lower "
            f"than chance allows (p = {p_value:.2g}, all tests together). {ran}"
        )
    power = controls.power
    return (
        f"No leak was found (p = {p_value:.2g}, all tests together). With this much "
        f"data, an attack with an AUC of {power.detectable_auc:.2f} or more would have "
        f"been detected {power.power:.0%} of the time. {ran}"
    )


def caveats(verdict: Verdict, protocol: str, controls: Controls) -> tuple[str, ...]:
    said = list(_CAVEATS[verdict])
    if verdict is Verdict.LEAK:
        said.append(_ASSUMED if controls.blind.decides else _BY_COIN)
    if verdict is Verdict.NO_LEAK_FOUND and controls.blind.decides:
        said.append(_MASKED)
    if controls.duplicates.windows:
        said.append(
            f"{controls.duplicates.windows:.1%} of the non-member windows consist of "
            "frames that are also in the training data, which caps any attack."
        )
    if protocol == "paper":
        said.append(_PAPER)
    return tuple(said)


_CAVEATS = {
    Verdict.LEAK: (
        "It shows that someone with the model and a stretch of play can guess better "
        "than chance whether the model was trained on it. It does not show that "
        "training frames can be extracted.",
    ),
    Verdict.NO_LEAK_FOUND: (
        "This is no guarantee of privacy. A weaker leak, a stronger attack or a few "
        "exposed windows would go unseen.",
    ),
    Verdict.CONFOUNDED: (
        "Any attack may be measuring how the sets were collected. Take non-members "
        "from the same policy and source as the members, best by withholding a random "
        "share of the data before training.",
    ),
    Verdict.TOO_LITTLE_DATA: (
        "The scores are written, but they show neither a leak nor its absence.",
    ),
}
_BY_COIN = (
    "A coin that never saw the play chose what to withhold, so the two sets "
    "differ only by chance and by training."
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
