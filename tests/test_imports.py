"""Imports point one way."""

import ast
import graphlib
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "wmaudit"
# A part may import those on the lines above its own.
LAYERS = [
    {"core"},
    {"data", "stats", "nets"},
    {"envs"},
    {"runs"},
    {"audit", "training"},
    {"agents", "dreams", "convert", "sweeps"},
    {"report"},
    {"api"},
    {"benchmark"},
    {"commands"},
    {"cli"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("part", sorted(path.stem for path in PACKAGE.glob("[a-z]*")))
def test_a_part_imports_only_those_below_it(part):
    for file in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for name in imports(file):
            top, _, rest = name.partition(".")
            assert top not in ("experiments", "launch"), (file, name)
            assert top != "absl" or part == "commands", (file, name)
            other = rest.partition(".")[0]
            if top == "wmaudit":
                assert other == part or LEVEL[other] < LEVEL[part], (file, name)
                # Only the registry knows the agents, and it loads them by name.
                assert other != "agents" or part == "agents", (file, name)


def test_no_module_imports_itself_by_way_of_others():
    root = PACKAGE.parent
    files = {
        ".".join(file.relative_to(root).with_suffix("").parts): file
        for top in ("wmaudit", "experiments", "launch")
        for file in (root / top).rglob("*.py")
    }
    graph = {
        module: files.keys()
        & {each for name in imports(file) for each in (name, name.rpartition(".")[0])}
        for module, file in files.items()
    }

    assert "wmaudit.training.loop" in graph["wmaudit.training.train"]
    graphlib.TopologicalSorter(graph).prepare()  # Names a cycle, if there is one.
