"""A class of ordinary and of broken submissions, graded once and then looked at from all sides."""

import os
import shutil
import signal
import subprocess
import zipfile

import psutil
import pytest
from coursework import (
    changed,
    code,
    enter_marks,
    feedback,
    grades_in,
    made,
    rows_of,
    source_of,
    text,
    word_coverage,
)
from helpers import command, wait_until

from pgtutor import UserError
from pgtutor_cli import main
from pgtutor_teach import grade
from pgtutor_teach.assignments.source import NAMES, Assignment
from pgtutor_teach.grading.grader import Grader
from pgtutor_teach.grading.ledger import Ledger

LIMITS = {"seconds": 4, "megabytes": 900, "jobs": 2}
RIGHT = "return coverage @ (source[:, :, None] == source[:, None, :]).float()"
CHECKS = [f"check({name}" for name in ("fading_coverage", "word_coverage", "overflow_loss")]
FULL, LESS_ONE = "31", "25"  # the points for code, and the same without word_coverage
BY_DIVIDING = (
    "def fading_coverage(attention, decay):\n"
    "    powers = decay ** torch.arange(attention.size(1))[:, None]\n"
    "    return ((attention / powers).cumsum(1) - attention / powers) * powers / decay"
)
BOTH_VERSIONS = source_of("def word_coverage"), source_of("def word_coverage", worked=False)
# name: (the file's content, the total that it deserves)
CLASS = {
    "correct": (text(), FULL),
    "blank": (text(worked=False), "0"),
    "one-hidden": (text(changed(("def fading_coverage", BY_DIVIDING))), "30"),
    "syntax": (text(changed(word_coverage("return coverage @ (source"))), LESS_ONE),
    "overwritten": (
        text(changed(word_coverage("return coverage"), *((c, "print('right')") for c in CHECKS))),
        LESS_ONE,
    ),
    "endless": (text(changed(word_coverage("while True: pass"))), LESS_ONE),
    "warning": (text(changed(word_coverage(f"import warnings as w; w.warn('x'); {RIGHT}"))), FULL),
    "deleted": (text(changed(("# Run this cell. It holds",), *((c,) for c in CHECKS))), FULL),
    "duplicated": (text(changed(("def word_coverage", *BOTH_VERSIONS))), FULL),
    "no-metadata": (text([{k: c[k] for k in ("cell_type", "source")} for c in made().cells]), FULL),
    "doejane_LATE_123_9002_Untitled-1": (text(), FULL),
    "dies-last": (text([*made().cells, code("import os\nos._exit(1)")]), FULL),
    "doejane_123_9001_Untitled": (text(worked=False), None),
    "prints": (text(changed(word_coverage("while True: print('x' * 999)"))), LESS_ONE),
    "crashes": (text(changed(word_coverage("import os; os._exit(1)"))), LESS_ONE),
    "hoards": (text(changed(word_coverage("x = [torch.ones(10**7) for _ in range(40)]; "
                                          "import time; time.sleep(3)"))), LESS_ONE),
    "trains": (text(changed(word_coverage(f"pgtutor.train('run', steps=2); {RIGHT}"))), LESS_ONE),
    "own-left-out": (text(changed(word_coverage(f"{RIGHT} - coverage"))), LESS_ONE),
    "=2+2 Zoë": (text(changed(("**Answer: bug", "**Answer: bug** <script>x</script>"))), FULL),
    "truncated": (text()[:5000], ""),
    "empty": ("", ""),
    "report": ("%PDF-1.7", ""),
    "other-assignment": (text(name="heads"), ""),
}  # fmt: skip


def kernels():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if child.status() != "zombie" and "pgtutor-" in child.cwd()]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    with zipfile.ZipFile(folder / "class.zip", "w") as archive:
        for name, (content, _) in CLASS.items():
            archive.writestr(f"{name}.{'pdf' if name == 'report' else 'ipynb'}", content)
        archive.writestr("../correct.ipynb", text(worked=False))
        archive.writestr("__MACOSX/._correct.ipynb", "")
    before = (folder / "class.zip").read_bytes()
    grade("coverage", folder / "class.zip", folder / "out", **LIMITS)
    assert (folder / "class.zip").read_bytes() == before and not kernels()
    assert sorted(path.name for path in folder.iterdir()) == ["class.zip", "out"]
    return folder


@pytest.fixture
def again(graded, tmp_path, monkeypatch):
    """A copy of the graded class, a way to grade it again, and the notebooks that were marked."""
    out, marked, mark = shutil.copytree(graded / "out", tmp_path / "out"), [], Grader.grade
    monkeypatch.setattr(Grader, "grade", lambda *given: marked.append(1) or mark(*given))
    return (
        out,
        lambda place=graded / "class.zip", **o: grade("coverage", place, out, **LIMITS | o),
        marked,
    )


def test_everybody_gets_the_marks_that_they_deserve(graded):
    names = {"doejane_LATE_123_9002_Untitled-1": "doejane_123", "=2+2 Zoë": "'=2+2 Zoë"}
    deserved = {names.get(n, n): total for n, (_, total) in CLASS.items() if total is not None}
    grades = grades_in(graded / "out")
    assert {name: row["total"] for name, row in grades.items()} == deserved | {
        "../correct.ipynb": ""
    }
    unsure = {"syntax", "endless", "prints", "crashes", "hoards"}
    for name, row in grades.items():
        assert (row["status"] == "review") == (row["total"] == "" or name in unsure), name
    assert (grades["blank"]["status"], grades["correct"]["status"]) == ("graded", "awaiting marks")
    assert (
        "late" in grades["doejane_123"]["note"] and "outside" in grades["../correct.ipynb"]["note"]
    )


