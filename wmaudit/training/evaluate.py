"""Scores a trained agent on whole games."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from wmaudit.data.arena import open_arena
from wmaudit.data.player import GameFactory, open_game
from wmaudit.nets.compute import Params
from wmaudit.runs.checkpoints import load_part
from wmaudit.runs.folder import Run
from wmaudit.training.agent import Agent, Seen
from wmaudit.training.agents.registry import build_agent
from wmaudit.training.programs import state_shapes

# The batch drops its finished games when so few are left: one in this many.
_SHRINK = 5


def load_agent(run: Run) -> tuple[Agent, Params]:
    agent = build_agent(run.config, run.num_actions)
    like = state_shapes(agent).learner.params
    return agent, jax.device_put(load_part(run.saved(), "params", like))


def evaluate(
    run: Run,
    episodes: int,
    on_game_over: Callable[[float], object] = lambda score: None,
    games: GameFactory = open_game,
) -> list[float]:
    """Each game's return. All are played to their end, so short ones are not favoured."""
    # Here, so that a game that cannot be opened does not fail in every process.
    run.check_actions(games(run.config, run.config.protocol).num_actions)
    returns: dict[int, float] = {}
    with open_arena(run.config, episodes, games) as arena:
        agent, params = load_agent(run)
        key = jax.random.fold_in(jax.random.PRNGKey(run.config.seed), 1)
        memory, action = agent.init_memory(episodes), np.zeros(episodes, np.int32)
        batch = list(range(episodes))
        views = arena.step(dict.fromkeys(batch, 0))
        while len(returns) < episodes:
            over = [game in returns for game in batch]
            if over.count(False) * _SHRINK <= len(batch) and len(batch) >= 2 * _SHRINK:
                # Some finished games stay, so that few sizes are ever compiled.
                kept = np.argsort(over, kind="stable")[: len(batch) // _SHRINK]
                batch = [batch[row] for row in kept]
                memory, action = _rows((memory, action), kept)
            seen = Seen(
                np.stack([views[game].frame for game in batch]),  # type: ignore[arg-type]
                np.array([views[game].first for game in batch]),  # type: ignore[arg-type]
                action,  # type: ignore[arg-type]
            )
            memory, action, key = act(agent, params, memory, seen, key)
            chosen = dict(zip(batch, action.tolist(), strict=True))
            played = arena.step({g: a for g, a in chosen.items() if g not in returns})
            views |= played
            for game, view in played.items():
                if view.score is not None:
                    returns[game] = view.score
                    on_game_over(view.score)
    return [returns[game] for game in range(episodes)]


def _rows(tree: Any, rows: np.ndarray) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[rows], tree)


@functools.partial(jax.jit, static_argnums=0)
def act(
    agent: Agent, params: Params, memory: Any, seen: Seen, key: PRNGKeyArray
) -> tuple[Any, Array, PRNGKeyArray]:
    key, act_key = jax.random.split(key)
    return *agent.act(params, memory, seen, act_key, True), key
