"""What an agent's world model supplies, and the one scan that imagines with it."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt8

from wmaudit.core.world_model import Ability
from wmaudit.nets.compute import Compute, Params

Frames = UInt8[Array, "B T height width 3"]
Actions = Int[Array, "B T-1"]
State = Any  # A pytree with all that the next step needs, caches included.
Latent = Any  # The small part of a state that is kept from each step of a rollout.


class Prediction(NamedTuple):
    """What came with the transition into a latent."""

    reward: Float[Array, "*N"]
    ended: Bool[Array, "*N"]


class Dynamics(Protocol):
    """Pure functions of `params`, as `compute.cast` left them.

    Without dropout or batch statistics, so that windows never affect each other.
    """

    @property
    def abilities(self) -> frozenset[Ability]:
        """It needs only the methods that these call."""

    @property
    def compute(self) -> Compute: ...

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of an audit should know about this model's rollouts."""

    def init(self, key: PRNGKeyArray) -> Params: ...

    def encode(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> State:
        """The state at the last frame."""

    def with_room(self, state: State, horizon: int) -> State:
        """An encoded state, with the cache that so many steps from it need."""

    def noise(self, key: PRNGKeyArray, horizon: int, batch: int) -> Any:
        """All the randomness of a rollout, with a leading axis of `horizon`."""

    def step(
        self, params: Params, state: State, action: Int[Array, " B"], noise: Any
    ) -> State: ...

    def latent(self, state: State) -> Latent: ...

    def decode(self, params: Params, latent: Latent) -> Array:
        """Frames on the scale of [0, 1], unclipped. Takes any leading axes."""

    def predict(self, params: Params, latent: Latent) -> Prediction: ...

    def prior_entropy(self, params: Params, latent: Latent) -> Float[Array, "*N"]:
        """In nats, of the distribution that an imagined latent was drawn from."""

    def nll(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Float[Array, "B T-1"]:
        """Of each frame but the first, given those before it."""

    def latent_loss(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Float[Array, "B T-1"]:
        """As `nll`, with no decoder."""

    def surprise(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Float[Array, "B T-1"]:
        """The mean of `categorical.surprise` over a frame's latent variables."""

    def reconstruct(
        self, params: Params, frames: Frames, actions: Actions, key: PRNGKeyArray
    ) -> Float[Array, "B T height width 3"]:
        """Encodes, then decodes."""


# (memory, latent, this step's input) -> (memory, action)
Policy = Callable[[Any, Latent, Any], tuple[Any, Int[Array, " B"]]]


class Rollout(NamedTuple):
    latents: Latent  # [H, B]: the start is not among them.
    actions: Int[Array, "H B"]  # `actions[t]` led to `latents[t]`.
    memories: Any  # [H]: the policy's, once it had chosen `actions[t]`.


def follow(memory: None, latent: Latent, action: Array) -> tuple[None, Array]:
    """The policy whose inputs are the actions to take."""
    return memory, action


def imagine(
    model: Dynamics,
    params: Params,
    start: State,
    policy: Policy,
    inputs: Array,
    key: PRNGKeyArray,
    memory: Any = None,
) -> Rollout:
    """One step for each row of the policy's `inputs`, `[H, B, ...]`."""

    def body(carry: tuple[State, Any], x: Any) -> tuple[Any, Rollout]:
        (state, memory), (policy_input, noise) = carry, x
        memory, action = policy(memory, model.latent(state), policy_input)
        state = model.step(params, state, action, noise)
        return (state, memory), Rollout(model.latent(state), action, memory)

    start = model.with_room(start, len(inputs))
    noise = model.noise(key, *inputs.shape[:2])
    unroll = model.compute.imagination_unroll
    return jax.lax.scan(body, (start, memory), (inputs, noise), unroll=unroll)[1]
