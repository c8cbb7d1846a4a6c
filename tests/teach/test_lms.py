"""From the LMS and back: overrides, lateness, the gradebook, feedback and the marking page."""

import copy
import json
import shutil
import zipfile

import pytest
from coursework import enter_marks, enter_overrides, feedback, grades_in, hand_in, rows_of
from lms import Canvas, Moodle, as_csv

from pgtutor import UserError, resources
from pgtutor_cli import main
from pgtutor_teach import grade
from pgtutor_teach.assignments.handout import notebook
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading.gradebook import Gradebook
from pgtutor_teach.grading.ledger import Ledger
from pgtutor_teach.grading.overrides import Overrides

TEMPLATE = resources.ASSIGNMENTS / "template.py"  # 3 + 2 points for code, and 2 for an answer
WORKED = notebook(Assignment(TEMPLATE), worked=True)
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmM"
"IQAAAABJRU5ErkJggg=="


def work(peak="attention.amax(dim=-1)"):
    return json.dumps(WORKED).replace("attention.amax(dim=-1)", peak)


@pytest.fixture
def run(tmp_path, one_kernel):
    source = shutil.copy(TEMPLATE, tmp_path / "week1.py")

    def run(place, **options):
        grades = grade(source, place, tmp_path / "out", jobs=1, **options)
        return {each.record.student: each for each in grades}

    return run


def handed_out(content):
    return content.replace("`template`", "`week1`")


@pytest.mark.parametrize("lms", [Canvas, Moodle])
def test_a_class_of_30_goes_from_the_lms_and_back(tmp_path, run, lms):
    names = {100 + n: f"Doe, {chr(97 + n % 26).upper()}n" for n in range(30)}  # Four names repeat.
    course, out = (
        lms(names | {110: "de_la Cruz, Zoë", 111: "O'Neil, Al"}, out_of=7),
        tmp_path / "out",
    )
    for user in range(100, 127):
        course.upload(user, handed_out(work()))
    course.upload(101, handed_out(work("attention.amin(dim=-1)")))
    course.upload(102, handed_out(work("__import__('absent_library')")))
    course.upload(103, "%PDF-1.7", "work.pdf")
    course.upload(104, handed_out(work("attention")))
    student = course.student

    def round_trip(**options):
        download = course.download(tmp_path / f"{course.count}.zip")
        with zipfile.ZipFile(download, "a") as archive:
            archive.writestr("by email.ipynb", handed_out(work()))
        (tmp_path / "export.csv").write_bytes(as_csv(course.rows()))
        run(download, gradebook=tmp_path / "export.csv", **options)
        course.import_gradebook((out / "gradebook.csv").read_bytes())
        with zipfile.ZipFile(out / "feedback.zip") as archive:
            course.import_feedback(archive)
        return {row["student"]: row["why"] for row in rows_of(out / "left-out.csv")}

    left_out = round_trip()
    assert (course.marks, course.feedback) == ({}, {}) and len(left_out) == 31
    if lms is Moodle:
        assert (out / "gradebook.csv").read_bytes() == (tmp_path / "export.csv").read_bytes()

    enter_marks(out, lambda row: "" if row["student"] == student(105) else "1,5")
    left_out = round_trip()
    expected = dict.fromkeys({*range(100, 127)} - {102, 103, 105}, "6.50")
    assert course.marks == (expected := expected | {101: "3.50", 104: "3.50"})
    assert left_out == {
        "by email": "by email.ipynb matches no student in the gradebook.",
        **dict.fromkeys(map(student, (102, 103)), "Status: review."),
        student(105): "Status: awaiting marks.",
        **dict.fromkeys(map(student, (127, 128, 129)), "Handed nothing in."),
    }

    enter_overrides(
        out,
        (student(102), "peak", "3", "It runs where that library is installed."),
        (student(103), "total", "4", "Marked from the PDF."),
        (student(129), "total", "0", "Nothing was handed in."),
        (student(128), "days of extension", "2", "Illness."),
        (student(128), "closed", "", "The extension has ended."),
    )
    course.upload(104, handed_out(work()), hours_late=3)
    course.upload(127, handed_out(work()), hours_late=26)
    course.upload(128, handed_out(work()), hours_late=26)
    left_out = round_trip(late_penalty=10)
    enter_marks(out, lambda row: "1.5")
    if lms is Canvas:  # It does not say how late.
        assert "The mark of 3.50 that the LMS has is kept" in left_out[student(104)]
        assert course.marks[104] == "3.50"
        with (out / "overrides.csv").open("a", encoding="utf-8") as file:
            for user, days in ((104, 1), (127, 2), (128, 2)):
                file.write(f"{student(user)},days late,{days},From SpeedGrader.\n")
    assert list(round_trip()) == ["by email"]  # The penalty is remembered.
    changes = {102: "6.50", 103: "4.00", 104: "5.80", 105: "6.50", 127: "5.10", 128: "6.50"}
    assert course.marks == expected | changes | {129: "0.00"}
    # Canvas attaches feedback to an upload, which 129 lacks, and cannot show it as 103's PDF.
    uploaded = course.uploads.keys()
    assert course.feedback.keys() == (uploaded - {103} if lms is Canvas else uploaded | {129})
    assert all(student(user) in said for user, said in course.feedback.items())
    assert "Changed from 0 to 3: It runs where" in course.feedback[102]
    assert "Days late: 2. That costs 1.4 points" in course.feedback[127]


