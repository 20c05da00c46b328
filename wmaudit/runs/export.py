"""An export's two files: `export.json` and `weights.npz`.

`export.json` has the settings as `config.json` has them, so the same migrations apply.
The weights are plain NumPy, with none of the times and random names that Orbax adds.
"""

import dataclasses
import math
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

from wmaudit.core import files
from wmaudit.core.errors import UserError
from wmaudit.runs.checkpoints import as_tree, named_leaves
from wmaudit.runs.config import RunConfig
from wmaudit.runs.folder import EXPORT_FILE, NOT_EXPORTED, Export, Run
from wmaudit.runs.migrations import FORMAT_VERSION
from wmaudit.runs.progress import Progress

_WEIGHTS = "weights.npz"
# The free text that a model needs. Any other may hold a path or a name, and is reset.
_KEPT_TEXT = ("agent", "size", "game", "env", "camera")
_LEARNT_FROM_RECORDINGS = ("world_model", "linear_prior")


def exported_networks[T](params: dict[str, T], config: RunConfig) -> dict[str, T]:
    """On recordings the policy never trains, so it is only a function of the seed."""
    return {
        name: network
        for name, network in params.items()
        if config.plays or name in _LEARNT_FROM_RECORDINGS
    }


def exported_settings(config: RunConfig) -> dict[str, Any]:
    """Nested as in `config.json`, less all that names or divides the training data."""
    stored = dataclasses.asdict(config)
    for field in dataclasses.fields(RunConfig):
        free_text = isinstance(field.default, str) and not field.metadata["choices"]
        if free_text and field.name not in _KEPT_TEXT:
            stored[field.name] = field.default
    if not config.plays:
        stored |= {"game": "recordings", "data": "recordings"}
    return {name: value for name, value in stored.items() if name not in NOT_EXPORTED}


def check_unused(out: Path) -> None:
    """Even an older export is refused, since results of its model may lie beside it."""
    with files.writing(out):
        if out.exists() and (
            not out.is_dir() or any(out.iterdir()) or out.samefile(".")
        ):
            raise UserError(
                f"{out} already exists, and an export replaces nothing. "
                "Give --out a new folder, or delete this one first."
            )


def write_export(
    out: Path,
    run: Run,
    params: dict[str, Any],
    progress: Progress,
    threshold: float | None,
) -> None:
    """`out` appears whole or not at all, and is no more readable than the run."""
    weights = named_leaves(jax.device_get(exported_networks(params, run.config)))
    if threshold is not None and not math.isfinite(threshold):
        raise UserError(
            f"{run.path} has diverged: its Linear Prior's threshold is {threshold}. "
            "Export another run."
        )
    with files.writing(out):
        final = out.resolve()
        final.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=".partial-", dir=final.parent
        ) as scratch:
            new = Path(scratch, "export")
            with files.replacing(new / _WEIGHTS) as file:
                np.savez(file, allow_pickle=False, **weights)
            stored = {
                "format_version": FORMAT_VERSION,
                "export": {
                    "step": progress.step,
                    "played": progress.played,
                    "idle": progress.idle,
                    "threshold": threshold,
                    "sha256": files.digest(new / _WEIGHTS),
                },
                **exported_settings(run.config),
                "specs": run.specs.to_json(),
            }
            files.write_json(new / EXPORT_FILE, stored)
            files.restrict(new, files.audience(run.path, new))
            check_unused(out)
            if final.exists():
                files.restrict(new, final.stat().st_mode)
            new.rename(
                final
            )  # The system refuses to replace a folder that holds files.


def load_weights[T](export: Export, like: T) -> T:
    """As NumPy arrays. `like` gives structure and shapes."""
    path, wanted = export.path / _WEIGHTS, named_leaves(like)
    with files.reading(path):
        if files.digest(path) != export.sha256:
            raise ValueError(f"its checksum is not that in {EXPORT_FILE}")
        with np.load(path) as stored:
            found = {name: stored[name] for name in wanted if name in stored}
        for name, array in found.items():
            if array.dtype.kind == "V":  # NumPy stores bfloat16 as bare bytes.
                found[name] = array.view(wanted[name].dtype)
    return as_tree(found, like, path, EXPORT_FILE)
