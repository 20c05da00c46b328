"""From the authors' log folder to a run folder."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from wmaudit.convert.chunks import last_tenth
from wmaudit.convert.pickles import read_checkpoint
from wmaudit.convert.settings import read_settings
from wmaudit.convert.weights import convert_weights
from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.core.progress import Reporter, silent
from wmaudit.core.seeds import Stream
from wmaudit.data.ledger import BLOCK_STEPS, Ledger
from wmaudit.data.steps import Steps, stack, stack_observations
from wmaudit.envs.environment import import_module_of
from wmaudit.envs.player import Player, open_game
from wmaudit.nets.compute import Params
from wmaudit.runs import play, progress
from wmaudit.runs.checkpoints import save_checkpoint
from wmaudit.runs.claims import check_trainable, claim_run
from wmaudit.runs.config import MOST_STEPS, RunConfig
from wmaudit.runs.folder import Run, open_run
from wmaudit.training.agent import Agent
from wmaudit.training.build import build_agent
from wmaudit.training.evaluate import act
from wmaudit.training.programs import state_shapes
from wmaudit.training.state import Seen


def convert(logdir: Path, out: Path, env: str = "", shown: Reporter = silent) -> Run:
    """`out` appears whole or not at all. Its replay is the members, then fresh play."""
    check_trainable(out)
    if out.is_file() or any(out.glob("*")):
        raise UserError(f"{out} already exists. Give --run a new folder.")
    config, players = read_settings(logdir / "config.yaml", env)
    checkpoint = logdir / "checkpoint.ckpt"
    played, tensors = read_checkpoint(checkpoint)
    members = last_tenth(logdir / "replay", played, players)
    count, side = members.frame.shape[:2]
    try:
        config = config.updated(
            {"steps": min(played, MOST_STEPS), "protocol.frame_size": side}
        )
    except UserError as error:
        raise UserError(f"{logdir / 'replay'} cannot be converted: {error}") from None
    import_module_of(env)
    game = open_game(config.source, config.protocol)
    agent = build_agent(config, game.specs)
    params = convert_weights(checkpoint, tensors, state_shapes(agent).learner.params)
    player = Player(game, config.protocol, config.seed, Stream.FRESH_PLAY)
    with files.writing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out.parent) as scratch:
            new = Path(scratch) / "run"
            with shown("Playing non-members", count) as advance:
                fresh = _play(agent, params, player, config, count, advance)
            with claim_run(new, config, game.specs):
                play.save_play(new, 0, members)
                play.save_play(new, count, fresh)
                sides = (False, True)
                fates = tuple(s for s in sides for _ in range(count // BLOCK_STEPS))
                play.save_ledger(
                    new, Ledger(seed=config.seed, holdout=0, withheld=fates)
                )
                reached = progress.Progress(step=played, played=played)
                save_checkpoint(new, {"params": params}, reached)
            files.restrict(new, files.audience(logdir / "replay", new))
            new.rename(out)
    return open_run(out)


def _play(
    agent: Agent,
    params: Params,
    player: Player,
    config: RunConfig,
    steps: int,
    on_step: Callable[[], object],
) -> Steps:
    """One game after another: many short ones side by side would all be openings."""
    params, key = jax.device_put(params), jax.random.PRNGKey(config.seed)
    memory, rows = agent.init_memory(1), []
    action: Any = np.zeros(1, np.int32)
    for _ in range(steps):
        shown: Any = (
            stack_observations([player.observation]),
            np.array([player.first]),
            action,
        )
        memory, action, key = act(agent, params, memory, Seen(*shown), key)
        rows.append(player.step(action.item())[0])
        on_step()
    return stack(rows)
