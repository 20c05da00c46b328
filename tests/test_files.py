import errno

import pytest

from wmaudit.core import files
from wmaudit.core.errors import UserError


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (MemoryError(), "Free some memory"),
        (PermissionError(errno.EACCES, "no"), "Fix the permissions"),
        (FileNotFoundError(errno.ENOENT, "no"), "missing or damaged.*Delete it"),
        (OSError("not a zip file"), "missing or damaged.*Delete it"),
    ],
)
def test_only_a_fault_of_the_file_is_called_damage(tmp_path, error, said):
    with (
        pytest.raises(UserError, match=f"(?s){said}") as caught,
        files.reading(tmp_path, "Delete it."),
    ):
        raise error

    assert ("Delete" in str(caught.value)) == ("damaged" in said)


@pytest.mark.parametrize("link", ["result.json", ".result.json.partial"])
def test_a_write_follows_no_link_out_of_its_folder(tmp_path, link):
    elsewhere, folder = tmp_path / "mine", tmp_path / "theirs"
    elsewhere.write_text("precious")
    folder.mkdir()
    (folder / link).symlink_to(elsewhere)

    files.write_json(folder / "result.json", 1)

    assert elsewhere.read_text() == "precious"
    assert (folder / "result.json").read_text() == "1\n"


def test_a_file_is_no_more_readable_than_the_one_it_replaces(tmp_path):
    path = tmp_path / "result.json"
    path.touch(0o600)

    files.write_json(path, 1)

    assert path.stat().st_mode & 0o777 == 0o600
