"""What an audit needs of a world model. Anyone's class can be one; none need import this.

Frames come in as uint8 `[B, T, height, width, 3]`. `actions[:, t]` is taken after
`frames[:, t]`. `seed` is an int array `[B]`, one per window. States are the model's own
business. A window's result must not depend on its batch mates.

It needs only the methods of one attack. Besides the three below, they are:

- `nll(frames, actions, seed)`: T frames and T-1 actions give `[B, T-1]`, the loss of
  predicting each frame from those before it.
- `latent_loss(frames, actions, seed)`: as `nll`, with no decoder.
- `surprise(frames, actions, seed)`: as `nll`, in standard deviations above what the model
  expects of its own samples (Min-K%++).
- `reconstruct(frames, actions, seed)`: encode, then decode, with no prediction; floats
  in [0, 1], `[B, T, height, width, 3]`.
- `embed(frames, actions, seed)`, `[B, T, ...]`, with `predict(frames, actions, future,
  seed)`, the `[B, H, ...]` embeddings that H more actions lead to.

If `takes_draws` is true, the first four may be given seeds `[draws, B]`, and then return a
leading axis of draws. Such a model need encode the frames only once.

A model of continuous actions has `action_range`, a pair of arrays `[num_actions]` with
each number's least and greatest value. Its actions are floats `[B, T, num_actions]`.

With `num_actions = 0` they are `[B, T, 0]`.

docs/your-model.md lists what else a model may declare.
"""

import enum
from typing import Any, Protocol

from wmaudit.core.specs import NO_ACTIONS, ActionSpec, Continuous, Discrete


class Ability(enum.Enum):
    """What a model can do, each with the methods of a `WorldModel` that do it."""

    DECODE = ("encode", "imagine", "decode")
    EMBED = ("embed", "predict")
    LIKELIHOOD = ("nll",)
    LATENT_LOSS = ("latent_loss",)
    SURPRISE = ("surprise",)
    RECONSTRUCT = ("reconstruct",)


def abilities_of(model: Any) -> frozenset[Ability]:
    """Those that it has the methods for, and declares, if it has `abilities`."""
    declared = getattr(model, "abilities", Ability)
    return frozenset(
        ability
        for ability in Ability
        if ability in declared
        and all(callable(getattr(model, name, None)) for name in ability.value)
    )


def action_spec_of(model: Any) -> ActionSpec:
    bounds = getattr(model, "action_range", None)
    if bounds is not None:
        return Continuous.between(*bounds)
    return Discrete(model.num_actions) if model.num_actions else NO_ACTIONS


class WorldModel(Protocol):
    num_actions: int

    def encode(self, frames: Any, actions: Any, seed: Any) -> Any:
        """k frames and k-1 actions give the state at frame k."""

    def imagine(self, state: Any, actions: Any, seed: Any) -> Any:
        """H actions give the H following states."""

    def decode(self, states: Any) -> Any:
        """Floats in [0, 1], `[B, H, height, width, 3]`."""
