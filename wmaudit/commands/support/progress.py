"""Shows the stages of a long command in the terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from tqdm import tqdm

_LOG_SECONDS = 30


def bar(**options: Any) -> tqdm:
    """In a log file it prints seldom."""
    interval = 0.2 if sys.stderr.isatty() else _LOG_SECONDS
    return tqdm(
        mininterval=interval,
        maxinterval=interval,
        miniters=1,
        dynamic_ncols=True,
        **options,
    )


@contextlib.contextmanager
def progress_bar(stage: str, steps: int) -> Iterator[Callable[[], object]]:
    """A `wmaudit.core.progress.Progress`. A log file gets only the long stages."""
    delay = 0 if sys.stderr.isatty() else _LOG_SECONDS
    with bar(desc=stage, total=steps, leave=False, delay=delay) as shown:
        yield shown.update
