"""Which code made a run."""

import json
import platform
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

_PACKAGES = {"wmaudit", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "ale-py"}
_PACKAGES |= {"av", "numpy", "opencv-python-headless", "pillow"}


def provenance() -> dict[str, Any]:
    installed = {
        name: found
        for name in sorted(_PACKAGES)
        for found in list(metadata.distributions(name=name))[:1]
    }
    versions = {name: found.version for name, found in installed.items()}
    return {
        "versions": {"python": platform.python_version(), **versions},
        "commit": _commit(installed.get("wmaudit")),
    }


def _commit(package: metadata.Distribution | None) -> str | None:
    """Of the checkout that this code is in, or that pip installed it from."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists():
        command = "git describe --always --dirty --abbrev=40 --exclude='*'"
        git = subprocess.run(command, shell=True, cwd=root, capture_output=True)
        return git.stdout.decode().strip() or None
    origin = package.read_text("direct_url.json") if package else None
    return json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
