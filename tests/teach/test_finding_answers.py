"""What passed `check` keeps its marks. Where the grader cannot be sure, it asks for a review."""

import shutil
import zipfile

import pytest
import torch
from coursework import changed, code, feedback, hand_in, made, source_of, text, word_coverage
from helpers import INPUTS

from pgtutor import UserError
from pgtutor_teach import grade
from pgtutor_teach.assignments.handout import notebook
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading import sandbox
from pgtutor_teach.grading.grader import Grader, Result
from pgtutor_teach.grading.notebooks import read_cells
from pgtutor_teach.grading.versions import StudentCode
from pgtutor_teach.grading.written import written_answers

SAME = "(source[:, :, None] == source[:, None, :]).float()"
DEF = "def word_coverage(coverage, source):\n    return"
RIGHT, WRONG = f"{DEF} coverage @ {SAME}", f"{DEF} coverage"
STUB, CHECK = source_of("def word_coverage", worked=False), source_of("check(word_coverage")
PASSED = code(CHECK) | {"outputs": [{"text": ["word_coverage is right. Checked on 2 inputs."]}]}


def ran(count, source):
    return code(source) | {"execution_count": count}


# name: (the cells from the stub to its check, the points of 6, part of the reason for review)
WAYS = {
    "a helper is redefined": (
        ["k = lambda x: x", f"{DEF} k(coverage) @ {SAME}", CHECK, "k = 0"],
        6,
        "",
    ),
    "the name is deleted": ([RIGHT, CHECK, "del word_coverage"], 6, ""),
    "a later check of a wrong one": ([RIGHT, CHECK, WRONG, CHECK], 6, ""),
    "checked under another name": (
        [STUB, RIGHT.replace("word_", "my_"), CHECK.replace("(word", "(my")],
        6,
        "",
    ),
    "a partial": (
        [
            f"import functools\ndef f(c, s, k):\n    source = s\n    return k * c @ {SAME}\n"
            "word_coverage = functools.partial(f, k=1)",
            CHECK,
        ],
        6,
        "",
    ),
    "a module": (
        [
            "class M(torch.nn.Module):\n    def forward(self, coverage, source):\n"
            f"        return coverage @ {SAME}\nword_coverage = M()",
            CHECK,
        ],
        6,
        "",
    ),
    "inside an if": ([f"if True:\n  {RIGHT}", CHECK], 6, ""),
    "a list that is filled": (
        ["ks = []\nks.append(1)", f"{DEF} sum(ks) * coverage @ {SAME}", CHECK],
        6,
        "",
    ),
    "a global that a call sets": (
        ["def init():\n    global K\n    K = 1\ninit()", f"{DEF} K * coverage @ {SAME}", CHECK],
        6,
        "",
    ),
    "a module of one's own": (
        [f"%%writefile own_work.py\n{RIGHT}", "from own_work import word_coverage", CHECK],
        6,
        "",
    ),
    "run out of order": (
        [ran(1, f"K = 2\n{DEF} K * coverage @ {SAME}"), ran(3, CHECK), ran(2, "K = 1")],
        6,
        "",
    ),
    "below its check": ([STUB, CHECK, RIGHT], 6, ""),
    "simply wrong": ([WRONG, CHECK], 0, ""),
    "not attempted": ([STUB, CHECK, "word_coverage = 0.5"], 0, ""),
    "improved after the check": ([WRONG, CHECK, RIGHT], 6, "several versions"),
    "spoilt, with no check": ([RIGHT, WRONG], 6, "several versions"),
    "edited after it passed": ([WRONG, PASSED], 0, "passed its check"),
    "a deleted cell": ([f"{DEF} K * coverage @ {SAME}", CHECK], 0, "deleted"),
    "a library, inside": ([f"{DEF} __import__('absent_library')", CHECK], 0, "absent_library"),
    "a file": (["K = open('k.txt')", f"{DEF} K", CHECK], 0, "needs a file"),
    "a newer torch": ([f"{DEF} torch.not_yet(coverage)", CHECK], 0, "another version"),
    "the raise is left in": ([f"{STUB}\n    return coverage @ {SAME}", CHECK], 0, "still raises"),
    "renamed, and never checked": (
        [STUB, RIGHT.replace("word_", "per_word_"), CHECK],
        0,
        "may be meant",
    ),
    "commented out": ([STUB, "# " + RIGHT.replace("\n", "\n# "), CHECK], 0, "as a comment"),
    "in a text cell": (
        [STUB, {"cell_type": "markdown", "source": RIGHT}, CHECK],
        0,
        "is not a code cell",
    ),
    "in a raw cell, with no stub": (
        [{"cell_type": "raw", "source": RIGHT}, CHECK],
        0,
        "is not a code cell",
    ),
    "under a magic": ([f"%%timeit\n{RIGHT}", CHECK], 0, "under %%timeit"),
    "written, and never run": ([f"%%writefile mine.py\n{RIGHT}", CHECK], 0, "under %%writefile"),
    "%run": ([f"%%writefile mine.py\nimport torch\n{RIGHT}", "%run mine.py", CHECK], 6, ""),
    "%run -i, after appending": (
        [
            STUB,
            "%%writefile mine.py\nK = 1",
            f"%%writefile -a mine.py\n{DEF} K * coverage @ {SAME}",
            "%run -i ./mine",
            CHECK,
        ],
        6,
        "",
    ),
    "a star import": ([f"%%writefile mine.py\n{RIGHT}", "from mine import *", CHECK], 6, ""),
    "exec": ([f"%%writefile mine.py\n{RIGHT}", "exec(open('mine.py').read())", CHECK], 6, ""),
    "%run of a file that is not there": (["%run mine.py", CHECK], 0, "mine.py, which is not part"),
    "removed": ([], 0, "no function called"),
}


