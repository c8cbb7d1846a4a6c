import shutil

import pytest

from pgtutor import resources
from pgtutor.classroom import doctor, lab
from pgtutor.cli import main
from pgtutor.training.presets import PRESETS


def test_lab_keeps_edits_and_renews_the_rest(tmp_path, monkeypatch, capsys):
    course = shutil.copytree(resources.NOTEBOOKS, tmp_path / "course")
    monkeypatch.setattr(resources, "NOTEBOOKS", course)
    edited, untouched, deleted, *rest = lab.lay_out(tmp_path / "mine")
    assert len(rest) == 10
    edited.write_text("my work")
    deleted.unlink()
    for copy in (edited, untouched):
        (course / copy.name).write_text("a newer lesson")

    for _ in range(2):
        assert main(["lab", str(tmp_path / "mine"), "--no-open"]) == 0
        assert f"Kept your {edited}" in capsys.readouterr().err
        assert (edited.read_text(), untouched.read_text()) == ("my work", "a newer lesson")
    assert deleted.exists()

    (tmp_path / "mine" / lab.MANIFEST).write_text("[damaged")
    lab.lay_out(tmp_path / "mine")
    assert edited.read_text() == "my work"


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
