"""The names that people give to episodes and arrays."""

import re
from collections.abc import Collection

from wmaudit.core.errors import UserError
from wmaudit.data.contents import listed


def natural(name: str) -> str:
    """Sorts part2 before part10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def find(wanted: str, keys: Collection[str], kind: str, source: object) -> str:
    """The key that is `wanted`, or ends in it, as `images.top` does in `top`."""
    if wanted in keys:
        return wanted
    found = [key for key in keys if key.endswith((f".{wanted}", f"/{wanted}"))]
    if not found:
        raise UserError(
            f"{source} has no {kind} `{wanted}`. It has {listed(keys, 16)}."
        )
    if len(found) > 1:
        raise UserError(
            f"`{wanted}` could be any of {listed(found)}. Give the whole name."
        )
    return found[0]