@pytest.fixture(scope="module")
def grader():
    return Grader(Assignment("coverage"), sandbox.Limits())


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    shutil.unpack_archive(INPUTS / "submissions.zip", folder := tmp_path_factory.mktemp("inputs"))
    return folder


def cells_of(cells):
    return read_cells(text(cells).encode(), "")


@pytest.mark.parametrize("way", WAYS)
def test_a_way_of_writing_an_answer(grader, one_kernel, way):
    written, points, reason = WAYS[way]
    cells = list(made().cells)
    place = next(n for n, cell in enumerate(cells) if cell.source.startswith("def word_coverage"))
    cells[place : place + 2] = [code(cell) if isinstance(cell, str) else cell for cell in written]
    result = grader.grade(cells_of(cells))
    assert sum(mark.points for mark in result.marks.values()) == 25 + points
    assert (
        reason in result.question_review["word_coverage"] if reason else not result.question_review
    )


@pytest.mark.parametrize(
    ("file", "total", "status", "said"),
    [
        ("eps_reused.ipynb", 21, "awaiting marks", "21 of 33"),
        ("spread_variable.ipynb", 21, "awaiting marks", "21 of 33"),
        ("scale_question.ipynb", 21, "awaiting marks", "21 of 33"),
        ("lambda.ipynb", 21, "awaiting marks", "21 of 33"),
        ("jit.ipynb", 21, "awaiting marks", "21 of 33"),
        ("colab_export.py", 21, "awaiting marks", "21 of 33"),
        ("two_files", 21, "awaiting marks", "twofiles_118: 21 of 33"),
        ("einops.ipynb", 17, "review", "No module named 'einops'"),
        ("cuda.ipynb", 17, "review", "needs a GPU"),
        ("answers_in_code_cells.ipynb", 21, "review", "seems to be in a code cell"),
    ],
)
def test_a_submission_to_the_first_release(inputs, tmp_path, one_kernel, file, total, status, said):
    if file == "jit.ipynb" and not hasattr(torch.jit, "script"):  # It is gone in torch 2.16.
        total, status, said = 17, "review", "has no attribute 'script'"
    (found,) = grade("attention", inputs / file, tmp_path, seed=7, jobs=1)
    if found.total == 21 and file in ("einops.ipynb", "cuda.ipynb"):
        pytest.skip("this machine has what the submission needs")
    assert (found.total, found.status) == (total, status) and said in found.feedback()
    page = (tmp_path / "written.html").read_text(encoding="utf-8")
    assert "the softmax saturates" in page and "One seed only." in page
    assert found.record.result.written[""] == ""


def test_a_reason_for_review_keeps_its_key_in_the_ledger():
    result = Result(question_review={"peak": "It has several versions."})
    assert result.as_stored()["doubts"] == result.question_review
    assert Result.from_stored(result.as_stored()) == result


