"""What must hold of the stored lessons. nbval runs them."""

import ast
import copy
import json
import math
import re
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import nbformat
import pytest
import torch
from build_lessons import (
    code_cells,
    defined_in,
    has_present_package,
    is_fresh,
    map_of,
    package_losses,
    synchronise,
)
from helpers import solution_of

import pgtutor
from pgtutor import resources
from pgtutor.batches import Batch, Example
from pgtutor.classroom import NEWSWIRE, examine, load_as
from pgtutor.classroom.exercise import Draw
from pgtutor.config import ModelConfig, TrainingConfig
from pgtutor.corpora.cache import build_vocabulary
from pgtutor.mechanisms import Mechanisms
from pgtutor.metrics.overlap import duplication
from pgtutor.model import PointerGenerator
from pgtutor.text import END, PAD, START, ExtendedVocabulary, tokenize
from pgtutor.training.presets import PRESETS
from pgtutor_exercises.checking import RIGHT, UNTRIED
from pgtutor_exercises.trials import random_batch, random_model

NOTEBOOKS = {path.stem: nbformat.read(path, as_version=4) for path in resources.lessons()}
each_lesson = pytest.mark.parametrize("lesson", NOTEBOOKS.values(), ids=NOTEBOOKS)
# The tour and the capstone have forms of their own. test_capstone.py has the latter's rules.
with_exercises = pytest.mark.parametrize(
    "name", [n for n in NOTEBOOKS if n[:2] not in ("00", "13")]
)


def prose(lesson):
    cells = (cell for cell in lesson.cells if cell.cell_type == "markdown")
    return "\n\n".join(cell.source for cell in cells if "map" not in cell.metadata.get("tags", []))


def without_code(markdown):
    return re.sub(r"```.*?```|\$\$.*?\$\$", "", markdown, flags=re.DOTALL)


def outputs(lesson):
    return [output for cell in code_cells(lesson) for output in cell.outputs]


def run_definitions(source, names):
    """Run a cell's imports, definitions and constants, and none of its experiments."""
    kinds = ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef
    for node in ast.parse(re.sub(r"(?m)%pip.*", "", source)).body:
        if isinstance(node, kinds) or re.match("(State|LOG_ZERO) = ", ast.unparse(node)):
            exec(compile(ast.Module([node], []), "<lesson>", "exec"), names)


def pastes_the_model(cell):
    return "Encoded" in defined_in(cell.source)


# {(lesson's number, class's name): the cell} for each copy of the model class
PASTED = {
    (name[:2], defined_in(cell.source)[-1]): cell
    for name, lesson in NOTEBOOKS.items()
    for cell in filter(pastes_the_model, code_cells(lesson))
}


def pasted_class(number, name):
    names = {"__name__": __name__}
    run_definitions(PASTED[number, name].source, names)
    return names[name]


def test_the_course_is_whole_and_builds_every_mechanism():
    assert [int(name[:2]) for name in NOTEBOOKS] == list(range(len(NOTEBOOKS))) and len(
        NOTEBOOKS
    ) >= 16
    cells = [cell for lesson in NOTEBOOKS.values() for cell in code_cells(lesson, "mechanism")]
    built = [name for cell in cells for name in defined_in(cell.source)]
    assert sorted(built) == sorted(Mechanisms.names())


@each_lesson
def test_mechanisms_are_the_packages_lines_and_outputs_are_fresh(lesson):
    again = nbformat.from_dict(json.loads(json.dumps(lesson)))
    synchronise(again)
    assert again == lesson and is_fresh(lesson), "run: python tools/build_lessons.py"
    code_cells(again)[-1].source += "\n1"
    assert not is_fresh(again)


@each_lesson
def test_outputs_were_made_by_the_present_package(lesson):
    assert has_present_package(lesson), "run: python tools/build_lessons.py"


def test_a_change_to_what_the_package_computes_makes_outputs_stale(monkeypatch):
    lesson = nbformat.from_dict({"metadata": {"pgtutor": {"losses": package_losses()}}})
    monkeypatch.setattr("build_lessons.package_losses", package_losses.__wrapped__)
    assert has_present_package(lesson)
    context = PointerGenerator.context
    monkeypatch.setattr(PointerGenerator, "context", lambda *given: 2 * context(*given))
    assert not has_present_package(lesson)


