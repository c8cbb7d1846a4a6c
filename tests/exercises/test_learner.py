"""A learner's passed answers are recorded, and are what the rest of a lesson runs."""

import re

import nbformat
import pytest
from helpers import solution_of
from nbclient import NotebookClient

from pgtutor import UserError, resources
from pgtutor.classroom import WrongAnswer, check, learner, progress, watching, yours_or
from pgtutor.mechanisms.attention import context_vectors
from pgtutor_cli import lab


@pytest.fixture(autouse=True)
def new_kernel(monkeypatch, tmp_path):
    monkeypatch.setattr(learner, "_passing", {})
    monkeypatch.chdir(tmp_path)


def answer(factor):
    def my_context_vectors(attention, states):
        return factor * attention @ states

    return my_context_vectors


def test_only_an_answer_whose_latest_check_passed_is_used(capsys):
    assert yours_or(context_vectors) is context_vectors and "OUR" in capsys.readouterr().out
    check(right := answer(1))
    assert yours_or(context_vectors) is right and "YOUR" in capsys.readouterr().out
    with pytest.raises(WrongAnswer):
        check(answer(2))
    assert yours_or(context_vectors) is context_vectors


def test_a_pass_outlasts_the_kernel_only_in_a_lab_folder(tmp_path):
    check(answer(1))
    assert not list(tmp_path.iterdir())
    lab.lay_out(tmp_path)
    check(answer(1))
    learner._passing.clear()
    row = progress(2)["02_attention"]
    assert row["passed"] == "1 of 6" and "my_context_vectors" not in row["still to do"]
    assert len(progress().rows) == len(resources.lessons()) - 1  # The tour has no exercise.
    with pytest.raises(UserError, match="no lesson 40"):
        progress(40)


def test_the_time_left_follows_the_pace_since_the_run_was_resumed(monkeypatch):
    times = iter([100, 110, 130, 700])
    monkeypatch.setattr(watching, "monotonic", lambda: next(times))
    clock = watching.Clock()
    assert clock.time_left(500, 1000) == ""
    assert clock.time_left(600, 1000) == ": about 40 seconds left"
    assert clock.time_left(550, 1000) == ": about 4 minutes left"
    assert clock.time_left(1000, 1000) == ""


def solved(path):
    """The lesson with each folded solution in the place of its blank."""
    lesson = nbformat.read(path, as_version=4)
    for cell in lesson.cells:
        if cell.cell_type == "code" and (
            blank := re.match(r"(?:def|class) ([mM]y\w+)", cell.source)
        ):
            rest = cell.source.split("raise NotImplementedError")[-1]
            cell.source = solution_of(lesson, blank[1]) + rest
    return lesson


@pytest.mark.slow
def test_a_solved_lesson_runs_on_the_learners_code(tmp_path):
    lesson = solved(lab.lay_out(tmp_path)[5])
    NotebookClient(lesson, resources={"metadata": {"path": str(tmp_path)}}, timeout=600).execute()
    outputs = [output for cell in lesson.cells for output in cell.get("outputs", [])]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "runs YOUR my_for_search" in printed and "runs OUR" not in printed
    assert "Training with your my_coverage_scores, my_coverage_loss, MyCoverageModel" in printed
    faulty, mended = map(int, re.findall(r"(\d+)% of the trigrams", printed))
    assert mended < 5 < faulty
    assert progress(5)["05_coverage"]["passed"] == "5 of 5"
