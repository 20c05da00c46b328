"""A table that does not know where it will be shown."""

import dataclasses
from collections.abc import Sequence

from wmaudit.core.text import printable


@dataclasses.dataclass(frozen=True)
class Number:
    """Stays a number in CSV, with its interval and its note in columns of their own."""

    value: float | None
    spec: str  # As for `format`.
    interval: tuple[float, float] | None = None
    note: str = ""

    @property
    def main(self) -> str:
        if self.value is None:
            return "" if self.note else "n/a"
        return format(self.value, self.spec)

    @property
    def aside(self) -> str:
        span = " to ".join(format(end, self.spec) for end in self.interval or ())
        parts = "; ".join(filter(None, [span, self.note]))
        return f"({parts})" if parts else ""

    def __str__(self) -> str:
        return f"{self.main} {self.aside}".strip()


Cell = str | Number


@dataclasses.dataclass(frozen=True, kw_only=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so are set flush right."""
        return [
            any(isinstance(row[column], Number) for row in self.rows)
            for column in range(len(self.header))
        ]

    def without(self, *titles: str) -> "Table":
        kept = [i for i, title in enumerate(self.header) if title not in titles]
        return Table(
            header=[self.header[i] for i in kept],
            rows=[[row[i] for i in kept] for row in self.rows],
            caption=self.caption,
        )

    def texts(self) -> list[list[str]]:
        """The header, then each row."""
        return [[printable(str(c)) for c in row] for row in [self.header, *self.rows]]


def p_value(value: float | None) -> Number:
    return Number(value, ".1e" if value is not None and value < 9e-5 else ".4f")
