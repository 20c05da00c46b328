import base64
import contextlib
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from wmaudit.audit.folder import AUDIT, Scope, extent
from wmaudit.audit.span import PAPER
from wmaudit.core import files, results
from wmaudit.core.errors import UserError
from wmaudit.core.results import check_destination, choose_folder, replacing_results


def write(folder, text, figure):
    (folder / "figures").mkdir(parents=True)
    (folder / "figures" / figure).write_text(text := str(text))
    image = f';base64,{base64.b64encode(text.encode()).decode()}"'
    for name in ("audit.json", "scores.csv", "report.html"):
        (folder / name).write_text(f"{text} {AUDIT.signatures[name].decode()} {image}")


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file()
        and path.read_text().split()[0]
        for path in folder.rglob("*")
        if path.name != AUDIT.manifest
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


@pytest.mark.parametrize("renames", range(9))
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

    with pytest.raises(UserError, match=f"{name} would be lost"):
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


def audited(out, text="new", figure="roc.png"):
    with replacing_results(out, AUDIT) as new:
        write(new, text, figure)


@pytest.mark.parametrize("name", ["scores.csv", "figures/histograms.png"])
def test_a_file_that_was_changed_or_added_under_one_of_our_names_is_kept(
    tmp_path, name
):
    audited(tmp_path)
    (tmp_path / name).write_text("mine")

    with pytest.raises(UserError, match=f"{name} would be lost"):
        audited(tmp_path, "newer", "histograms.png")

    assert contents(tmp_path)[name] == "mine"


@pytest.mark.parametrize("moves", range(1, 11))
def test_a_folder_that_a_crash_left_half_full_is_still_ours(
    tmp_path, monkeypatch, moves
):
    audited(tmp_path, "old")
    with monkeypatch.context() as patch:
        move_all = results._move_all
        patch.setattr(results, "_move_all", lambda every: move_all(every[:moves]))
        audited(tmp_path, "crashed")

    audited(tmp_path)

    assert set(contents(tmp_path).values()) == {"new", False}


@pytest.mark.parametrize("name", ["../mine", "link", "folder/mine", "{root}/mine"])
def test_someone_elses_manifest_deletes_nothing_outside_its_folder(tmp_path, name):
    out = tmp_path / "audit"
    out.mkdir()
    (tmp_path / "mine").write_text("precious")
    (out / "link").symlink_to(tmp_path / "mine")
    (out / "folder").symlink_to(tmp_path)
    listed = {name.format(root=tmp_path): [files.digest(tmp_path / "mine")]}
    (out / AUDIT.manifest).write_text(json.dumps(listed))

    audited(out)

    assert (tmp_path / "mine").read_text() == "precious"


@pytest.mark.parametrize("closed", ["report.html", "figures"])
def test_evidence_is_as_closed_as_the_files_that_held_it(tmp_path, closed):
    write(tmp_path, "old", "filmstrips.png")
    (tmp_path / closed).chmod(0o700)

    with replacing_results(tmp_path, AUDIT) as new:
        (new / "evidence.html").write_text("frames")

    assert not (tmp_path / "evidence.html").stat().st_mode & 0o077
    assert not (tmp_path / "figures" / "filmstrips.png").exists()


@pytest.mark.parametrize(
    ("subject", "attacks", "references", "replaces"),
    [
        ("step 1", ["loss", "latent"], True, True),
        ("step 1", ["loss", "latent", "divergence"], True, True),
        ("step 2", ["loss"], False, True),
        ("step 1", ["loss", "divergence"], True, False),
        ("step 1", ["loss", "latent"], False, False),
    ],
)
def test_a_lesser_audit_never_displaces_a_fuller_one_of_the_same_checkpoint(
    tmp_path, subject, attacks, references, replaces
):
    out, beside = tmp_path / "audit", tmp_path / "beside"
    stored = {"attacks_run": ["loss", "latent"], "calibrations": {"reference": {}}}
    with replacing_results(out, AUDIT) as new:
        files.write_json(new / "audit.json", stored | {"subject": "step 1"})
    covered = extent(Scope(subject, attacks, references, PAPER))

    assert choose_folder([out, beside], AUDIT, covered) == (out if replaces else beside)
    if not replaces:  # Also if the fuller one has arrived only since that choice.
        with (
            pytest.raises(UserError, match="holds a fuller result"),
            replacing_results(out, AUDIT, extent=covered),
        ):
            pass


@pytest.mark.parametrize("copied", ["audit.json", "report.html"])
@pytest.mark.parametrize(
    "own", ["scores.csv", "figures/roc.png", "figures/matches.png"]
)
def test_a_copy_of_one_of_our_files_makes_no_other_file_ours(tmp_path, copied, own):
    write(tmp_path / "audit", "old", "roc.png")
    out = tmp_path / "paper"
    (out / "figures").mkdir(parents=True)
    (tmp_path / "audit" / copied).rename(out / copied)
    (out / own).write_text("mine")

    with contextlib.suppress(UserError):
        audited(out)

    assert contents(out)[own] == "mine"


def test_a_copy_is_private_if_its_source_links_to_a_private_folder():
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        root = Path(name)
        root.chmod(0o755)
        (root / "vault").mkdir(0o700)
        (root / "vault" / "0.npz").touch(0o644)
        (root / "split").mkdir(0o755)
        (root / "split" / "0.npz").symlink_to(root / "vault" / "0.npz")

        assert files.audience(root / "split", root) == 0o700
