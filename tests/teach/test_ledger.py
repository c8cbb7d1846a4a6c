"""The bookkeeping of a grading: versions, groups, a person's decisions and the LMS's marks.

A stand-in marks the code, since a kernel adds nothing here.
"""

import contextlib
import csv
import json
import random
import shutil
import threading
import time
import zipfile
from html import escape

import pytest
from coursework import enter_overrides, feedback, grades_in, hand_in, rows_of
from helpers import INPUTS
from lms import Canvas, Moodle, as_csv

from pgtutor import UserError
from pgtutor_cli import main
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading import run
from pgtutor_teach.grading.code import Mark
from pgtutor_teach.grading.grader import Grader, Result
from pgtutor_teach.grading.ledger import Ledger
from pgtutor_teach.grading.sandbox import Limits
from pgtutor_teach.grading.written import written_answers

BUG = "padding is summed"
ANN, JIM, ZOE = "leeann_11", "roejim_12", "müllerzoë_13"


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gradebooks")
    shutil.unpack_archive(INPUTS / "gradebooks.zip", folder)
    return folder


@pytest.fixture(scope="module")
def week1(inputs):
    assignment = Assignment(inputs / "week1.py", 7)
    return assignment, Grader(assignment, Limits(), confined=False).outline


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def grade(inputs, week1, out, monkeypatch):
    """Grade a download, given by its path or as an input. Ctrl-C comes after `stop_after`."""
    left = []

    class StandIn:
        def __init__(self, assignment, limits, confined):
            self.assignment, self.outline = week1
            self.limits, self.cancelled = limits, threading.Event()

        def grade(self, cells):
            left[0] -= 1
            if left[0] < 0:
                raise KeyboardInterrupt
            code = "\n".join(cell.source for cell in cells)
            fixed = "(values * real).sum() / real.sum()" in code
            marks = {
                "peak": Mark(3, "Right.") if "amax" in code else Mark(0, "Not attempted."),
                "real_mean": Mark(2, "Right.") if fixed else Mark(0, f"The bug: {BUG}."),
            }
            answers = written_answers(cells, self.outline)
            return Result(marks, {name: answer.text for name, answer in answers.items()})

    monkeypatch.setattr(run, "Grader", StandIn)
    monkeypatch.setattr(run, "Assignment", lambda *_: week1[0])
    monkeypatch.setattr("os.fsync", lambda _: None)

    def grade(download, gradebook=None, stop_after=999, out=out, **options):
        left[:] = [stop_after]
        gradebook = gradebook and inputs / gradebook
        grades = run.grade("", inputs / download, out, jobs=1, gradebook=gradebook, **options)
        return {each.record.student: (each.total, each.status) for each in grades}

    return grade


def notebook(answer="Equal weights.", right=True):
    code = "def peak(attention):\n    return " + ("attention.amax(dim=-1)" if right else "0")
    cells = [("code", code), ("markdown", f"**Answer: even**\n\n{answer}")]
    return json.dumps({"cells": [{"cell_type": kind, "source": text} for kind, text in cells]})


def edit(path, student=None, **cells):
    rows = [row | cells if student in (None, row["student"]) else row for row in rows_of(path)]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def marked(grade, out, *given, **options):
    grade(*given, **options)
    edit(out / "marks.csv", mark="2")
    return grade(*given, **options)


def exported(out):
    """The marks that gradebook.csv sets, by the student's number."""
    rows = rows_of(out / "gradebook.csv")
    if "ID" in rows[0]:
        return {row["ID"]: list(row.values())[-1] for row in rows if row["ID"]}
    return {row["Identifier"].split()[1]: row["Grade"] for row in rows if row["Grade"]}


def marks_in(out):
    return [row | {"note": ""} for row in rows_of(out / "grades.csv")]


def left_out(out):
    return {row["student"]: row["why"] for row in rows_of(out / "left-out.csv")}


