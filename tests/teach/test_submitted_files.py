"""Whose file is whose, which of them is graded, and what is said of the rest."""

import io
import os
import shutil
import zipfile

import jupytext
import pytest
from coursework import changed, hand_in, made, rows_of, text, word_coverage
from helpers import INPUTS

from pgtutor import UserError
from pgtutor_teach import grade
from pgtutor_teach.assignments.handout import outline_of
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading import uploads
from pgtutor_teach.grading.choice import choose
from pgtutor_teach.grading.names import by_student

WORKED, BLANK, OTHER = text(), text(worked=False), text(name="heads")
DRAFT = text(changed(word_coverage("return coverage")))


@pytest.mark.parametrize(
    ("files", "owned"),
    [
        (["Jo Ng_71_assignsubmission_file/a.ipynb", "Jo Ng_71_assignsubmission_file/b.ipynb"],
         {"Jo Ng_71": [1, 0]}),
        (["Jo Ng_71_assignsubmission_file_a.ipynb", "Jo Ng_72_assignsubmission_file_a.ipynb"],
         {"Jo Ng_71": [0], "Jo Ng_72": [1]}),
        (["ngjo_5_100_a.ipynb", "ngjo_5_99_a.ipynb", "ngjo_5_101_a.pdf"], {"ngjo_5": [2, 0, 1]}),
        (["one/ng_5_100_a.ipynb", "one/li_6_101_a.ipynb", "late/ng_LATE_5_102_a.ipynb"],
         {"ng_5": [2, 0], "li_6": [1]}),
        (["all/jo/a.ipynb", "all/jo/.ipynb_checkpoints/a.ipynb", "all/al.ipynb"],
         {"jo": [0], "al": [2]}),
        (["jo/a.ipynb", "jo/notes.txt"], {"jo": [1, 0]}),
        (["hw (1).ipynb", "hw (2).ipynb"], {"hw (1)": [0], "hw (2)": [1]}),
        (["jane/attention_2026_10_05.ipynb", "john/attention_2026_10_06.ipynb"],
         {"jane": [0], "john": [1]}),
        (["jane/hw_1_500_v1.ipynb", "john/hw_1_600_v1.ipynb"], {"jane": [0], "john": [1]}),
        (["hw_2026_10_05_jo.ipynb", "hw_2026_10_06_al.ipynb"],
         {"hw_2026_10_05_jo": [0], "hw_2026_10_06_al": [1]}),
        (["hw_1_2_jo.ipynb", "hw_1_2_al.ipynb"], {"hw_1_2_jo": [0], "hw_1_2_al": [1]}),
    ],
)  # fmt: skip
def test_whose_file_is_whose(tmp_path, files, owned):
    for minute, name in enumerate(files):
        hand_in(tmp_path / "in", {name: str(minute)})
        os.utime(tmp_path / "in" / name, (1e9 + 60 * minute,) * 2)
    for place in (tmp_path / "in", shutil.make_archive(tmp_path / "in", "zip", tmp_path / "in")):
        with uploads.uploads_in(tmp_path / place) as found:
            students = by_student(found).items()
            assert {name: [int(each.read()) for each in its] for name, its in students} == owned


def test_canvas_names_give_one_row_a_student_and_one_a_file(tmp_path):
    with zipfile.ZipFile(INPUTS / "submissions.zip") as archive:
        download = archive.extract("canvas_names.zip", tmp_path)
    grades = {each.record.student: each for each in grade("attention", download, tmp_path / "out")}
    assert set(grades) == {
        "anon_Ab3dE", "anon_Zx9Qp", "anon_12345", "doejane_130", "roejim_131", "leeann_132",
        "projectgroup1_133", "de_la_cruzana_134",
    }  # fmt: skip
    assert [name for name, each in grades.items() if "late" in each.record.note] == ["anon_Zx9Qp"]
    listed = [row["file"] for row in rows_of(tmp_path / "out" / "files.csv")]
    with zipfile.ZipFile(download) as archive:
        assert sorted(listed) == sorted(archive.namelist())


def zipped(**files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{name}.ipynb", content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("files", "wanted", "chosen", "said"),
    [
        ({"a.ipynb": WORKED, "b.ipynb": OTHER}, "", "a.ipynb", ""),
        ({"a.ipynb": WORKED, "b.ipynb": BLANK, "c.pdf": "%PDF"}, "", "a.ipynb", ""),
        ({"a.ipynb": WORKED, "b.ipynb": WORKED}, "", ".ipynb", ""),
        ({"a.ipynb": WORKED, "b.py": jupytext.writes(made(), "py:percent")}, "", "a.ipynb", ""),
        ({"a.py": jupytext.writes(made(), "py:percent"), "b.ipynb": BLANK}, "", "a.py", ""),
        ({"a.zip": zipped(x=WORKED, y=OTHER)}, "", "x.ipynb", ""),
        ({"a.ipynb": WORKED, "b.ipynb": DRAFT}, "", ".ipynb", "Several files fit"),
        ({"a.ipynb": WORKED, "b.ipynb": DRAFT}, "a.ipynb", "a.ipynb", ""),
        ({"a.ipynb": WORKED}, "c.ipynb", "a.ipynb", "no file called c.ipynb"),
        ({"a.zip": zipped(x=WORKED)[:99]}, "", "a.zip", "zip is cut short"),
        ({"a.html": "<!DOCTYPE html>"}, "", "a.html", "a web page"),
        ({"a.ipynb": "[1]"}, "", "a.ipynb", "neither a notebook nor"),
        ({"a.ipynb": "{}"}, "", "a.ipynb", "JSON, but not a notebook"),
        ({"a.ipynb": WORKED.encode("utf-16")}, "", "a.ipynb", ""),
    ],
)
def test_which_file_is_graded(tmp_path, files, wanted, chosen, said):
    with uploads.uploads_in(hand_in(tmp_path, files)) as found:
        choice = choose(found, outline_of(Assignment("coverage")), wanted)
    messages = " ".join([choice.document.problem, *choice.review]).strip()
    assert choice.document.file.endswith(chosen) and (said in messages if said else not messages)
    assert {name.split("/")[0] for name in choice.outcomes} == set(files)


def test_a_blank_beside_another_file_is_no_silent_zero(tmp_path):
    hand_in(tmp_path / "in", {"jo/work.ipynb": BLANK, "jo/report.pdf": "%PDF"})
    (jo,) = grade("coverage", tmp_path / "in", tmp_path / "out")
    assert jo.status == "review" and "may be in jo/report.pdf" in jo.feedback()


@pytest.mark.parametrize("limit", ["MAX_SUBMISSION_BYTES", "MAX_ZIP_ENTRIES", "MAX_ZIP_BYTES"])
def test_the_limits_on_submissions(monkeypatch, limit):
    monkeypatch.setattr(uploads, limit, 10)
    with (
        pytest.raises(UserError, match="over the limit"),
        uploads.uploads_in(INPUTS / "submissions.zip") as found,
    ):
        max(found, key=lambda upload: upload.file).read()
