"""Reads arrays out of a pickle without running anything that it names."""

import math
import pickle
import re
from pathlib import Path
from typing import Any

import numpy as np

from wmaudit.core import files
from wmaudit.core.errors import UserError


class _Type:
    """Stands in for `numpy.dtype`, whose own loader would accept objects."""

    def __init__(self, code: str, *flags: object) -> None:
        if not re.fullmatch(r"[biuf][1248]", code):
            raise _Refused(f"an array of {code!r}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands in for `numpy.ndarray`: bytes, a shape and a type of number."""

    def __init__(self, *placeholder: object) -> None:
        pass

    def __setstate__(self, state: tuple) -> None:
        _, shape, kind, fortran, data = state
        self.value = _from_bytes(data, kind, shape, "F" if fortran else "C")


class _Dropped:
    """Stands in for the named tuples that hold an optimiser's moments."""

    def __new__(cls, *fields: object) -> "_Dropped":
        return super().__new__(cls)


class _Refused(Exception):
    pass


def _from_bytes(data: bytes, kind: _Type, shape: Any = (), order: Any = "C") -> Any:
    return np.frombuffer(data, kind.dtype, math.prod(shape)).reshape(shape, order=order)


_STAND_INS = {
    r"numpy\.dtype": _Type,
    r"numpy\.ndarray|numpy\._?core\.multiarray\._reconstruct": _Array,
    r"numpy\._?core\.numeric\._frombuffer": _from_bytes,
    r"numpy\._?core\.multiarray\.scalar": lambda kind, data: _from_bytes(data, kind),
    r"optax\.[\w.]+State": _Dropped,
}


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        for pattern, stand_in in _STAND_INS.items():
            if re.fullmatch(pattern, f"{module}.{name}"):
                return stand_in
        raise _Refused(repr(f"{module}.{name}"[:80]))


def read_checkpoint(path: Path) -> tuple[int, dict[str, np.ndarray]]:
    """The steps played, and the agent's arrays by name."""
    with files.reading(path), path.open("rb") as file:
        try:
            stored = _Reader(file).load()
        except _Refused as what:
            raise UserError(
                f"{path} holds {what}, and loading that could run code.\n"
                "Only arrays of numbers are read. Save it again with nothing else."
            ) from None
        found = {
            name: leaf.value if isinstance(leaf, _Array) else leaf
            for name, leaf in stored["agent"].items()
        }
        arrays = {name: x for name, x in found.items() if isinstance(x, np.ndarray)}
        return int(stored["step"]), arrays
