"""Writes a small log folder in the format of the 2023 DreamerV3."""

import pickle

import numpy as np
import optax
import yaml

H, VARIABLES, CLASSES, WIDTH, DEPTH, BINS, SIDE = 12, 3, 5, 10, 2, 7, 32
Z, ACTIONS, CHUNK = VARIABLES * CLASSES, 6, 1024


def settings():
    net = {"act": "silu", "norm": "layer"}
    head = net | {"inputs": ["deter", "stoch"], "layers": 1, "symlog_inputs": False}
    cnn = {"resize": "stride", "cnn_depth": DEPTH}
    sizes = {"deter": H, "stoch": VARIABLES, "classes": CLASSES, "units": WIDTH}
    atari = {"gray": False, "lives": "unused", "noops": 30, "repeat": 4}
    atari |= {"sticky": False, "resize": "opencv", "actions": "needed"}
    return {
        "task": "atari_pong",
        "seed": 3,
        "rssm": net | sizes | {"unimix": 0.01, "action_clip": 1.0},
        "encoder": net | cnn,
        "decoder": head | cnn | {"cnn_sigmoid": False, "image_dist": "mse"},
        "reward_head": head | {"dist": "symlog_disc", "bins": BINS},
        "cont_head": head | {"dist": "binary"},
        "actor": head | {"unimix": 0.01},
        "critic": head | {"dist": "symlog_disc"},
        "actor_dist_disc": "onehot",
        "task_behavior": "Greedy",
        "model_opt": {"lr": "1e-05"},
        "batch_size": 16,
        "imag_horizon": 15,
        "envs": {"amount": 1},
        "wrapper": {"length": 0},
        "env": {"atari": atari},
    }


def tensors(actions=ACTIONS):
    rng, found = np.random.default_rng(0), {}

    def layer(name, *shape, normed=True, outputs=None):
        extras = ("norm/scale", "norm/bias") if normed else ("bias",)
        shapes = {"kernel": shape} | dict.fromkeys(extras, outputs or shape[-1])
        for part, size in shapes.items():
            found[f"agent/{name}/{part}"] = np.float32(rng.normal(0, 0.4, size))

    for index, (wide, narrow) in enumerate([(3, 2), (2, 4), (4, 8)]):
        layer(f"wm/enc/cnn/s{index}res", 4, 4, wide, narrow)
        name = f"wm/dec/cnn/s{2 - index}res"
        layer(name, 4, 4, wide, narrow, normed=index > 0, outputs=wide)
    layer("wm/dec/cnn/in", H + Z, 128, normed=False)
    layer("wm/rssm/img_in", Z + actions, WIDTH)
    layer("wm/rssm/gru", H + WIDTH, 3 * H)
    for name, inputs in [("img", H), ("obs", H + 128)]:
        layer(f"wm/rssm/{name}_out", inputs, WIDTH)
        layer(f"wm/rssm/{name}_stats", WIDTH, Z, normed=False)
    for name, outputs in {
        "wm/rew": BINS,
        "wm/cont": 1,
        "task_behavior/ac/actor": actions,
        "task_behavior/critic/net": BINS,
        "task_behavior/critic/slow": BINS,
    }.items():
        layer(f"{name}/h0", H + Z, WIDTH)
        layer(f"{name}/dist_out/out", WIDTH, outputs, normed=False)
    found["agent/wm/rssm/initial"] = np.float32(rng.normal(size=H))
    moments = optax.ScaleByAdamState(np.zeros((), np.int32), dict(found), dict(found))
    return found | {"agent/wm/model_opt/state": (optax.EmptyState(), moments)}


def write_replay(folder, steps, players=1, saved_at=(), actions=ACTIONS):
    """A row's reward is its number, plus 10,000 for each player before its own."""
    folder.mkdir(parents=True)
    for player in range(players):
        for index, start in enumerate(range(0, steps, CHUNK)):
            number = np.arange(start, start + CHUNK)
            rows = {
                "image": np.uint8(number % 251)[:, None, None, None]
                * np.ones((SIDE, SIDE, 3), np.uint8),
                "action": np.eye(actions, dtype=np.float32)[number % actions],
                "reward": np.float32(number + 10_000 * player),
                "is_first": number == 0,
                "is_terminal": number < 0,
            }
            ends = [end - start for end in (*saved_at, steps) if end > start]
            for length in {min(end, CHUNK) for end in ends}:
                after = f"p{player}c{index + 1}" if length == CHUNK else "0" * 22
                name = f"20230101T00000{index}F{player:06}-p{player}c{index}-{after}"
                np.savez_compressed(folder / f"{name}-{length}.npz", **rows)


def write_logdir(folder, step=2600, actions=ACTIONS, **changed):
    write_replay(folder / "replay", step, actions=actions)
    (folder / "config.yaml").write_text(yaml.safe_dump(settings() | changed))
    write_checkpoint(folder, tensors(actions), step)
    return folder


def write_checkpoint(folder, agent, step=2600, protocol=4):
    stored = {"step": step, "agent": agent, "replay": None, "_timestamp": 1.6e9}
    (folder / "checkpoint.ckpt").write_bytes(pickle.dumps(stored, protocol))
