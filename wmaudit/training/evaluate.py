"""Scores a trained agent on whole games."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from wmaudit.data.steps import stack_observations
from wmaudit.envs.player import GameFactory, open_game
from wmaudit.envs.vector import open_vector_env
from wmaudit.nets.compute import Params
from wmaudit.runs.folder import Run
from wmaudit.training.agent import Agent
from wmaudit.training.state import Seen
from wmaudit.training.stored import load_agent

MOST_GAMES = 1000
# The batch drops its finished games when so few are left: one in this many.
_SHRINK = 5


def evaluate(
    run: Run,
    episodes: int,
    on_game_over: Callable[[float], object] = lambda score: None,
    games: GameFactory = open_game,
) -> list[float]:
    """Each game's return. All are played to their end, so short ones are not favoured."""
    # Here, so that a game that cannot be opened does not fail in every process.
    c = run.config
    run.check_specs(games(c.source, c.protocol).specs)
    returns: dict[int, float] = {}
    with open_vector_env(c.source, c.protocol, c.seed, episodes, games) as envs:
        agent, params = load_agent(run)
        key = jax.random.fold_in(jax.random.PRNGKey(run.config.seed), 1)
        memory, action = agent.init_memory(episodes), np.zeros(episodes, np.int32)
        batch = list(range(episodes))
        views = envs.step(dict.fromkeys(batch, 0))
        while len(returns) < episodes:
            over = [game in returns for game in batch]
            if over.count(False) * _SHRINK <= len(batch) and len(batch) >= 2 * _SHRINK:
                # Some finished games stay, so that few sizes are ever compiled.
                kept = np.argsort(over, kind="stable")[: len(batch) // _SHRINK]
                batch = [batch[row] for row in kept]
                memory, action = _rows((memory, action), kept)
            seen = Seen(
                stack_observations([views[game].observation for game in batch]),
                np.array([views[game].first for game in batch]),  # type: ignore[arg-type]
                action,  # type: ignore[arg-type]
            )
            memory, action, key = act(agent, params, memory, seen, key)
            chosen = dict(zip(batch, action.tolist(), strict=True))
            played = envs.step({g: a for g, a in chosen.items() if g not in returns})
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
