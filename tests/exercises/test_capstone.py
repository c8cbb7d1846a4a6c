"""The checks of lesson 13, and the assignment that is made of them."""

import re
from dataclasses import asdict

import nbformat
import pytest
from coursework import made, text

from pgtutor import UserError, resources
from pgtutor.classroom import WrongAnswer, check_file, learner, progress, your_file_or_ours
from pgtutor_exercises.capstone.files import examine_file, import_file
from pgtutor_exercises.capstone.stages import STAGES
from pgtutor_exercises.checking import UNTRIED, WRONG
from pgtutor_teach.assignments.source import Assignment
from pgtutor_teach.grading.grader import Grader
from pgtutor_teach.grading.notebooks import read_cells
from pgtutor_teach.grading.sandbox import Limits

SOURCE = resources.EXAMPLE.read_text(encoding="utf-8")
MISTAKES = [
    pytest.param(number, message, *edit, id=f"stage {number}: {message}")
    for number, stage in enumerate(STAGES, 1)
    for message, edit in stage.mistakes.items()
]


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "_passing", {})

    def save(source, **options):
        (tmp_path / "mine.py").write_text(source, **{"encoding": "utf-8"} | options)
        return tmp_path / "mine.py"

    return save


def test_a_right_file_is_used_however_it_was_saved(saved, capsys):
    path = saved(SOURCE, encoding="utf-8-sig", newline="\r\n")
    assert your_file_or_ours(path) == path and "YOUR mine.py" in capsys.readouterr().out
    check_file(path, stage=2)
    assert progress(13)["13_from_an_empty_file"]["passed"] == "1 of 8"
    path = saved(SOURCE.replace("text.lower()", "text"))
    assert your_file_or_ours(path) == resources.EXAMPLE
    with pytest.raises(WrongAnswer, match="Stage 1 .* is wrong"):
        check_file(path, stage=1)


@pytest.mark.parametrize(("number", "message", "right", "wrong"), MISTAKES)
def test_each_known_mistake_still_applies_to_the_example(number, message, right, wrong):
    assert SOURCE.count(right) == 1, f"Update {right!r} in pgtutor_exercises/capstone/stages.py."
    compile(SOURCE.replace(right, wrong), message, "exec")


@pytest.mark.slow
@pytest.mark.parametrize(("number", "message", "right", "wrong"), MISTAKES)
def test_each_known_mistake_is_named(saved, number, message, right, wrong):
    assert examine_file(saved(SOURCE.replace(right, wrong)), number).mistake == message


@pytest.mark.parametrize(
    ("number", "right", "wrong", "place"),
    [
        (2, "[START, *target[:-1]]", "[START, *target[1:]]", "`inputs`"),
        (3, "self.start_cell(final).relu()", "self.start_cell(final)", "cell vector"),
        (4, "sums.tanh()", "sums.tan()", "the result of `attend`"),
        (4, "sums.tanh()", "sums.tanhh()", "The line was: heads = zip"),
        (5, "switch[:, :1]) <", "switch) <", "all of its steps or at none"),
        (6, "loss[batch.targets != PAD].mean()", "loss.mean()", "the base phase"),
        (7, '    optimizer.load_state_dict(saved["optimizer"])\n', "", "restores the optimizer"),
        (8, "word]) / length", "word])", "summaries that end"),
        (3, "config.heads) ** -0.5", "config.heads) ** -1", "`v` starts"),
        (4, "self.config.dropout, self.training", "self.config.dropout", "evaluation mode"),
        (6, "attention).clamp(min=1e-6)", "attention)", "articles of one word"),
        (8, "@torch.no_grad()\ndef beam", "def beam", "no_grad"),
        (8, "[PAD, UNK, START]", "[PAD, UNK]", "They first differ at index"),
        (8, "< max(config.min_length, 1)", "<= config.min_length", "min_length = 3"),
        (8, "state[1][:, parents]", "state[1][:, [0] * len(words)]", "a beam of 3"),
    ],
)  # fmt: skip
def test_a_check_points_at_the_first_departure(saved, number, right, wrong, place):
    assert SOURCE.count(right) == 1
    finding = examine_file(saved(SOURCE.replace(right, wrong)), number)
    assert finding.status == WRONG and place in finding.detail
    assert "earlier steps are still there" not in repr(finding)


@pytest.mark.parametrize(
    ("source", "status", "cause"),
    [
        ("", UNTRIED, "does not define Config, tokenize"),
        ("x = 1\ndef tokenize(:", WRONG, "SyntaxError.*line 2"),
        ("x = 1\nimport no_such_library", WRONG, "at line 2 ModuleNotFoundError"),
        ("raise SystemExit(2)", WRONG, "started the program"),
    ],
)
def test_a_file_that_cannot_be_checked_says_why(saved, source, status, cause):
    finding = examine_file(saved(source), 1)
    assert finding.status == status and re.search(cause, finding.detail)


def test_a_missing_file_or_stage(tmp_path):
    assert examine_file(tmp_path / "none.py", 1).status == UNTRIED
    with pytest.raises(UserError, match="no stage 9"):
        examine_file(resources.EXAMPLE, 9)


def test_the_lesson_gives_the_examples_settings_and_none_of_its_code(saved):
    lesson = nbformat.read(resources.lessons()[13], as_version=4)
    whole = "\n".join(cell.source for cell in lesson.cells)
    (given,) = re.findall(r"(?s)```python\n(.*?)```", whole)
    own = import_file(saved(given))
    example = import_file(resources.EXAMPLE)
    assert asdict(own.Config()) == asdict(example.Config())
    assert (own.TOKEN, own.RESPELLINGS) == (example.TOKEN, example.RESPELLINGS)
    assert re.findall(r"check_file\(FILE, stage=(\d)\)", whole) == list("12345678")
    assert whole.count("<summary>Hint") == 8 and "def " not in whole


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "full", "feedback"),
    [
        ("", "", "12345678", "Right."),
        ("commonness.detach()", "commonness", "1234578", "gradient"),
        ("def embed(self,", "def embed(self,,", "12", "`PointerGenerator` has a syntax error"),
    ],
)
def test_the_assignment_marks_each_stage(right, wrong, full, feedback):
    assignment = Assignment("whole-model")
    content = text(name="whole-model").replace(right, wrong).encode()
    marks = Grader(assignment, Limits(seconds=120)).grade(read_cells(content, "")).marks
    assert [q.name[-1] for q in assignment.coded if marks[q.name].points == q.points] == list(full)
    assert feedback in marks["stage_6"].feedback


@pytest.mark.slow
def test_the_blank_assignment_is_small_and_not_attempted():
    blank = text(name="whole-model", worked=False)
    marks = Grader(Assignment("whole-model"), Limits()).grade(read_cells(blank.encode(), "")).marks
    assert {mark.feedback for mark in marks.values()} == {"Not attempted."}
    assert len(blank) < 300_000 and "def beam_search" not in blank
    assert "def beam_search" in str(made("whole-model"))
