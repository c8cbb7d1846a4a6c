"""What must hold of the stored lessons. nbval runs them."""

import json
import re
import statistics
from collections import Counter

import nbformat
import pytest
import torch
from build_lessons import code_cells, defined_in, is_fresh, synchronise

from pgtutor import resources, text
from pgtutor.classroom import examine
from pgtutor.classroom.checking import RIGHT, UNTRIED
from pgtutor.classroom.exercises.searching import apply_rules, best_continuations
from pgtutor.classroom.exercises.words import ngrams
from pgtutor.mechanisms import Mechanisms

NOTEBOOKS = {path.stem: nbformat.read(path, as_version=4) for path in resources.lessons()}
each_lesson = pytest.mark.parametrize("lesson", NOTEBOOKS.values(), ids=NOTEBOOKS)
after_the_tour = pytest.mark.parametrize("name", list(NOTEBOOKS)[1:])


def prose(lesson):
    cells = (cell for cell in lesson.cells if cell.cell_type == "markdown")
    return "\n\n".join(cell.source for cell in cells if "map" not in cell.metadata.get("tags", []))


def without_code(markdown):
    return re.sub(r"```.*?```|\$\$.*?\$\$", "", markdown, flags=re.DOTALL)


def outputs(lesson):
    return [output for cell in code_cells(lesson) for output in cell.outputs]


def test_the_course_is_whole_and_builds_every_mechanism():
    assert [int(name[:2]) for name in NOTEBOOKS] == list(range(13))
    cells = [cell for lesson in NOTEBOOKS.values() for cell in code_cells(lesson, "mechanism")]
    built = [name for cell in cells for name in defined_in(cell.source)]
    assert sorted(built) == sorted(Mechanisms.names())


@each_lesson
def test_mechanisms_are_the_packages_lines_and_outputs_are_fresh(lesson):
    copy = nbformat.from_dict(json.loads(json.dumps(lesson)))
    synchronise(copy)
    assert copy == lesson and is_fresh(lesson), "run: python tools/build_lessons.py"
    code_cells(copy)[-1].source += "\n1"
    assert not is_fresh(copy)


@each_lesson
def test_stored_outputs_are_clean(lesson):
    assert all(cell.execution_count for cell in code_cells(lesson))
    assert not any(cell.outputs for cell in code_cells(lesson, "no-stored-output"))
    meant = [output for cell in code_cells(lesson, "warns") for output in cell.outputs]
    for output in outputs(lesson):
        assert output.output_type != "error" and (output.get("name") != "stderr" or output in meant)
        if "image/png" in output.get("data", {}):
            assert len(output.metadata["image/png"]["alt"]) > 20


@after_the_tour
def test_a_lesson_has_its_parts(name):
    lesson, markdown = NOTEBOOKS[name], prose(NOTEBOOKS[name])
    assert 1500 <= len(without_code(markdown).split()) <= 3100
    assert sum("image/png" in output.get("data", {}) for output in outputs(lesson)) >= 4
    assert max(len(cell.source.splitlines()) for cell in code_cells(lesson)) <= 36
    turns = len(re.findall(r"### Your turn \d \(\d+ minutes\)", markdown))
    assert 3 <= turns <= 6
    assert markdown.count("<summary>Hint") == markdown.count("<summary>Solution") == turns
    assert markdown.count("**Predict.**") == markdown.count("<summary>Answer") >= 2
    for part in ("you will be able to", "**Time:**", "## Recap", "**Mistakes", "**Further reading"):
        assert part in markdown
    assert code_cells(lesson, "test") and "map" in lesson.cells[1].metadata.tags
    teaching = [cell for cell in code_cells(lesson) if cell not in code_cells(lesson, "test")]
    assert not any(re.search(r"(?m)^assert ", cell.source) for cell in teaching)


@after_the_tour
def test_a_lesson_imports_only_earlier_lessons_mechanisms(name):
    own = {f for cell in code_cells(NOTEBOOKS[name], "mechanism") for f in defined_in(cell.source)}
    earlier = [lesson for other, lesson in NOTEBOOKS.items() if other < name]
    built = {
        f for lesson in earlier for cell in code_cells(lesson) for f in defined_in(cell.source)
    }
    code = "\n".join(cell.source for cell in code_cells(NOTEBOOKS[name]))
    lines = re.findall(r"from pgtutor\.mechanisms\.\w+ import (\([^)]*\)|.*)", code)
    imported = set(re.findall(r"[a-z_]{4,}", " ".join(lines)))
    assert imported <= built - own


@after_the_tour
def test_solutions_and_loops_are_right_and_blanks_are_untried(name):
    """Each is written differently from its reference, so these also test the checks."""
    lesson = NOTEBOOKS[name]
    given = {"torch": torch, "F": torch.nn.functional, "Counter": Counter, "ngrams": ngrams}
    given |= {"fmean": statistics.fmean, **vars(text)}
    given |= {"apply_rules": apply_rules, "best_continuations": best_continuations}

    def judged(sources, pattern):
        found = re.findall(rf"^(def ({pattern})\(.*\n(?:(?: .*)?\n)*)", sources + "\n", re.M)
        functions = {}
        for source, function in found:
            exec(source, given, functions)
            yield function, examine(functions[function]).status

    code = "\n".join(cell.source for cell in code_cells(lesson))
    blanks, solutions = dict(judged(code, r"my_\w+")), dict(judged(prose(lesson), r"my_\w+"))
    assert blanks.keys() == solutions.keys()
    assert set(blanks.values()) == {UNTRIED} and set(solutions.values()) == {RIGHT}
    assert all(status == RIGHT for _, status in judged(code, r"(?!search)\w+_by_loop"))


@each_lesson
def test_decimals_in_the_prose_stand_in_the_outputs(lesson):
    """Formulas are left out: their numbers are worked by hand, in the text itself."""
    shown = [cell.source for cell in code_cells(lesson)]
    shown += [o.get("text") or o.data["text/plain"] for o in outputs(lesson)]
    numbers = [float(number) for number in re.findall(r"\d+\.?\d*", "\n".join(shown))]
    plain = re.sub(r"\$.*?\$|`.*?`|\(http.*?\)|section [\d.]+", "", without_code(prose(lesson)))
    for quoted in re.findall(r"\d+\.\d+", plain):
        near = 0.5001 * 10 ** -len(quoted.split(".")[1])
        assert any(abs(float(quoted) - number) <= near for number in numbers), quoted


@each_lesson
def test_links_stay_within_the_lessons(lesson):
    """`pgtutor lab` lays out nothing else."""
    links = re.findall(r"\]\((?!https:)(\S+?)\)", without_code(prose(lesson)))
    assert links and {link.removesuffix(".ipynb") for link in links} <= NOTEBOOKS.keys()
