"""Turns an exception in someone's own code into a short error."""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path

from wmaudit.core.errors import UserError


@contextlib.contextmanager
def user_code(what: str) -> Iterator[None]:
    """Reports an exception in the user's code with the line of theirs behind it."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        lines = [
            f" at {frame.filename}:{frame.lineno}"
            for frame in traceback.extract_tb(error.__traceback__)
            if not Path(frame.filename).is_relative_to(Path(__file__).parents[1])
            and "importlib" not in frame.filename
            and "-packages" not in frame.filename
        ]
        cause = str(error).partition("\n")[0][:200]
        raise UserError(
            f"{what} raised {type(error).__name__}{''.join(lines[-1:])}: {cause}\n"
            "Put that right in your code, then run the same command again."
        ) from error
