"""No command replaces a file that it did not write, or one that was edited since."""

import pytest

from pgtutor import UserError
from pgtutor.support.files import replacing, sole_use_of, write_output


def test_only_our_own_untouched_output_is_replaced(tmp_path):
    page = tmp_path / "page.html"
    page.touch()  # as mktemp leaves it
    write_output(page, "first")
    write_output(page, "second")
    assert page.read_text() == "second"

    page.write_text("second, with my note")
    (tmp_path / "copy.html").write_text("first")
    (tmp_path / "folder").mkdir()
    for name in ("page.html", "copy.html", "folder"):
        with pytest.raises(UserError, match=f"{name} exists"):
            write_output(tmp_path / name, "third")
    assert page.read_text() == "second, with my note"


def test_two_writers_of_one_file_do_not_disturb_each_other(tmp_path):
    path = tmp_path / "file"
    with replacing(path) as first, replacing(path) as second:
        first.write_text("first")
        second.write_text("second")
    assert path.read_text() == "first"
    assert list(tmp_path.iterdir()) == [path]


def test_what_a_killed_writer_left_is_cleared_away(tmp_path):
    killed = replacing(tmp_path / "checkpoint")
    partial = killed.__enter__()
    partial.write_text("half")
    with sole_use_of(tmp_path, "training"):
        assert not partial.exists()
