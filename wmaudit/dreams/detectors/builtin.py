"""The detectors that every dream is scored with, as far as its run allows."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp

from wmaudit.core.errors import UserError
from wmaudit.dreams.detectors.base import Detector, Imagination


def _linear(seen: Imagination) -> Any:
    """Of the transition into each of the longer rollout's states."""
    states = jnp.concatenate([seen.start.h[None], seen.longer.h])
    return seen.agent.toolkit.prior.score(seen.params["linear_prior"], states)


def _entropy(seen: Imagination) -> Any:
    return seen.agent.model.prior_entropy(seen.params["world_model"], seen.latents)


LINEAR = Detector("linear", lambda seen: _linear(seen)[:-1], "Linear Prior", True)
# h_t is fixed before z_t is drawn, so a bad draw first moves h_{t+1}.
LINEAR_NEXT = Detector(
    "linear_next", lambda seen: _linear(seen)[1:], "Linear Prior, next step", True
)
ENTROPY = Detector("entropy", _entropy, "Prior entropy")
DETECTORS = (LINEAR, LINEAR_NEXT, ENTROPY)


def detectors_for(
    has_prior: bool, own: Sequence[Detector] = ()
) -> tuple[Detector, ...]:
    """The first is the one that the others are compared with."""
    if not isinstance(own, Sequence) or not all(isinstance(d, Detector) for d in own):
        raise UserError("Give detectors as a list, each made by Detector(name, score).")
    names = [each.name for each in (*DETECTORS, *own)]
    if len(set(names)) < len(names):
        raise UserError(
            f"Two detectors share a name among {', '.join(names)}. Rename yours."
        )
    return tuple(each for each in (*DETECTORS, *own) if has_prior or not each.of_prior)
