import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from wmaudit import files
from wmaudit.audit.folder import AUDIT
from wmaudit.errors import UserError
from wmaudit.results import check_destination, replacing_results


def write(folder, text, figure):
    (folder / "figures").mkdir(parents=True)
    for name in ("audit.json", "scores.csv", "report.html", f"figures/{figure}"):
        (folder / name).write_text(f"{text} {AUDIT.markers['audit.json'].decode()}")


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file()
        and path.read_text().split()[0]
        for path in folder.rglob("*")
    }


def test_a_new_audit_replaces_the_old_one_and_nothing_else(tmp_path):
    write(tmp_path, "old", "matches.png")
    (tmp_path / "figures" / "mine.png").write_text("mine")

    with replacing_results(tmp_path, AUDIT) as new:
        write(new, "new", "roc.png")

    assert contents(tmp_path) == {
        **dict.fromkeys(["audit.json", "scores.csv", "report.html"], "new"),
        **{"figures": False, "figures/roc.png": "new", "figures/mine.png": "mine"},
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
    with pytest.raises(KeyboardInterrupt), replacing_results(tmp_path, AUDIT) as new:
        write(new, "new", "roc.png")

    assert contents(tmp_path) == before


def test_a_full_disk_is_named_and_leaves_the_old_audit_whole(tmp_path):
    write(tmp_path, "old", "roc.png")
    before = contents(tmp_path)

    with (
        pytest.raises(UserError, match="No space"),
        replacing_results(tmp_path, AUDIT) as new,
    ):
        write(new, "new", "roc.png")
        raise OSError(28, "No space left on device")

    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["audit.json", "scores.csv", "figures/roc.png"])
def test_a_strangers_file_of_one_of_our_names_is_refused_untouched(tmp_path, name):
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")

    with pytest.raises(UserError, match=f"{name} that is not an audit's"):
        check_destination(tmp_path, AUDIT)

    assert contents(tmp_path) == {"figures": False, name: "mine"}


def test_destinations_that_cannot_take_results_are_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "figures").symlink_to(tmp_path)

    check_destination(tmp_path / "new" / "folder", AUDIT)
    with pytest.raises(UserError, match="Cannot write"):
        check_destination(tmp_path / "file" / "audit", AUDIT)
    with pytest.raises(UserError, match="figures is a link"):
        check_destination(tmp_path, AUDIT)


def test_two_commands_into_one_folder_leave_one_whole_result(tmp_path):
    def run(number):
        with replacing_results(tmp_path, AUDIT) as new:
            write(new, number, "roc.png")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(8)))

    assert len(set(contents(tmp_path).values()) - {False}) == 1


def test_a_result_is_no_more_readable_than_its_source_or_what_it_replaces(tmp_path):
    write(tmp_path, "old", "roc.png")
    (tmp_path / "report.html").chmod(0o600)

    (tmp_path / "data").mkdir(0o750)

    with replacing_results(tmp_path, AUDIT, [tmp_path / "data"]) as new:
        write(new, "new", "roc.png")

    modes = {p.name: p.stat().st_mode & 0o777 for p in tmp_path.rglob("[!.]*.*")}
    assert modes["report.html"] == 0o600
    assert not any(mode & 0o007 for mode in modes.values())


@pytest.mark.parametrize("closed", ["", ".", "data", "data/day", "data/day/0.npz"])
@pytest.mark.parametrize(("mode", "allowed"), [(0o700, 0o700), (0o750, 0o770)])
def test_a_copy_is_private_if_any_part_of_its_source_is(closed, mode, allowed):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # Others can enter that.
        root = Path(name)
        (root / "data" / "day").mkdir(parents=True)
        (root / "data" / "day" / "0.npz").touch()
        for path in (root, *root.rglob("*")):
            path.chmod(mode if closed and path == root / closed else 0o755)

        assert files.audience(root / "data", root) == (allowed if closed else 0o777)
