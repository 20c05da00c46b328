"""The attacks that an audit runs unless it is told otherwise."""

from collections.abc import Iterable, Sequence

from wmaudit.audit.attacks.base import Attack
from wmaudit.audit.attacks.divergence.attack import DIVERGENCE
from wmaudit.audit.attacks.one_step import LATENT, LOSS
from wmaudit.audit.attacks.reconstruction import RECONSTRUCTION
from wmaudit.core.errors import UserError

BUILT_IN = {each.name: each for each in (RECONSTRUCTION, LOSS, DIVERGENCE, LATENT)}
ATTACKS = tuple(BUILT_IN)


def resolve(wanted: Sequence[str | Attack]) -> list[Attack]:
    """The built-in ones in their own order, and then the caller's."""
    given = wanted if isinstance(wanted, Iterable) else []
    named = [BUILT_IN.get(each) if isinstance(each, str) else each for each in given]
    if not named or not all(isinstance(each, Attack) for each in named):
        raise UserError(
            f"Cannot run the attacks {wanted!r}. Give a list of one or more of "
            f"{', '.join(ATTACKS)}, or attacks of your own."
        )
    own = [each for each in named if each and each not in BUILT_IN.values()]
    return [each for each in BUILT_IN.values() if each in named] + own
