"""Wording that the pages, the figures and the terminal share."""


def printable(text: str) -> str:
    """Spells out the control characters and stray bytes that a file name may hold."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
