from pathlib import Path

import pytest

from wmaudit.audit.folder import check_destination, replacing_results
from wmaudit.errors import UserError


def write(folder, text, figure):
    (folder / "figures").mkdir(parents=True)
    for name in ("audit.json", "scores.csv", "report.html", f"figures/{figure}"):
        (folder / name).write_text(text)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


def test_a_new_audit_replaces_the_old_one_and_nothing_else(tmp_path):
    write(tmp_path, "old", "stale.png")
    (tmp_path / "notes.txt").write_text("mine")

    with replacing_results(tmp_path) as new:
        write(new, "new", "roc.png")

    assert contents(tmp_path) == {
        **dict.fromkeys(["audit.json", "scores.csv", "report.html"], "new"),
        **{"figures": False, "figures/roc.png": "new", "notes.txt": "mine"},
    }


@pytest.mark.parametrize("renames", range(8))
@pytest.mark.parametrize("done", [False, True])
def test_an_interrupt_at_any_move_leaves_the_old_audit_whole(
    tmp_path, monkeypatch, renames, done
):
    write(tmp_path, "old", "roc.png")
    before, rename, calls = contents(tmp_path), Path.rename, iter(range(99))

    def interrupted(source, target):
        stop = next(calls) == renames
        if done or not stop:
            rename(source, target)
        if stop:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), replacing_results(tmp_path) as new:
        write(new, "new", "roc.png")

    assert contents(tmp_path) == before


def test_a_full_disk_is_named_and_leaves_the_old_audit_whole(tmp_path):
    write(tmp_path, "old", "roc.png")
    before = contents(tmp_path)

    with pytest.raises(UserError, match="No space"), replacing_results(tmp_path) as new:
        write(new, "new", "roc.png")
        raise OSError(28, "No space left on device")

    assert contents(tmp_path) == before


def test_destinations_that_cannot_take_an_audit_are_refused_untouched(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "file").write_text("mine")

    check_destination(tmp_path / "new" / "folder")
    with pytest.raises(UserError, match="figures that is not an audit's"):
        check_destination(tmp_path)
    with pytest.raises(UserError, match="Cannot write"):
        check_destination(tmp_path / "file" / "audit")

    assert contents(tmp_path) == {"figures": False, "file": "mine"}
