"""How long work tells its caller where it is. The library itself prints nothing."""

import contextlib
from collections.abc import Callable, Iterator

# Given a stage's name and length, yields the function to call after each of its steps.
Reporter = Callable[[str, int], contextlib.AbstractContextManager[Callable[[], object]]]


@contextlib.contextmanager
def silent(stage: str, steps: int) -> Iterator[Callable[[], object]]:
    yield lambda: None
