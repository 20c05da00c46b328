"""Every raw score of a sample."""

from collections.abc import Sequence

from wmaudit.audit import attacks, divergence
from wmaudit.audit.bank import Bank
from wmaudit.audit.columns import PREDICTION, Columns
from wmaudit.audit.progress import Progress
from wmaudit.audit.result import ATTACKS
from wmaudit.audit.samples import Sample
from wmaudit.audit.sizes import Sizes
from wmaudit.errors import UserError
from wmaudit.models.interface import WorldModel


def plan(model: WorldModel, wanted: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The scores to take, and why each of the other attacks is left out."""
    skipped = {}
    for attack in ATTACKS:
        if attack not in wanted:
            skipped[attack] = "It was not asked for."
        elif not attacks.available(model, attack):
            skipped[attack] = f"The model has no `{attacks.NEEDS[attack]}` method."
    chosen = [attack for attack in ATTACKS if attack not in skipped]
    if not chosen:
        raise UserError(
            f"Cannot run the {wanted[0]} attack. {skipped[wanted[0]]}\n"
            "Add one, or choose another attack."
        )
    if set(wanted) == set(ATTACKS) and attacks.available(model, "encode_decode"):
        chosen.append("encode_decode")
    return [*chosen, PREDICTION], skipped


def score_sample(
    model: WorldModel,
    sample: Sample,
    chosen: Sequence[str],
    *,
    seed: int,
    sizes: Sizes,
    progress: Progress,
) -> tuple[Columns, list[divergence.Found]]:
    """Also gives what divergence found in each of the sample's banks, if it ran."""
    scores: Columns = {}
    found = []
    for attack in chosen:
        if attack == "divergence":
            banks = [Bank(clips) for clips in sample.banks()]
            found = divergence.search(
                model, sample.windows, banks, seed=seed, sizes=sizes, progress=progress
            )
            scores |= divergence.columns([each.distance for each in found])
        else:
            scores |= attacks.score(
                model,
                sample.windows,
                attack,
                seed=seed,
                draws=sample.draws,
                batch_size=sizes.batch,
                progress=progress,
            )
    return scores, found
