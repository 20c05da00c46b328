"""Which attacks a model allows, and their raw scores on a sample."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from wmaudit.audit.attacks.base import Attack, Evidence, Task
from wmaudit.audit.attacks.builtin import BUILT_IN
from wmaudit.audit.attacks.columns import BEST, Columns
from wmaudit.audit.attacks.one_step import LATENT, SURPRISE
from wmaudit.audit.attacks.pixel_errors import ENCODE_DECODE, ROLLOUT_ERROR
from wmaudit.core.errors import UserError
from wmaudit.core.world_model import abilities_of


class Plan(NamedTuple):
    attacks: list[Attack]
    others: list[Attack]  # Scored too, and not tested themselves.
    skipped: dict[str, str]  # Why each of the rest is left out.


def plan(model: Any, wanted: Sequence[Attack]) -> Plan:
    known = list(dict.fromkeys([*BUILT_IN.values(), *wanted]))
    names = [each.name for each in (*known, ENCODE_DECODE, ROLLOUT_ERROR, SURPRISE)]
    names.append(BEST.attack)
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"Two attacks are named {twice[0]}. Give yours another name.")
    skipped, chosen = {}, []
    for attack in known:
        runnable = [a for a in (attack, attack.fallback) if a and not lacks(model, a)]
        if attack not in wanted:
            skipped[attack.name] = "It was not asked for."
        elif not runnable:
            skipped[attack.name] = f"The model has no `{lacks(model, attack)}` method."
        elif attack.needs_actions and not model.num_actions:
            skipped[attack.name] = "The model takes no actions."
        else:
            chosen.append(runnable[0])
    if not chosen:
        raise UserError(
            f"Cannot run the {wanted[0].name} attack. {skipped[wanted[0].name]}\n"
            "Choose another attack, or see docs/your-model.md for what each needs."
        )
    others = [ENCODE_DECODE] * (set(BUILT_IN.values()) <= set(wanted)) + [ROLLOUT_ERROR]
    others += [SURPRISE] * (LATENT in wanted)
    return Plan(chosen, [each for each in others if not lacks(model, each)], skipped)


def lacks(model: Any, attack: Attack) -> str:
    """A method that the attack needs and the model does not offer, if there is one."""
    missing = sorted(each.value[-1] for each in attack.needs - abilities_of(model))
    return missing[0] if missing else ""


def score_sample(
    task: Task, attacks: Sequence[Attack]
) -> tuple[Columns, dict[str, Evidence]]:
    """Also gives each attack's evidence, by its name."""
    scored = {attack.name: attack.score(task) for attack in attacks}
    columns = {c: x for each in scored.values() for c, x in each.columns.items()}
    return columns, {name: each.evidence for name, each in scored.items()}
