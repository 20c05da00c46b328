"""Finds the function that `--model=MODULE:FACTORY` names."""

import importlib
import importlib.util
import operator
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from wmaudit.audit.models.user_code import user_code
from wmaudit.core.errors import UserError


def load_factory(spec: str) -> Callable[[], Any]:
    """Finds `FACTORY` in `MODULE:FACTORY`. This imports the module, and so runs it.

    MODULE is a `.py` file, or a name on Python's path or in the working directory.
    """
    source, _, name = spec.rpartition(":")
    if not source or not all(part.isidentifier() for part in name.split(".")):
        raise UserError(
            f"{spec!r} is not MODULE:FACTORY. Name a module and the function in it "
            "that returns the model, as in my_model:make or code/my_model.py:make."
        )
    module = _import(source)
    try:
        factory = operator.attrgetter(name)(module)
    except AttributeError:
        factory = None
    if not callable(factory):
        raise UserError(
            f"{source} has no function or class {name}. "
            "Name one that takes no arguments and returns the model."
        )

    def make() -> Any:
        with user_code(f"{name}()"):
            return factory()

    return make


def _import(source: str) -> ModuleType:
    path = Path(source).expanduser()
    is_file = path.suffix == ".py"
    folder = str(path.resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)  # As for a script, so that it finds its siblings.
    if is_file:
        spec = importlib.util.spec_from_file_location(f"_audited_{path.stem}", path)
        if not (path.is_file() and spec and spec.loader):
            raise UserError(f"There is no file {source}. Check the path to the model.")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        with user_code(f"Importing {source}"):
            spec.loader.exec_module(module)
        return module
    with user_code(f"Importing {source}"):
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            if not f"{source}.".startswith(f"{error.name}."):
                raise
            raise UserError(
                f"There is no module {source} on Python's path or in the working "
                "directory. Install it, or give the path of its .py file."
            ) from error