def test_a_new_lesson_gets_a_place_on_the_map(monkeypatch):
    paths = [*resources.lessons(), Path("16_long_documents.ipynb")]
    monkeypatch.setattr(resources, "lessons", lambda: paths)
    assert "→ [long documents](16_long_documents.ipynb)" in map_of(NOTEBOOKS["03_copying"])


@each_lesson
def test_stored_outputs_are_clean(lesson):
    assert all(cell.execution_count for cell in code_cells(lesson))
    assert not any(cell.outputs for cell in code_cells(lesson, "no-stored-output"))
    meant = [output for cell in code_cells(lesson, "warns") for output in cell.outputs]
    for output in outputs(lesson):
        assert output.output_type != "error" and (output.get("name") != "stderr" or output in meant)
        if "image/png" in output.get("data", {}):
            assert len(output.metadata["image/png"]["alt"]) > 20


@with_exercises
def test_a_lesson_has_its_parts(name):
    lesson, markdown = NOTEBOOKS[name], prose(NOTEBOOKS[name])
    assert 1500 <= len(without_code(markdown).split()) <= 3500
    assert sum("image/png" in output.get("data", {}) for output in outputs(lesson)) >= 4
    short = [
        cell
        for cell in code_cells(lesson)
        if cell not in code_cells(lesson, "hide-input") and not pastes_the_model(cell)
    ]
    assert max(len(cell.source.splitlines()) for cell in short) <= 36
    turns = len(re.findall(r"### Your turn \d \(\d+ minutes\)", markdown))
    assert 3 <= turns <= 6
    assert markdown.count("<summary>Hint") == markdown.count("<summary>Solution") == turns
    assert markdown.count("**Predict.**") == markdown.count("<summary>Answer") >= 2
    for part in ("you will be able to", "**Time:**", "## Recap", "**Mistakes", "**Further reading"):
        assert part in markdown
    assert code_cells(lesson, "test") and "map" in lesson.cells[1].metadata.tags
    teaching = [cell for cell in code_cells(lesson) if cell not in code_cells(lesson, "test")]
    assert not any(
        re.search(r'(?m)^ {,4}assert |\balt =|"(small-|1h|4h)', cell.source) for cell in teaching
    )


@with_exercises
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


@with_exercises
def test_solutions_and_loops_are_right_and_blanks_are_untried(name):
    """Each is written differently from its reference, so these also test the checks."""
    lesson, names, checked = NOTEBOOKS[name], {"__name__": __name__}, 0
    for cell in code_cells(lesson):
        run_definitions(cell.source, names)
        for defined in defined_in(cell.source):
            if re.fullmatch(r"(?!search)\w+_by_loop", defined):
                assert examine(names[defined], defined.removesuffix("_by_loop")).status == RIGHT
            elif re.match("my_|My", defined):
                assert examine(names[defined]).status == UNTRIED
                run_definitions(solution_of(lesson, defined), names)
                assert (finding := examine(names[defined])).status == RIGHT, finding
                checked += 1
            elif (
                "reference" in cell.metadata.get("tags", [])
                and f"yours_or({defined})" in cell.source
            ):
                assert (finding := examine(names[defined])).status == RIGHT, finding
    assert checked >= 3


@with_exercises
def test_a_lesson_has_a_long_checked_exercise(name):
    lesson = NOTEBOOKS[name]
    blanks = re.findall(
        r"(?m)^check\(([mM]y\w+)\)", "\n".join(c.source for c in code_cells(lesson))
    )
    lengths = [len(solution_of(lesson, blank).strip().splitlines()) for blank in blanks]
    assert 15 <= max(lengths) <= 40


@pytest.mark.parametrize(("number", "name"), PASTED)
def test_a_pasted_class_computes_what_the_core_does(number, name):
    settings = {
        "Encoder": {"pointer": False},
        "Seq2Seq": {"pointer": False},
        "CopyingModel": {},
        "CoverageModel": {"coverage": True},
        "ReadyForHeads": {"coverage": True},
        "MultiHeadModel": {"coverage": True, "heads": 2},
        "PointerGenerator": {"coverage": True, "heads": 2, "pointer_dropout": 0.5},
    }[name]
    batch, found = random_batch(Draw(0)), []
    for model_class in (pasted_class(number, name), PointerGenerator):
        model = random_model(model_class, Draw(0), **settings).train()
        encoded, start = model.encode(batch.source)
        results = [encoded.keys[encoded.mask], encoded.values[encoded.mask], *start]
        if name != "Encoder":
            torch.manual_seed(0)  # for pointer dropout
            results.append(model(batch).log_likelihood[batch.targets != PAD])
        found.append([*results, torch.autograd.grad(results[-1].sum(), model.embedding.weight)])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("number", "name", "shipped"),
    [
        ("03", "CopyingModel", "no-pointer"),
        ("03", "CopyingModel", "pointer"),
        ("05", "CoverageModel", "coverage"),
        ("06", "MultiHeadModel", "four-heads"),
        ("07", "PointerGenerator", "pointer-dropout"),
    ],
)
def test_a_pasted_class_writes_what_the_core_does_with_shipped_weights(number, name, shipped):
    articles = list(map(resources.sample_article, resources.sample_names()[:2]))
    expected = [pgtutor.load(shipped).summarize(text, max_length=25).text for text in articles]
    model = load_as(pasted_class(number, name), shipped)
    assert model.summarize_many(articles, max_length=25) == expected


