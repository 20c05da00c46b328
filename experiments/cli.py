"""What every command shares: flags, one-line errors and JAX's set-up."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs
from absl import app, flags, logging

from experiments.allocator import keep_freed_memory
from wmaudit.errors import UserError
from wmaudit.runs.folder import Run, newest_run, open_run

# For a flag that is defined outside the command's file, so that its --help lists it.
IN_HELP: dict[str, Any] = {"module_name": sys.argv[0]}


def run(main: Callable[[], None]) -> None:
    """Parses the flags and calls `main`. A mistake ends it without a traceback."""

    def guarded(argv: list[str]) -> None:
        if len(argv) > 1:
            sys.exit(f"Unexpected argument {argv[1]!r}. Write flags as --name=value.")
        # Orbax logs a traceback beside every error that it raises, and its abandoned
        # reads and writes each print another.
        logging.set_verbosity(logging.FATAL)
        sys.unraisablehook = lambda _: None
        try:
            main()
        except UserError as error:
            sys.exit(str(error))
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            sys.exit(130)

    keep_freed_memory()
    # Or an environment that renders with pygame would swallow SIGTERM.
    os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
    os.environ.setdefault(
        "JAX_COMPILATION_CACHE_DIR",
        str(platformdirs.user_cache_path("wmaudit") / "jax"),
    )
    app.run(guarded, flags_parser=_parse)


def chosen_run(folder: str | None) -> Run:
    """The run that `--run` names, or else the newest."""
    if folder:
        return open_run(Path(folder).expanduser())
    path = newest_run()
    print(f"Using the newest run, {path}")
    return open_run(path)


def _parse(argv: list[str]) -> list[str]:
    try:
        return flags.FLAGS(argv)
    except (SystemExit, BrokenPipeError):
        # After --help, which absl counts as a failure.
        sys.exit(0)
    except flags.Error as error:
        sys.exit(f"{error}\n--help lists the flags.")