def test_an_override_survives_regrading_but_not_new_work_unseen(tmp_path, run):
    place = hand_in(tmp_path / "in", {"=ada.ipynb": handed_out(work("attention"))})
    run(place)
    enter_marks(tmp_path / "out", lambda row: "2")
    enter_overrides(tmp_path / "out", ("'=ada", "Peak", "1,5", "Nearly."))
    for options in ({}, {"student": "=ada"}):
        ada = run(place, **options)["=ada"]
        assert (ada.total, ada.status) == (5.5, "graded") and "to 1.5: Nearly." in ada.feedback()
    hand_in(place, {"=ada.ipynb": handed_out(work())})
    for _ in range(2):
        assert "entered for earlier work" in run(place)["=ada"].review[0]
    enter_overrides(tmp_path / "out", ("=ada", "peak", "1.5", "Still so."))
    assert run(place)["=ada"].status == "graded"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("adda", "total", "1", "x")], "no student 'adda' in grades.csv. Is it 'ada'"),
        ([("ada", "peek", "1", "x")], "'peek' is none of"),
        ([("ada", "peak", "4", "x")], "'4' is not a number from 0 to 3"),
        ([("ada", "days late", "inf", "x")], "not a number of 0 or more"),
        ([("ada", "peak", "", "x")], "needs a value"),
        ([("ada", "total", "1", "")], "needs a reason"),
        ([("ada", "accept", "5", "x")], "takes no value"),
        ([("ada", "peak", "1", "x")] * 2, "row 3 repeats"),
    ],
)
def test_a_mistake_in_the_overrides_is_named(tmp_path, run, rows, cause):
    run(place := hand_in(tmp_path / "in", {"ada.pdf": "%PDF"}))
    enter_overrides(tmp_path / "out", *rows)
    with pytest.raises(UserError, match=cause):
        run(place)


@pytest.mark.parametrize(("typed", "student"), [("ë", "e\u0308"), ("e\u0308", "ë")])
def test_an_override_finds_its_student_however_an_accent_is_stored(tmp_path, typed, student):
    text = f"student,what,value,reason\n{typed},total,5,Checked by hand\n"
    (tmp_path / "overrides.csv").write_text(text, encoding="utf-8")
    overrides = Overrides(Ledger(tmp_path), Assignment(TEMPLATE), [student])
    assert overrides.of([student])["total"].number == 5


def test_an_id_that_a_spreadsheet_has_changed_is_refused():
    content = as_csv(Canvas({101: "Doe, Ann"}, out_of=7).rows()).replace(b",101,", b",1.0E+02,")
    with pytest.raises(UserError, match=r"the ID '1\.0E\+02'"):
        Gradebook(content, "export.csv", Assignment(TEMPLATE), "week1")


def test_a_review_is_settled_by_choosing_a_file_or_by_accepting(tmp_path, run):
    files = {"a.ipynb": handed_out(work()), "b.ipynb": handed_out(work("attention"))}
    for name in ("Ada_1", "Ben_2"):
        hand_in(tmp_path / "in" / f"{name}_assignsubmission_file", files)
    assert {each.status for each in run(tmp_path / "in").values()} == {"review"}
    enter_marks(tmp_path / "out", lambda row: "2")
    rows = ("Ada_1", "file", "a.ipynb", "She says so."), ("Ben_2", "accept", "", "The later one.")
    enter_overrides(tmp_path / "out", *rows)
    found = [(each.total, each.status) for each in run(tmp_path / "in").values()]
    assert found == [(7, "graded"), (4, "graded")]


