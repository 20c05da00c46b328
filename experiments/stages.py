"""Shows the stages of an audit in the terminal."""

import contextlib
from collections.abc import Callable, Iterator

from experiments.progress import progress_bar


@contextlib.contextmanager
def stage_bar(stage: str, steps: int) -> Iterator[Callable[[], object]]:
    """A `wmaudit.audit.progress.Progress`."""
    with progress_bar(desc=stage, total=steps, leave=False) as bar:
        yield bar.update