@pytest.mark.slow
def test_the_lessons_own_cells_make_a_working_summariser():
    """The mechanisms, class, objective, loop and search, with none of the package's."""
    cells = [cell for lesson in NOTEBOOKS.values() for cell in code_cells(lesson, "mechanism")]
    cells.append(PASTED["11", "PointerGenerator"])
    cells += code_cells(NOTEBOOKS["05_coverage"], "carried")
    for lesson in ("05_coverage", "08_pointing_losses", "11_cnn_dailymail"):
        cells += [c for c in code_cells(NOTEBOOKS[lesson], "reference") if not pastes_the_model(c)]
    code = "\n".join(cell.source for cell in cells)
    assert not re.search(r"pgtutor\.(model|trainer|beam_search|fast|training)\b", code)
    own = {"__name__": __name__, "torch": torch, "Tensor": torch.Tensor, "math": math, "copy": copy}
    own |= {"fmean": fmean, "TrainingConfig": TrainingConfig, "START": START, "END": END}
    run_definitions(code, own)

    vocabulary = build_vocabulary(NEWSWIRE, size=400, min_count=3)
    examples = [
        Example.encode(tokenize(story.article), tokenize(story.summary), vocabulary, 150, 70)
        for story in NEWSWIRE.stories("train")
    ]
    batches = 3 * [Batch.of(examples[start : start + 16]) for start in range(16, 4000, 16)]
    mechanisms = SimpleNamespace(**{name: own[name] for name in Mechanisms.names()})
    torch.manual_seed(0)
    config = ModelConfig(embedding_size=48, hidden_size=48, attention_size=32, dropout=0.0)
    model = own["PointerGenerator"](config, vocabulary, mechanisms)

    def loss_of(model, batch):
        return own["compute_loss"](model, batch, TrainingConfig(coverage_weight=3.0))["loss"]

    for coverage, some in ((False, batches[:400]), (True, batches[400:650])):
        model.config = replace(config, coverage=coverage)
        own["train_phase"](
            model, loss_of, some, [Batch.of(examples[:16])], 0.02, 1000, lambda *_: 0
        )

    summaries, kept = [], []
    for story in list(NEWSWIRE.stories("validation"))[:40]:
        extended = ExtendedVocabulary(vocabulary, tokens := tokenize(story.article))
        with torch.no_grad():
            search = own["for_search"](model.eval(), torch.tensor([extended.encode(tokens)]))
            summaries.append(extended.decode(own["beam_search"](*search, 4, 35, 70, False)))
        kept += [
            word in summaries[-1] for word in tokenize(story.summary) if word not in vocabulary
        ]
    assert fmean(kept) > 0.9 and fmean(duplication([own])["3"] for own in summaries) < 5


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


@pytest.mark.parametrize("colab", [False, True])
def test_a_long_run_on_colab_is_kept_in_google_drive(colab, monkeypatch):
    cells = code_cells(NOTEBOOKS["11_cnn_dailymail"])
    recipes = {"gpu": {}, "paper": {}}
    mounted, names = [], {"RECIPES": recipes, "sys": sys, "Path": Path}
    if colab:
        drive = SimpleNamespace(mount=mounted.append)
        monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(drive=drive))
    exec(next(cell.source for cell in cells if "drive.mount" in cell.source), names)
    assert names["runs"].is_relative_to(Path(*mounted, "MyDrive") if colab else "runs")
    for mode, settings in recipes.items():
        assert bool(settings) == colab
        if colab:  # Drive's free 15 GB must hold every checkpoint.
            between_saves = min(settings["save_every"], settings["validate_every"])
            assert PRESETS[mode].training.steps / between_saves <= 20
