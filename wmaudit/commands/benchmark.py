"""Times training, evaluation and audits on this machine, as a table and as JSON.

    wmaudit benchmark
    wmaudit benchmark --agents=storm --cases=training --preset=full

Each case runs in a process of its own, one at a time. They share a compile cache that
starts empty.
"""

import os
import platform
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absl import flags

from wmaudit.commands.support.allocator import keep_freed_memory
from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.runs.config import RunConfig
from wmaudit.runs.presets import make_config
from wmaudit.runs.provenance import provenance
from wmaudit.runs.registry import recipes

CASES = ("start", "training", "seeds", "no_prior", "evaluation", "audit", "video")

_AGENTS = flags.DEFINE_list(
    "agents",
    list(recipes()),
    "Each is timed training; the first in the other cases too.",
)
_CASES = flags.DEFINE_list(
    "cases", list(CASES), "What to time. kernels counts an H100's, and needs none."
)
_PRESET = flags.DEFINE_enum(
    "preset", None, ["full", "demo", "smoke"], "By default full, or demo on a CPU."
)
_GAME = flags.DEFINE_string("game", "krull", "The game to play.")
_STEPS = flags.DEFINE_integer(
    "steps", None, "The length of the run; by default the preset's.", lower_bound=512
)
_SEEDS = flags.DEFINE_integer(
    "together",
    5,
    "How many seeds the seeds case trains.",
    lower_bound=2,
    upper_bound=64,
)
_OUT = flags.DEFINE_string("out", "benchmark.json", "Where to write the figures.")


def main() -> None:
    for flag, known in ((_AGENTS, recipes()), (_CASES, (*CASES, "kernels"))):
        if not flag.value or not set(flag.value) <= set(known):
            raise UserError(f"--{flag.name} takes some of {','.join(known)}.")
    make_config({"game": _GAME.value, "steps": _STEPS.value or 1})
    out = Path(_OUT.value).expanduser()
    if _CASES.value == ["kernels"]:  # Or the CUDA plugin would look for a device.
        os.environ["JAX_PLATFORMS"] = "cpu"
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{temporary}/cache"
        machine = _in_new_process("device")
        machine |= {"system": platform.platform(), "cpus": os.cpu_count()}
        small = machine["platform"] == "cpu" and _CASES.value != ["kernels"]
        preset = _PRESET.value or ("demo" if small else "full")
        configs = _configs(preset)
        _in_new_process("check", configs)
        print(f"{machine['device']}, {machine['cpus']} CPUs, {preset} preset")
        record = {"machine": machine, **provenance(), "preset": preset}
        record |= {"game": _GAME.value, "steps": _STEPS.value, "figures": {}}
        record["xla_flags"] = os.environ.get("XLA_FLAGS", "")
        for title, case, *arguments in _plan(configs):
            figures = _in_new_process(case, Path(temporary), *arguments)
            figures |= _compared(title, figures, record["figures"])
            for name, value in figures.items():
                print(f"{title:<22} {name:<42} {value:>10,.2f}", flush=True)
            record["figures"][title] = figures
            files.write_json(out, record)
    print(f"Figures: {out}")


def _configs(preset: str) -> list[RunConfig]:
    base: dict[str, Any] = {"game": _GAME.value, "preset": preset}
    if _STEPS.value:
        base["steps"] = _STEPS.value
    return [make_config({**base, "agent": agent}) for agent in _AGENTS.value]


def _plan(configs: list[RunConfig]) -> Iterator[tuple[Any, ...]]:
    """A title, a function of `wmaudit.benchmark.cases`, and its arguments."""
    first, wanted = configs[0], _CASES.value
    if "start" in wanted:
        for cache in ("cold", "cached"):
            yield f"{first.agent}, {cache}", "first_update", first, time.time()
    if "training" in wanted:
        for config in configs:
            yield config.agent, "training", config, 1
    if "seeds" in wanted:
        yield f"{first.agent}, {_SEEDS.value} seeds", "training", first, _SEEDS.value
    if "no_prior" in wanted and first.lp:
        yield f"{first.agent} --nolp", "training", first.updated({"lp": False}), 1
    if "evaluation" in wanted:
        yield f"{first.agent}, evaluation", "evaluation", first
    if "audit" in wanted:
        yield f"{first.agent}, audit", "auditing", first
    if "video" in wanted:
        yield "640 × 480 video", "video"
    if "kernels" in wanted:
        for config in configs:
            yield f"{config.agent}, for an H100", "kernels", config


def _compared(
    title: str, own: dict[str, float], earlier: dict[str, Any]
) -> dict[str, float]:
    """The figures that the targets are set in."""
    if (step := own.get("whole loop (ms a step)")) is None:
        return {}
    if title.endswith(" seeds"):
        return {"whole loop (ms a step and seed)": step / _SEEDS.value}
    with_prior = earlier.get(title.removesuffix(" --nolp"))
    if with_prior and title.endswith(" --nolp"):
        cost = with_prior["whole loop (ms a step)"] / step - 1
        return {"cost of the Linear Prior (%)": 100 * cost}
    return {}


def _in_new_process(case: str, *arguments: Any) -> Any:
    import loky

    with loky.ProcessPoolExecutor(max_workers=1) as pool:
        return pool.submit(_call, case, *arguments).result()


def _call(case: str, *arguments: Any) -> Any:
    keep_freed_memory()  # As the commands do.

    from wmaudit.benchmark import cases

    return getattr(cases, case)(*arguments)