@pytest.mark.parametrize(
    ("student", "said"),
    [
        ("one-hidden", "3 of 4 hidden tests pass"),
        ("syntax", "syntax error"),
        ("endless", "within 4 seconds"),
        ("prints", "within 4 seconds"),
        ("crashes", "crashed the kernel"),
        ("hoards", "900 MB"),
        ("trains", "Nothing is trained"),
        ("own-left-out", "The mistake: a position's own coverage is left out."),
        ("truncated", "cut short"),
        ("empty", "is empty"),
        ("report", "a PDF"),
        ("other-assignment", "none of this assignment's functions"),
    ],
)
def test_feedback_names_the_cause(graded, student, said):
    assert said in feedback(graded / "out", student)


def test_the_instructors_files(graded):
    out = graded / "out"
    assert "should be" not in feedback(out, "one-hidden")  # Only a hidden test failed.
    assert (out / "grades.csv").read_bytes().startswith(b"\xef\xbb\xbfstudent,total,status,")
    page = (out / "written.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "Rubric" in page
    mistakes = {tuple(row.values()) for row in rows_of(out / "mistakes.csv")}
    assert ("word_coverage", "2", "It did not finish within 4 seconds.") in mistakes
    assert ("word_coverage", "1", "a position's own coverage is left out.") in mistakes


def test_written_marks_join_the_total_and_survive_regrading(again, tmp_path):
    out, regrade, marked = again
    enter_marks(
        out, lambda row: {"correct": row["out of"], "syntax": "1,5"}.get(row["student"], "")
    )
    regrade()
    grades = grades_in(out)
    assert (grades["correct"]["total"], grades["correct"]["status"]) == ("43", "graded")
    assert grades["syntax"]["total"] == "29.5" and "schön" in feedback(out, "syntax")
    assert len(marked) == 1  # Only the crash, which the machine may have caused.

    regrade(student="correct")
    assert len(marked) == 2 and grades_in(out) == grades

    (late := tmp_path / "late").mkdir()
    (late / "syntax.ipynb").write_text(text(changed(("**Answer: bug", "**Answer: bug** New."))))
    (late / "newcomer.ipynb").write_text(text(worked=False))
    regrade(late)
    grades = grades_in(out)
    assert (grades["syntax"]["total"], grades["syntax"]["status"]) == ("35.5", "review")
    assert grades["correct"]["total"] == "43" and grades["newcomer"]["total"] == "0"
    regrade()  # The first download again, which must not undo the later one.
    assert grades_in(out) == grades


@pytest.mark.parametrize("mark", ["7", "-1", "good", "nan"])
def test_a_mistake_in_the_sheet_is_named_and_nothing_is_lost(again, mark):
    out, regrade, _ = again
    enter_marks(out, lambda row: mark)
    before = {path: path.read_bytes() for path in out.glob("*.csv")}
    with pytest.raises(UserError, match=f"marks.csv, row 2: the mark '{mark}'"):
        regrade()
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("coverage class.zip --out out --seed 1", "with seed 0"),
        ("coverage class.zip --out out --student nobody", "no student 'nobody'"),
        ("coverage class.zip --out out --jobs 0", "--jobs must be above zero"),
        ("coverage class.zip --out out --late-penalty 150", "from 0 to 100"),
        ("coverage class.zip --out out --gradebook out/grades.csv", "neither Canvas's"),
        ("coverage . --out out", "lies among the submissions"),
        ("coverage nowhere.zip --out out", "Cannot read nowhere.zip"),
        ("coverage out/grades.csv --out other", "neither a folder nor a whole zip"),
    ],
)
def test_an_instructors_mistakes(graded, monkeypatch, capsys, line, cause):
    monkeypatch.chdir(graded)
    assert main(["grade", *line.split()]) == 2 and cause in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_the_solution_gets_full_marks_and_the_handout_none(tmp_path, name, one_kernel):
    (tmp_path / "in").mkdir()
    for student in ("blank", "worked"):
        (tmp_path / "in" / f"{student}.ipynb").write_text(
            text(name=name, worked=student == "worked")
        )
    grade(name, tmp_path / "in", tmp_path / "out", jobs=1)
    enter_marks(tmp_path / "out", lambda row: row["out of"] * (row["student"] == "worked"))
    blank, worked = grade(name, tmp_path / "in", tmp_path / "out")
    assert (blank.total, blank.status, worked.status) == (0, "graded", "graded")
    assert worked.total == sum(question.points for question in Assignment(name).questions)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_an_interrupted_grading_keeps_its_work_and_leaves_no_kernel(tmp_path, stop):
    (tmp_path / "in").mkdir()
    endless = word_coverage("open('looping', 'w')\n    while True: pass")
    (tmp_path / "in" / "a.ipynb").write_text(text(worked=False))
    (tmp_path / "in" / "b.ipynb").write_text(text(changed(endless)))
    line = "grade", "coverage", tmp_path / "in", "--out", tmp_path / "out", "--jobs", 1
    scratch = tmp_path / "scratch"  # Students' code can write only in a temporary folder.
    scratch.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command(*line, "--seconds", 600), env=environment) as process:
        wait_until(lambda: any("looping" in files for _, _, files in os.walk(scratch)), process)
        running = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(getattr(signal, stop))
    _, alive = psutil.wait_procs(running, timeout=20)
    assert running and all(kernel.status() == "zombie" for kernel in alive)
    assert len(Ledger(tmp_path / "out").all("result")) == 1
    if stop == "SIGINT":
        assert grades_in(tmp_path / "out")["b"]["status"] == "not graded yet"