def test_an_answer_that_changed_is_in_review_until_it_is_marked_again(tmp_path, run):
    out, place = tmp_path / "out", hand_in(tmp_path / "in", {"ada.ipynb": handed_out(work())})
    run(place)
    enter_marks(out, lambda row: "1")
    hand_in(place, {"ada.ipynb": handed_out(work()).replace("One over the length", "A tenth")})
    run(place)
    enter_overrides(out, ("ada", "accept", "", "Fine."))
    assert run(place)["ada"].status == "review"
    assert "changed after it was marked" in (out / "written.html").read_text(encoding="utf-8")
    enter_marks(out, lambda row: "2")
    assert [(ada.total, ada.status) for ada in run(place).values()] == [(7, "graded")]


def test_an_instructors_mistakes_lose_nothing(tmp_path, run, warnings):
    out, course = tmp_path / "out", Canvas({1: "Ada"}, out_of=7)
    course.upload(1, handed_out(work()))
    hand_in(tmp_path, {"c.csv": as_csv(course.rows()), "m.csv": as_csv(Moodle({1: "A"}, 7).rows())})
    run(first := course.download(tmp_path / "1.zip"), gradebook=tmp_path / "c.csv")
    with pytest.raises(UserError, match="No submission matches a student in .*m.csv"):
        run(first, gradebook=tmp_path / "m.csv")
    (out / "grades.csv").write_text("my own marks")
    course.upload(1, b"\x89PNG", "plot.png")
    assert "replaces earlier work" in run(course.download(tmp_path / "2.zip"))["ada_1"].feedback()
    assert (out / "grades-edited.csv").read_text() == "my own marks" and "edited" in warnings()
    assert run(first, student="ada_1")["ada_1"].total == 5
    course.import_gradebook((out / "gradebook.csv").read_bytes())
    assert course.marks == {}


def test_a_renamed_student_keeps_one_row_and_their_marks(tmp_path, run):
    run(hand_in(tmp_path / "first", {"doejane_5_900_a.ipynb": handed_out(work())}))
    enter_marks(tmp_path / "out", lambda row: "2")
    run(hand_in(tmp_path / "second", {"roejane_5_900_a.ipynb": handed_out(work())}))
    assert {name: row["total"] for name, row in grades_in(tmp_path / "out").items()} == {
        "roejane_5": "7"
    }
    assert len(list((tmp_path / "out" / "feedback").glob("*.txt"))) == 1
    assert "7 of 7" in feedback(tmp_path / "out", "roejane_5")


def test_totals_are_scaled_and_an_excused_student_stays_so(tmp_path, run, warnings):
    course = Canvas({1: "Ada", 2: "Ben"}, out_of=100)
    course.marks[2] = "EX"
    for user in course.names:
        course.upload(user, handed_out(work()))
    rows = [[cell.replace(".", ",") for cell in row] for row in course.rows()]
    (tmp_path / "export.csv").write_bytes(as_csv(rows, ";"))
    run(course.download(tmp_path / "in.zip"), gradebook=tmp_path / "export.csv")
    enter_marks(tmp_path / "out", lambda row: "1")
    run(tmp_path / "in.zip")
    rows[3][6] = "85,71"
    rows = [[*row[:5], row[6]] for row in (rows[0], rows[2], rows[3])]
    assert (tmp_path / "out" / "gradebook.csv").read_bytes() == as_csv(rows, ";")
    assert "out of 7 are scaled to the LMS's 100 points" in warnings()


