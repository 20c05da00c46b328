"""A figure with its interval."""

import dataclasses

LEVEL = 0.05  # Of every test, and so every interval is 95%.

Interval = tuple[float, float] | None


@dataclasses.dataclass(frozen=True)
class Estimate:
    value: float | None  # None if it cannot be computed.
    interval: Interval = None
