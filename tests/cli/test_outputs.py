"""No command replaces a file that it did not write, or one that was edited since."""

import shutil

import pytest

import pgtutor
import start
from pgtutor import UserError, resources
from pgtutor.support.files import replacing, sole_use_of, write_output
from pgtutor_cli import main
from pgtutor_study import run_study, write_report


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


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("slides", "index.html"),
        ("slides 0", "00_tour.html"),
        ("evaluate --data newswire --model lead3 --sample 2", "articles.jsonl"),
        ("evaluate --data newswire --model lead3 --sample 2", "evaluation.json"),
        ("train --steps 1", "vocabulary.json"),
        ("train --steps 1", "rows.safetensors"),
        ("train --steps 1", "base/metrics.jsonl"),
        ("assign project", "project.md"),
    ],
)
def test_a_users_file_stops_the_command(command, name, tmp_path, capsys):
    mine = tmp_path / name
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    assert main([*command.split(), "--out", str(tmp_path)]) == 2
    assert str(mine) in capsys.readouterr().err and mine.read_text() == "mine"
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [mine]


def test_an_evaluation_can_be_repeated_until_it_is_edited(tmp_path):
    for sample in (2, 3):
        pgtutor.evaluate("newswire", "lead3", sample=sample, out=tmp_path)
    rows = tmp_path / "articles.jsonl"
    assert len(rows.read_bytes().splitlines()) == 3
    rows.write_bytes(rows.read_bytes() + b'{"note": "mine"}\n')
    with pytest.raises(UserError, match="articles.jsonl exists"):
        pgtutor.evaluate("newswire", "lead3", sample=2, out=tmp_path)


def test_a_study_leaves_a_users_files_alone(tmp_path):
    (tmp_path / "bases" / "mine").mkdir(parents=True)
    with pytest.raises(UserError, match="'bases' that belongs to no study"):
        run_study(tmp_path, vert=False)
    shutil.copy(resources.RESULTS / "study" / "study.json", tmp_path)
    write_report(tmp_path).write_text("my conclusions")
    assert write_report(tmp_path) == write_report(tmp_path) == tmp_path / "report-2.md"
    assert (tmp_path / "report.md").read_text() == "my conclusions"


def test_start_never_empties_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(start, "VENV", tmp_path)
    monkeypatch.setattr(start, "PYTHON", tmp_path / "bin" / "python")
    monkeypatch.setattr(start, "refuse_long_path", lambda: None)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SystemExit, match="Move or delete it"):
        start.set_up()
    assert (tmp_path / "notes.txt").read_text() == "mine"
