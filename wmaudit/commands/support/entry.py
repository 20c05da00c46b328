"""What every command shares: flags, one-line errors and JAX's set-up."""

import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from logging import WARNING, getLogger
from pathlib import Path

from absl import app, flags, logging

from wmaudit.commands.support.allocator import keep_freed_memory
from wmaudit.commands.support.compile_cache import keep_compiled_programs
from wmaudit.commands.support.help import help_text
from wmaudit.core.errors import UserError
from wmaudit.runs.folder import Run, inside, newest_run, open_run


def run(
    main: Callable[[], None],
    arguments: Sequence[str] = (),
    doc: str = "",
    usual: Sequence[str] = (),
) -> None:
    """Parses the flags and calls `main`. A mistake ends it without a traceback.

    --help gives `doc`, and then the flags with the `usual` ones first.
    """
    if {"--help", "-h", "--helpshort", "--helpfull"} & set(arguments):
        with contextlib.suppress(BrokenPipeError):
            print(help_text(doc, usual), flush=True)
        # A plain exit would flush again into a pipe that `head` has closed.
        os._exit(0)

    def guarded(argv: list[str]) -> None:
        if len(argv) > 1:
            sys.exit(f"Unexpected argument {argv[1]!r}. Write flags as --name=value.")
        # Orbax logs a traceback beside every error that it raises, and its abandoned
        # reads and writes each print another.
        logging.set_verbosity(logging.FATAL)
        sys.unraisablehook = lambda _: None
        for name in ("jax", "jax_plugins"):  # These say why a GPU was lost.
            getLogger(name).setLevel(WARNING)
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
    keep_compiled_programs()
    app.run(guarded, ["wmaudit", *arguments], flags_parser=_parse)


def define_env_flag() -> flags.FlagHolder:
    return flags.DEFINE_string(
        "env",
        None,
        "The run's MODULE:ID, if it has one. Playing it runs that module, so name it here.",
    )


def chosen_run(folder: str | None, env: str | None = None) -> Run:
    """The run that `--run` names, or else the newest. Imports the module of `env`."""
    path = Path(folder).expanduser() if folder else newest_run()
    if not folder:
        print(f"Using the newest run, {path}")
    run = open_run(path)
    if env:
        if env != run.config.env:
            raise UserError(
                f"{path} was trained on {run.config.game!r}, not {env!r}. "
                "Give --env as it was for training, or leave it out."
            )

        from wmaudit.envs.environment import import_module_of

        import_module_of(env)
    return run


def output_folders(out: str | None, run: Run, names: Sequence[str]) -> list[Path]:
    """The one that `--out` names, or else these in the run, in order of preference."""
    return [Path(out).expanduser()] if out else [inside(run.path, n) for n in names]


def _parse(argv: list[str]) -> list[str]:
    try:
        return flags.FLAGS(argv)
    except flags.Error as error:
        sys.exit(f"{error}\n--help lists the flags.")