def sent(out):
    with zipfile.ZipFile(out / "feedback.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def variant(inputs, tmp_path, name, old, new):
    text = (inputs / name).read_text(encoding="utf-8")
    assert old in text
    return hand_in(tmp_path, {"variant.csv": text.replace(old, new)}) / "variant.csv"


def test_a_moodle_groups_members_get_the_mark_and_the_feedback(inputs, out):
    line = ["grade", "attention", str(inputs / "moodle_groups" / "submissions"), "--seed", "7"]
    line += ["--gradebook", str(inputs / "moodle_groups" / "worksheet.csv"), "--out", str(out)]
    assert main(line) == 0
    assert {row["student"] for row in rows_of(out / "marks.csv")} == {"Team Otter_12"}
    edit(out / "marks.csv", mark="2")
    assert main(line) == 0
    assert exported(out) == {"10": "37.00", "11": "37.00"}
    assert [name.split("_")[1] for name in sent(out)] == ["10", "11"]
    assert left_out(out) == {"Cy Solberg_12": "Handed nothing in."}


@pytest.mark.parametrize(
    ("folder", "group", "members"),
    [
        ("A B_3", "A_B", {"1", "2"}),
        ("A B_1", "A/B", {"1", "2"}),
        ("Default group", "Default group", {"1", "2"}),
        ("Otter-Bo_2", "Otter", {"2"}),
        ("Renamed_3", "Otter", set()),
    ],
)
def test_a_groups_number_is_never_taken_for_a_participants(
    grade, out, tmp_path, folder, group, members
):
    names = {1: ("Al", group), 2: ("Bo", group), 3: ("Cy", "Heron"), 4: ("Di", "Lynx")}
    rows = [[f"Participant {n}", *names[n], "", "7"] for n in names]
    header = ["Identifier", "Full name", "Group", "Grade", "Maximum grade"]
    files = {f"in/{name}_assignsubmission_file/a.ipynb": notebook() for name in (folder, "Lynx_2")}
    hand_in(tmp_path, files | {"sheet.csv": as_csv([header, *rows])})
    marked(grade, out, tmp_path / "in")
    assert not sent(out)  # Without the worksheet, nothing says whose number it is.
    grade(tmp_path / "in", tmp_path / "sheet.csv")
    assert set(exported(out)) == {name.split("_")[1] for name in sent(out)} == members | {"4"}


def test_a_worksheet_in_another_language_has_groups_too(grade, out, tmp_path):
    rows = ["ID,Name,Gruppe,Bewertung,Bestwertung", "Teilnehmer/in1,Al,Otter,,7"]
    rows.append("Teilnehmer/in2,Bo,Reiher,,7")
    names = ("Otter_2", "Luchs_1")
    files = {f"in/{name}_assignsubmission_file/a.ipynb": notebook() for name in names}
    hand_in(tmp_path, files | {"sheet.csv": "\n".join(rows)})
    marked(grade, out, tmp_path / "in", tmp_path / "sheet.csv", column="Bewertung")
    assert [row["Bewertung"] for row in rows_of(out / "gradebook.csv")] == ["5.00", ""]


def test_a_canvas_groups_members_are_named_once(grade, inputs, out, tmp_path, warnings):
    export = variant(inputs, tmp_path, "ex.csv", "5.00", "")
    marked(grade, out, "c_new.zip", export)
    assert "If that file is a group's" in warnings()
    enter_overrides(out, ("team1_12", "members", f"12; {ZOE}", "A group."))
    assert grade("c_new.zip") == dict.fromkeys([ANN, JIM, ZOE], (7, "graded"))
    assert exported(out) == dict.fromkeys(["11", "12", "13"], "7.00") and not left_out(out)
    assert "7 of 7" in feedback(out, ZOE) and "team1_12_9002_feedback.ipynb" in sent(out)

    later = hand_in(tmp_path / "later", {"team1_13_9010_w.ipynb": notebook("New.")})
    assert grade(later)[JIM] == grade("c_new.zip")[ZOE] == (5, "review")
    edit(out / "marks.csv", mark="1")
    edit(out / "grades.csv", ZOE, total="1")
    assert grade(later) == {ANN: (6, "graded"), JIM: (4, "graded"), ZOE: (1, "graded")}
    assert len(sent(out)) == 1  # Canvas would show one member's feedback to the other.
    enter_overrides(out, ("team1_12", "members", "Zoe", "A group."))
    with pytest.raises(UserError, match="'Zoe' is not in the gradebook"):
        grade(later)


def test_a_canvas_group_gets_no_comment_that_contradicts_a_members_kept_mark(grade, out, warnings):
    marked(grade, out, "c_new.zip", "ex.csv")  # Canvas has 5.00 for Jim.
    enter_overrides(out, ("team1_12", "members", f"12; {ZOE}", "A group."))
    grade("c_new.zip")
    assert not any(name.startswith("team1") for name in sent(out))
    assert f"no feedback for {ZOE}, since the marks in their group differ" in warnings()


def test_an_attempt_that_moodle_reopens_holds_answers_back_again(grade, inputs, out, tmp_path):
    marked(grade, out, "m1.zip", "ws1.csv", late_penalty=10)
    enter_overrides(out, ("Ann Lee_11", "closed", "", "Handed in."))
    grade("m1.zip")
    assert "will follow" not in feedback(out, "Ann_Lee_11")
    reopened = variant(inputs, tmp_path, "ws1.csv", "Submitted for grading -  - ", "Reopened")
    assert grade("m1.zip", reopened)["Ann Lee_11"][1] == "graded"
    assert "will follow" in feedback(out, "Ann_Lee_11")
    enter_overrides(out, ("Ann Lee_11", "closed", "", "She will not try again."))
    grade("m1.zip")
    assert "will follow" not in feedback(out, "Ann_Lee_11")


def test_an_earlier_canvas_download_never_wins(grade, out):
    assert marked(grade, out, "c_new.zip", "ex.csv")[ANN] == (7, "graded")
    for download in ("c_old.zip", "c_new.zip"):
        assert grade(download)[ANN] == (7, "graded") and exported(out)["11"] == "7.00"


@pytest.mark.parametrize("stale", [None, "ws1.csv"])
def test_an_old_worksheet_says_nothing_about_new_work(grade, out, stale):
    marked(grade, out, "m1.zip", "ws1.csv", late_penalty=10)
    assert grade("m2.zip", stale)["Ann Lee_11"][1] == "review" and not exported(out)
    assert grade("m2.zip", "ws2.csv") == grade("m1.zip") == {"Ann Lee_11": (3.5, "graded")}


def test_a_worksheet_that_is_newer_than_the_download_is_noticed(grade, inputs, out, tmp_path):
    given = inputs / "moodle_groups" / "worksheet.csv"
    place = hand_in(tmp_path / "in", {"Team Otter_12_assignsubmission_file/a.ipynb": notebook()})
    assert marked(grade, out, place, given)["Ada Quill_10"] == (5, "graded")
    grade(place, variant(inputs, tmp_path, given, "Monday, 5", "Tuesday, 6"))
    assert "later submission" in grades_in(out)["Ada Quill_10"]["note"] and not exported(out)


@pytest.mark.parametrize(("first", "second"), [("m1.zip", "m2.zip"), ("m2.zip", "m1.zip")])
def test_a_person_chooses_where_nothing_tells_the_order(grade, out, first, second):
    marked(grade, out, first)
    assert grade(second)["Ann Lee_11"][1] == "review"
    assert "m1.zip or m2.zip" in grades_in(out)["Ann Lee_11"]["note"]
    grade("m2.zip", student="Ann Lee_11")
    assert grade("m1.zip") == {"Ann Lee_11": (7, "graded")}


@pytest.mark.parametrize("title", ["Week 1 reading quiz", "Week 1: quiz", "Week 1.2", "Week 10"])
def test_only_an_unmistakable_column_is_filled(grade, inputs, out, tmp_path, title):
    export = variant(inputs, tmp_path, "ex2.csv", "Week 1 reading quiz", title)
    with pytest.raises(UserError, match="Choose one with --column"):
        grade("c_new.zip", export)
    marked(grade, out, "c_new.zip", export, column="Homework")
    assert exported(out) == {"11": "7.00", "12": "7.00"}
    assert title not in (out / "gradebook.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(("what", "value", "mark"), [("overwrite", "", 7), ("total", "3.5", 3.5)])
def test_a_mark_from_the_lms_is_kept_until_the_instructor_chooses(
    grade, inputs, out, tmp_path, what, value, mark
):
    marked(grade, out, "c_new.zip", "ex3.csv")
    assert exported(out) == {"12": "7.00"} and "3.50" in left_out(out)[ANN]
    grade("c_new.zip", "ex.csv")  # An older export, in which her cell is blank.
    assert "11" not in exported(out) and "3.50" in grades_in(out)[ANN]["note"]
    enter_overrides(out, (ANN, what, value, "Decided."))
    grade("c_new.zip", "ex3.csv")
    assert float(exported(out)["11"]) == mark
    grade("c_new.zip", variant(inputs, tmp_path, "ex3.csv", "3.50", "1.00"))
    assert "11" not in exported(out) and "1.00" in left_out(out)[ANN]


@pytest.mark.parametrize("lms", [Canvas, Moodle])
def test_our_own_mark_in_the_lms_is_updated_but_not_one_that_was_put_back(
    grade, out, tmp_path, lms
):
    course = lms({1: "Al"}, out_of=7)
    course.upload(1, notebook())
    download = course.download(tmp_path / "in.zip")

    def round_trip():
        grade(download, hand_in(tmp_path, {"ex.csv": as_csv(course.rows())}) / "ex.csv")
        course.import_gradebook((out / "gradebook.csv").read_bytes())
        return course.marks.get(1)

    round_trip()
    for mark, total in (("1", "4.00"), ("2", "5.00"), ("2", "5.00")):
        edit(out / "marks.csv", mark=mark)
        assert round_trip() == total
    course.marks[1] = "4.00"
    assert round_trip() == "4.00"


def test_every_edit_of_grades_csv_is_kept(grade, out):
    marked(grade, out, "c_new.zip")
    edit(out / "grades.csv", ANN, total="6")
    grade("c_new.zip")
    edit(out / "grades.csv", "team1_12", peak="1,5")
    assert grade("c_new.zip") == {ANN: (6, "graded"), "team1_12": (5.5, "graded")}
    edit(out / "grades.csv", ANN, total="4")
    assert (
        grade("c_new.zip")
        == grade("c_new.zip")
        == {ANN: (4, "graded"), "team1_12": (5.5, "graded")}
    )
    copies = [out / f"grades-edited{suffix}.csv" for suffix in ("", "-2", "-3")]
    assert [rows_of(copy)[0]["total"] for copy in copies] == ["6", "6", "4"]


def test_an_old_grades_csv_that_is_saved_again_sets_no_mark(grade, out):
    grade("c_new.zip")
    edit(out / "grades.csv")
    old = (out / "grades.csv").read_bytes()
    marked(grade, out, "c_new.zip")
    (out / "grades.csv").write_bytes(old)
    assert grade("c_new.zip")[ANN] == (7, "graded") and not rows_of(out / "overrides.csv")


def test_no_file_of_the_instructors_is_replaced(grade, out):
    grade("c_new.zip", "ex.csv")
    paths = [out / "gradebook.csv", out / "written.html", next(out.glob("feedback/*.txt"))]
    for path in paths:
        path.write_text("mine")
    grade("c_new.zip")
    assert [path.with_stem(f"{path.stem}-edited").read_text() for path in paths] == ["mine"] * 3


def test_no_answer_goes_out_while_an_extension_runs(grade, out):
    grade("f.zip", "ex.csv")
    enter_overrides(out, (JIM, "days of extension", "7", "Ill."))
    edit(out / "marks.csv", mark="2", comment="It is one over the length.")
    grade("f.zip", "ex.csv")
    for text in [*sent(out).values(), feedback(out, ANN)]:
        assert "5 of 7" in text and BUG not in text and "length" not in text
    enter_overrides(out, (JIM, "days of extension", "7", "Ill."), (JIM, "closed", "", "Over."))
    grade("f.zip")
    assert BUG in "".join(sent(out).values()) and "length" in feedback(out, ANN)


def test_a_new_extension_reopens_what_was_closed(grade, out):
    closed = JIM, "closed", "", "Over."
    grade("f.zip", "ex.csv")
    enter_overrides(out, closed, (JIM, "days of extension", "7", "Ill."))
    grade("f.zip")
    assert BUG in feedback(out, ANN)
    enter_overrides(out, closed, (JIM, "days of extension", "14", "Still ill."))
    grade("f.zip")
    assert BUG not in feedback(out, ANN)


def test_an_extension_runs_out(grade, out):
    grade("f.zip", "ex.csv")
    enter_overrides(out, (JIM, "days of extension", "7", "Ill."))
    grade("f.zip")
    ledger, (fact,) = Ledger(out), Ledger(out).all("override")
    ledger.add("override", **fact | {"entered": time.time() - 8 * 86400})
    grade("f.zip")
    assert BUG in feedback(out, ANN)


@pytest.mark.parametrize(
    ("status", "penalty", "released"),
    [
        ("No submission - Extension granted until: Friday, 1 January 2100, 9:00 AM", 0, False),
        ("No submission - Extension granted until: Monday, 1 January 2001, 9:00 AM - ", 0, True),
        ("Reopened", 0, False),
        ("No submission", 10, False),
        ("No submission", 0, True),
    ],
)
def test_moodles_extensions_and_late_work_hold_answers_back(
    grade, inputs, out, tmp_path, status, penalty, released
):
    row = f'Participant 12,Jim Roe,"{status}",,7.00,Yes,-,\nParticipant 11'
    sheet = variant(inputs, tmp_path, "ws1.csv", "Participant 11", row)
    marked(grade, out, "m1.zip", sheet, late_penalty=penalty)
    (text,) = sent(out).values()
    assert (BUG in text) == released


def test_students_whom_an_interruption_did_not_reach_are_not_graded_yet(grade, out):
    with pytest.raises(KeyboardInterrupt):
        grade("i.zip", "ex.csv", stop_after=1)
    assert left_out(out)["muellerzoe_13"] == "Not graded yet."
    assert left_out(out)[JIM].startswith("Not graded yet.")
    with (out / "ledger.jsonl").open("ab") as file:
        file.write(b'{"kind": "resu')  # As a power cut leaves it.
    assert {status for _, status in grade("i.zip", stop_after=2).values()} == {"awaiting marks"}
    assert len(Ledger(out).all("result")) == 3


@pytest.mark.parametrize("comment", ["-1 for the reason", "=fine", '@Al: café, "so"\nso', "'tis"])
def test_a_changed_answer_stays_in_review_and_a_comment_stays_as_typed(
    grade, out, tmp_path, comment
):
    first = hand_in(tmp_path / "1", {"al_1_100_a.ipynb": notebook("One.")})
    second = hand_in(tmp_path / "2", {"al_1_101_a.ipynb": notebook("Two.")})
    grade(first)
    edit(out / "marks.csv", mark="1", comment=comment)
    for _ in range(3):
        assert grade(second) == {"al_1": (4, "review")}
        edit(out / "marks.csv", mark="1,00")  # It is only saved again.
    assert escape(comment) in (out / "written.html").read_text(encoding="utf-8")
    edit(out / "marks.csv", mark="2")
    assert grade(second) == {"al_1": (5, "graded")}
    assert f"2 of 2\n{comment}\n" in feedback(out, "al_1")


def test_an_override_that_comes_with_a_new_download_is_for_the_work_that_was_shown(grade, out):
    marked(grade, out, "c_old.zip")
    enter_overrides(out, (ANN, "total", "1", "Blank."))
    assert grade("c_new.zip")[ANN] == (1, "review")


def test_comments_and_named_mistakes_survive_a_blank_and_an_override(grade, out, tmp_path):
    place = hand_in(tmp_path / "in", {"al.ipynb": notebook(""), "bo.ipynb": notebook()})
    grade(place)
    edit(out / "marks.csv", comment="See lesson 2.")
    enter_overrides(out, ("bo", "even", "1", "Half."), ("bo", "real_mean", "1", "Close."))
    assert grade(place) == {"al": (3, "graded"), "bo": (5, "graded")}
    assert all("See lesson 2." in feedback(out, name) for name in ("al", "bo"))
    assert BUG in feedback(out, "bo")


def test_the_marking_page_shows_an_answer_as_typed_under_its_question(grade, out, tmp_path):
    answers = ["<UNK> and <unk>", "x <y and <!-- z", "2*3*4", "[a]: b"]
    grade("lessthan.ipynb")
    grade(hand_in(tmp_path / "in", {f"{n}.ipynb": notebook(a) for n, a in enumerate(answers)}))
    page = (out / "written.html").read_text(encoding="utf-8")
    for answer in [*answers, "min(a,c)=a if a<b and c>d, so it is capped"]:
        assert page.index("What is the peak of even attention") < page.index(escape(answer))


def resaved(rows):
    yield "lower case", as_csv([[title.lower() for title in rows[0]], *rows[1:]])
    yield "upper case", as_csv([[title.upper() for title in rows[0]], *rows[1:]])
    yield "reversed", as_csv([row[::-1] for row in rows])
    yield "sep", b"sep=;\r\n" + as_csv(rows, ";")[3:]
    yield "sep after a byte-order mark", b"\xef\xbb\xbfsep=,\n" + as_csv(rows)[3:]
    yield "exponent", as_csv(rows).replace(b"7.00", b"7.00E+00").replace(b",11,", b",1.10E+01,")
    yield "UTF-16", as_csv(rows, "\t").decode("utf-8-sig").encode("utf-16")


@pytest.mark.parametrize("lms", [Canvas, Moodle])
def test_a_gradebook_as_a_spreadsheet_saves_it(grade, out, tmp_path, lms):
    course = lms({11: "Zoë"}, out_of=7)
    course.upload(11, notebook())
    marked(grade, out, course.download(tmp_path / "in.zip"))
    for form, content in resaved(course.rows()):
        grade(tmp_path / "in.zip", hand_in(tmp_path, {"ex.csv": content}) / "ex.csv")
        course.marks = {}
        written = (out / "gradebook.csv").read_bytes()
        course.import_gradebook(written)
        assert course.marks == {11: "5.00"} and b"E+00" not in written, form


def test_canvass_test_student_is_not_missing(grade, inputs, out, tmp_path):
    export = variant(inputs, tmp_path, "ex.csv", "Müller, Zoë", "Student, Test")
    assert set(grade("c_new.zip", export)) == set(left_out(out)) == {ANN, "team1_12"}


@pytest.mark.parametrize("name", ["format1", "format2"])
@pytest.mark.parametrize("order", [("c_new.zip", "c_old.zip"), ("c_old.zip", "c_new.zip")])
def test_a_folder_of_an_earlier_format_regrades_to_the_same_marks(grade, tmp_path, name, order):
    shutil.unpack_archive(INPUTS / "gradings.zip", tmp_path)
    out = tmp_path / name / "out"
    before = marks_in(out)
    for download in order:
        grade(tmp_path / name / download, out=out)
        assert marks_in(out) == before
    assert "\n-0.5 for the reason" in feedback(out, "team1_12")
    assert not list(out.rglob("*-edited*")) and (out / "before-upgrade" / "grades.csv").exists()


@pytest.mark.parametrize("name", ["format1", "format2"])
def test_the_real_grader_agrees_with_an_earlier_folder(inputs, tmp_path, name, one_kernel):
    shutil.unpack_archive(INPUTS / "gradings.zip", tmp_path)
    out = tmp_path / name / "out"
    before = marks_in(out)
    run.grade(inputs / "week1.py", tmp_path / name / "c_new.zip", out, seed=7, jobs=1)
    assert marks_in(out) == before


@pytest.mark.parametrize("lms", [Canvas, Moodle])
@pytest.mark.parametrize("seed", range(6))
def test_no_decision_is_lost_and_the_order_does_not_matter(grade, out, tmp_path, lms, seed):
    """The expected marks come from a model that knows nothing of files."""
    chance, course = random.Random(seed), lms({1: "Al", 2: "Bo", 3: "Cy"}, out_of=7)
    downloads, work, given = [], {}, set()  # A piece of work is (answer, right, a draft's number).
    marks, totals, ledger = {}, {}, b""

    def upload(user):
        work[user] = (chance.choice(["One.", "Two."]), chance.random() < 0.5, course.count)
        course.upload(user, notebook(*work[user][:2]) + " " * (course.count - 9000))
        export = hand_in(tmp_path, {f"{course.count}.csv": as_csv(course.rows())})
        download = course.download(tmp_path / f"{course.count}.zip")
        downloads.append((download, export / f"{course.count}.csv", dict(work)))

    def regrade(number, **options):
        given.add(number)
        return grade(*downloads[number][:2], **options)

    for user in course.names:
        upload(user)
    regrade(2)
    for step in range(14):
        user = chance.choice(list(course.names))
        student, shown = course.student(user), downloads[max(given)][2][user]
        action = chance.choice(["hand in", "hand in", "mark", "mark", "override", "delete"])
        is_shown = grades_in(out)[student]["status"] != "not graded yet"
        if action == "hand in":
            upload(user)
        elif action == "mark" and is_shown:
            marks[user, shown[0]] = chance.randrange(3)
            edit(out / "marks.csv", student, mark=marks[user, shown[0]], comment=f"-{step}")
        elif action == "override" and is_shown:
            totals[student] = (chance.randrange(8), f"Step {step}.", shown)
            enter_overrides(out, *[(name, "total", *totals[name][:2]) for name in totals])
        elif action == "delete":
            (out / chance.choice(["marks.csv", "overrides.csv", "grades.csv"])).unlink()
        number = chance.choice([len(downloads) - 1, chance.randrange(len(downloads))])
        with contextlib.suppress(KeyboardInterrupt):
            regrade(number, stop_after=chance.choice([0, 1, 9]))
        assert (out / "ledger.jsonl").read_bytes().startswith(ledger)
        ledger = (out / "ledger.jsonl").read_bytes()

    other = shutil.copytree(out, tmp_path / "other")
    for folder in (out, other):
        for number in chance.sample(range(len(downloads)), len(downloads)):
            found = regrade(number, out=folder)
    assert grades_in(out) == grades_in(other) and exported(out) == exported(other)
    for user, latest in work.items():
        student = course.student(user)
        total, status = found[student]
        if student in totals:
            assert total == totals[student][0]
            assert status == ("graded" if totals[student][2] == latest else "review")
        elif (user, latest[0]) in marks:
            assert (total, status) == (3 * latest[1] + marks[user, latest[0]], "graded")
        else:
            was_marked = any(marked_user == user for marked_user, _ in marks)
            assert status == ("review" if was_marked else "awaiting marks")
