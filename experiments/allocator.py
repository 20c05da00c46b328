"""Stops glibc from handing an update's scratch memory back after every update."""

import ctypes
import importlib.util
import platform

# From <malloc.h>: M_ARENA_MAX, M_MMAP_MAX and M_TRIM_THRESHOLD.
_ONE_HEAP_THAT_NEVER_SHRINKS = {-8: 1, -4: 0, -1: -1}


def keep_freed_memory() -> None:
    """Call it before JAX loads. On a CPU, page faults are a third of an update.

    With a GPU plugin it does nothing: there the threads that compile want their own heaps.
    """
    if platform.libc_ver()[0] == "glibc" and not importlib.util.find_spec(
        "jax_plugins"
    ):
        for parameter, value in _ONE_HEAP_THAT_NEVER_SHRINKS.items():
            ctypes.CDLL(None).mallopt(parameter, value)
