"""Counts the kernels that one call of a program launches, from XLA's text of it."""

import functools
import re

# These only name, pack or view values.
_FREE = {
    *("parameter", "constant", "tuple", "get-tuple-element", "bitcast"),
    *("opt-barrier", "after-all", "partition-id", "replica-id"),
}
_COMPUTATION = re.compile(r"^(ENTRY )?%(\S+) [^\n]*\{\n(.*?)^\}", re.M | re.S)
_OPCODE = re.compile(r"[\]})] ([a-z][a-z-]*)\(")
_CALLED = re.compile(r"(?:body|to_apply|calls|(?:true|false)_computation)=%([\w.-]+)")


def count_kernels(text: str) -> int:
    """A loop's body counts for each turn, or once if XLA does not know how many it has.

    Of a conditional's branches the longest counts.
    """
    found = _COMPUTATION.findall(text)
    bodies = {name: body.splitlines() for _, name, body in found}

    @functools.cache
    def of_computation(name: str) -> int:
        return sum(map(of_instruction, bodies[name]))

    def of_instruction(line: str) -> int:
        if not (match := _OPCODE.search(line)) or (opcode := match[1]) in _FREE:
            return 0
        if opcode not in ("while", "call", "conditional"):
            return int(not opcode.endswith("-done"))
        branches = re.search(r"branch_computations=\{(.*?)\}", line)
        names = (
            re.findall(r"%([\w.-]+)", branches[1])
            if branches
            else _CALLED.findall(line)
        )
        turns = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
        return max(map(of_computation, names)) * (int(turns[1]) if turns else 1)

    return next(of_computation(name) for entry, name, _ in found if entry)
