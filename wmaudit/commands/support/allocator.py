"""Stops glibc from handing a compiled program's scratch memory back after every call."""

import ctypes
import importlib.util
import platform

# From <malloc.h>: M_ARENA_MAX, M_MMAP_MAX and M_TRIM_THRESHOLD.
_ONE_HEAP_THAT_NEVER_SHRINKS = {-8: 1, -4: 0, -1: -1}


def keep_freed_memory() -> None:
    """Call it before JAX loads. On a CPU, page faults take a third of the time.

    With a GPU plugin it does nothing: there the threads that compile want their own heaps.
    """
    has_gpu_plugin = importlib.util.find_spec("jax_plugins")
    if platform.libc_ver()[0] == "glibc" and not has_gpu_plugin:
        for parameter, value in _ONE_HEAP_THAT_NEVER_SHRINKS.items():
            ctypes.CDLL(None).mallopt(parameter, value)