@pytest.mark.parametrize(
    ("content", "column", "cause"),
    [
        (as_csv(Canvas({1: "Ada"}, 7).rows()), "week", "2 columns .* --column: Week 10"),
        (as_csv(Canvas({1: "Ada"}, 7).rows()), "quiz", "0 columns"),
        (as_csv(Canvas({1: "Ada"}, 0).rows()), "week1", "out of '0.00'"),
        (as_csv(Canvas({1: "Ada"}, 7).rows())[:-9], None, "row 4 has 6 cells"),
        (b"ID,Bewertung,Bestwertung\nTeilnehmer/in3,,7\n", None, "no column 'Grade'"),
        (b'Identifier,Grade,Scale\nParticipant 3,,"Fail, Pass"\n', None, "number of points"),
        (b"Identifier,Grade,Max\nParticipant 3,,7\nParticipant 3,,7", None, "twice"),
        (b"PK\x03\x04", None, "workbook"),
        (b"", None, "neither"),
    ],
)
def test_a_gradebook_that_cannot_be_used(content, column, cause):
    with pytest.raises(UserError, match=cause):
        Gradebook(content, "export.csv", Assignment(TEMPLATE), column)


def test_a_worksheet_in_another_language():
    content = b'ID,Bewertung,Bestwertung\nTeilnehmer/in3,,"7,00"\n'
    book = Gradebook(content, "", Assignment(TEMPLATE), "Bewertung")
    assert book.filled_in({book.entries[0]: 6.5}).endswith(b'Teilnehmer/in3,"6,50","7,00"\n')
    assert book.entries[0].user == "3" and book.entries[0].days_late is None


def test_anonymous_marking_hides_every_name_and_keeps_the_marks(tmp_path, run):
    names = ["Adalovelace", "Benfranklin"]
    place = hand_in(tmp_path / "in", {f"{name}.ipynb": handed_out(work()) for name in names})
    line = ["grade", *map(str, (tmp_path / "week1.py", place, "--out", tmp_path / "out"))]
    assert main([*line, "--anonymous", "--jobs", "1"]) == 0
    enter_marks(tmp_path / "out", lambda row: "1")
    assert [each.total for each in run(place).values()] == [6, 6]
    for file in ("written.html", "marks.csv"):
        assert not any(name.encode() in (tmp_path / "out" / file).read_bytes() for name in names)
    run(place, anonymous=False)
    rows = rows_of(tmp_path / "out" / "marks.csv")
    assert {row["student"]: row["mark"] for row in rows} == dict.fromkeys(names, "1")


def test_the_marking_page_renders_answers_and_keeps_them_inert(tmp_path, run, browser):
    hostile = (
        "</div></article><script>document.title = 'ran'</script><style>body {display: none}</style>"
        "<img src=x.png onerror=\"document.title = 'ran'\"><iframe src=x.html></iframe>"
        '<a href="javascript:1">link</a><p style="position:fixed;background:url(x.png)">over</p>'
        '<meta http-equiv="refresh" content="0;url=x.html"><form><input></form>'
    )
    mine = copy.deepcopy(WORKED)
    answer = next(cell for cell in mine.cells if cell.source.startswith("**Answer"))
    answer.source = "**Answer: even**\n\n| n | peak |\n|---|---|\n| 10 | $\\frac{1}{n}$ |\n\n"
    answer.source += f"![](attachment:a.png) <unk> if a<b and $\\oddcommand<$\n\n{hostile}"
    answer.attachments = {"a.png": {"image/png": PIXEL}}
    experiment = next(cell for cell in mine.cells if cell.source.startswith("LENGTH"))
    experiment.source += f"\n# {hostile}"
    data = [{"text/html": hostile}, {"image/png": PIXEL}, {"text/plain": hostile}]
    experiment.outputs = [{"output_type": "display_data", "data": each} for each in data]
    damaged = copy.deepcopy(WORKED)
    next(c for c in damaged.cells if c.source.startswith("LENGTH")).outputs = [{"data": 3}]
    files = {"ada.ipynb": json.dumps(mine), "ben.ipynb": json.dumps(damaged)}
    run(hand_in(tmp_path / "in", files))

    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "out" / "written.html").as_uri())
    assert requests == [address] and page.title() == "Written answers: week1"
    ada = page.locator("article").first
    assert ada.locator(".answer td mfrac").count() == 1
    assert "<unk> if a<b and \\oddcommand<" in ada.locator(".answer").inner_text()
    for side in (".answer", ".work"):
        assert ada.locator(f"{side} img[src]").evaluate("image => image.naturalWidth") == 1
    active = "script, style, iframe, form, input, meta, a, [onerror], [style*=fixed]"
    assert page.locator("section").locator(active).count() == 0
    assert page.locator("section > article").count() == 2 and "damaged" in page.inner_text("body")
