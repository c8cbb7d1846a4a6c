import shutil

import nbformat
import pytest

from pgtutor import resources
from pgtutor.training.presets import PRESETS
from pgtutor_cli import doctor, lab, main


def test_the_learners_copy_gives_no_answer_away(tmp_path):
    for path in lab.lay_out(tmp_path):
        lesson = nbformat.read(path, as_version=4)
        nbformat.validate(lesson)
        cells = [cell for cell in lesson.cells if cell.cell_type == "code"]
        assert not any(cell.outputs or "\nassert " in cell.source for cell in cells)
        answers = [cell for cell in cells if " = yours_or(" in cell.source]
        assert all(cell.metadata.jupyter.source_hidden for cell in answers)
    assert (tmp_path / "glossary.md").read_bytes() == resources.GLOSSARY.read_bytes()


def test_answers_that_were_written_in_the_checkout_reach_the_copy(tmp_path, monkeypatch):
    course = shutil.copytree(resources.NOTEBOOKS, tmp_path / "course")
    monkeypatch.setattr(resources, "NOTEBOOKS", course)
    lesson = resources.lessons()[2]
    answered = lesson.read_bytes().replace(b"raise NotImplementedError", b"return 'mine'")
    lesson.write_bytes(answered)
    assert b"return 'mine'" in lab.lay_out(tmp_path / "mine")[2].read_bytes()
    assert lesson.read_bytes() == answered


def test_lab_names_what_is_in_its_way(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").write_text("")
    assert main(["lab", str(tmp_path / "file")]) == 2
    assert "Cannot write" in capsys.readouterr().err
    monkeypatch.setattr(lab, "find_spec", lambda name: None)
    assert main(["lab", str(tmp_path / "mine")]) == 2
    assert "pip install jupyterlab" in capsys.readouterr().err


@pytest.mark.parametrize("broken", [False, True])
def test_doctor(tmp_path, monkeypatch, capsys, broken):
    monkeypatch.setattr(doctor, "PRESETS", {"toy": PRESETS["toy"]})
    monkeypatch.setenv("PGTUTOR_CNNDM", str(tmp_path / "nowhere") if broken else "")
    assert main(["doctor"]) == 2 * broken
    said = capsys.readouterr().out
    assert "ok      Preset toy: about" in said and "coverage" in said
    assert ("PROBLEM CNN/DailyMail: PGTUTOR_CNNDM is set" in said) == broken
