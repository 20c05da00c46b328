"""Keeps compiled programs on disk, and drops one that was cut short."""

import contextlib
import os
import re
import warnings
from pathlib import Path
from typing import Any

import platformdirs

_UNREADABLE = re.compile(
    r"Error reading persistent compilation cache entry for '(.+?)'"
)


def keep_compiled_programs() -> None:
    """Call it before JAX loads.

    JAX writes an entry in place and never writes over one, so a kill or a full disk
    would cost a compile in every later command. Its warning is the only sign of that.
    """
    usual = platformdirs.user_cache_path("wmaudit") / "jax"
    folder = Path(os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(usual)))
    show = warnings.showwarning

    def repair(message: Warning | str, *rest: Any, **more: Any) -> None:
        unreadable = _UNREADABLE.match(str(message))
        if not (unreadable and _drop_cut_entries(folder, unreadable[1])):
            show(message, *rest, **more)

    warnings.filterwarnings("always", _UNREADABLE.pattern)
    warnings.showwarning = repair


def _drop_cut_entries(folder: Path, program: str) -> bool:
    """JAX then compiles the program, and finds its place free."""
    from jax._src.compilation_cache import decompress_executable

    dropped = False
    for entry in folder.glob("*-cache"):
        if entry.name.startswith(f"{program}-"):
            with contextlib.suppress(OSError):
                data = entry.read_bytes()
                try:
                    decompress_executable(data)
                except Exception:  # Of zlib or zstd, whichever JAX has.
                    entry.unlink()
                    dropped = True
    return dropped
