import sys

import pytest

from wmaudit.audit.models.factory import load_factory
from wmaudit.core.errors import UserError


@pytest.fixture
def code(tmp_path, monkeypatch):
    sources = {
        "their_model.py": "def make(): return 7\ndef fail(): return {}[1]\nsize = 3",
        "their_broken.py": "import their_absent_library",
        "lab/their_sibling.py": "SIZE = 8",
        "lab/model.py": "from their_sibling import SIZE\ndef make(): return SIZE",
    }
    (tmp_path / "lab").mkdir()
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in [name for name in sys.modules if name.startswith("their_")]:
        del sys.modules[name]


def test_a_factory_is_found_by_name_or_by_path(code):
    assert load_factory("their_model:make")() == 7
    assert load_factory("lab/model.py:make")() == 8


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("their_model", "not MODULE:FACTORY"),
        ("their_model:make()", "not MODULE:FACTORY"),
        ("their_absent.model:make", "no module their_absent.model"),
        ("absent.py:make", "no file absent.py"),
        ("their_model:build", "no function or class build"),
        ("their_model:size", "no function or class size"),
        ("their_model:fail", r"fail\(\) raised KeyError at .*their_model.py:2"),
        ("their_broken:make", "their_broken.py:1: No module named 'their_absent_lib"),
    ],
)
def test_a_bad_factory_is_explained(code, spec, message):
    with pytest.raises(UserError, match=message):
        load_factory(spec)()