def test_a_zip_that_holds_one_notebook(inputs, tmp_path, one_kernel):
    (tmp_path / "in").mkdir()
    with zipfile.ZipFile(tmp_path / "in" / "jane.zip", "w") as archive:
        archive.write(inputs / "lambda.ipynb", "week1/mine.ipynb")
        archive.writestr("__MACOSX/week1/._mine.ipynb", "x")
    (jane,) = grade("attention", tmp_path / "in", tmp_path / "out", seed=7, jobs=1)
    assert (jane.record.student, jane.total) == ("jane", 21)


def test_the_faults_of_private_sources(inputs, tmp_path, one_kernel):
    with pytest.raises(UserError, match="'best alpha' may hold only letters"):
        Assignment(inputs / "space_in_answer_name.py")
    handout = str(notebook(Assignment(inputs / "week1.py")))
    assert "SECRET" not in handout and "Which alpha is best?" in handout
    (carried,) = grade(inputs / "week1.py", inputs / "carried.ipynb", tmp_path, seed=7, jobs=1)
    assert (carried.points["penalised"], carried.points["best"]) == (0, 3)
    assert "our `penalised`" in carried.comments["best"]
    assert carried.record.result.written["why"] == "Short ones win."


def test_time_lost_to_a_busy_machine_is_flagged_and_never_cached(tmp_path, monkeypatch):
    """To the grader, a kernel that waits looks like one that gets no share of the processor."""
    busy = hand_in(tmp_path, {"busy": ""}) / "busy"
    waits = f"import os, time\n    while os.path.exists({str(busy)!r}): time.sleep(0.1)"
    work = text(changed(word_coverage(f"{waits}\n    return coverage @ {SAME}")))
    where = hand_in(tmp_path / "in", {"ada.ipynb": work}), tmp_path / "out"
    monkeypatch.setattr(sandbox, "PATIENCE", 2)
    (ada,) = grade("coverage", *where, seconds=3)
    assert ada.status == "review" and "the machine was busy" in feedback(tmp_path / "out", "ada")
    busy.unlink()
    monkeypatch.undo()
    (ada,) = grade("coverage", *where, seconds=3)
    assert (ada.total, ada.status) == (31, "awaiting marks")


def test_only_what_an_answer_needs_is_run_at_first(grader):
    cells = [
        code("%%time\nSCALE = 2\nslow = train()\n!pip install x"),
        code("def broken(:\n    pass\ndef helper(x):\n    slow = x\n    return SCALE * slow"),
        code("def word_coverage(coverage, source):\n    return helper(torch.relu(coverage))"),
    ]
    found = StudentCode(cells_of(cells), grader.outline)
    (version,) = found.versions("word_coverage")
    program = "\n".join(statement.code for statement in version.program)
    assert all(part in program for part in ("import torch", "SCALE = 2", "def helper"))
    assert not any(part in program for part in ("train()", "pip", "broken"))
    everything = "\n".join(each.code for each in found.everything_before(version).program)
    assert "train()" in everything and "pip" not in everything


PROMPT = made().cells[[c.source[:13] for c in made().cells].index("**Answer: bug") - 1].source


@pytest.mark.parametrize(
    ("edits", "answer", "reason"),
    [
        ([("**Answer: bug", "Answer: bug\nOne.", "Two.")], "One.\n\nTwo.", ""),
        ([("**Answer: bug", "**Answer: bug**", "Answer: It is odd.")], "Answer: It is odd.", ""),
        ([("**Answer: bug",), (PROMPT, f"{PROMPT}\n\n**Answer: bug** Merged.")], "Merged.", ""),
        ([(PROMPT, f"{PROMPT}\nTyped into the prompt.")], "", "text outside any answer"),
        ([("**Answer: bug", "I replaced the heading.")], "", "is missing"),
        ([("def word_coverage", f"{RIGHT}  # A comment in another section is no answer.")], "", ""),
    ],
)
def test_where_a_written_answer_stands(grader, edits, answer, reason):
    found = written_answers(cells_of(changed(*edits, worked=False)), grader.outline)["bug"]
    assert found.text == answer and (reason in found.reason if reason else not found.reason)
