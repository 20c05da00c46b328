"""Shows the stages of a long command in the terminal."""

import contextlib
from collections.abc import Callable, Iterator

from tqdm import tqdm


@contextlib.contextmanager
def progress_bar(stage: str, steps: int) -> Iterator[Callable[[], object]]:
    """A `wmaudit.audit.progress.Progress`. Silent unless stderr is a terminal."""
    with tqdm(desc=stage, total=steps, leave=False, disable=None) as bar:
        yield bar.update
