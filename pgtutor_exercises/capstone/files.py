"""Import a learner's file, and hand one of its stages to the checker as a long exercise."""

import sys
import traceback
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from pgtutor import UserError, resources
from pgtutor.classroom.exercise import Draw, Exercise, Trial
from pgtutor.classroom.learner import remember
from pgtutor.support.files import reading
from pgtutor_exercises.capstone import probes
from pgtutor_exercises.capstone.stages import STAGES, Probe, missing_names
from pgtutor_exercises.checking import (
    RIGHT,
    UNTRIED,
    WRONG,
    Finding,
    examine_in_stages,
    list_passed,
    report,
)
from pgtutor_exercises.trials import Found, seeded, tiny_settings

_SHAPES_MATTER = (probes.layers, probes.encoder, probes.methods, probes.forward, probes.steps)


def check_file(path: str | Path, stage: int) -> None:
    """Test one stage of your file. Print that it is right or not written, or raise WrongAnswer."""
    finding = examine_file(path, stage)
    remember(f"stage {stage}", passed=finding.status == RIGHT)
    report(finding)


def your_file_or_ours(path: str | Path) -> Path:
    """Return the learner's file if it passes every stage, or else the example. Say which."""
    if all(examine_file(path, n).status == RIGHT for n in range(1, len(STAGES) + 1)):
        print(f"From here on, the lesson runs YOUR {Path(path).name}.")
        return Path(path)
    print("The lesson runs OUR file. When yours passes every stage, run this cell again.")
    return resources.EXAMPLE


def examine_file(path: str | Path, number: int) -> Finding:
    """Test stage `number` of the file as `check_file` does, and return the result."""
    if number not in range(1, len(STAGES) + 1):
        raise UserError(f"There is no stage {number!r}. They run from 1 to {len(STAGES)}.")
    path, name = Path(path), f"Stage {number} ({STAGES[number - 1].title})"
    if not path.exists():
        return Finding(name, UNTRIED, f"There is no file {path.name} yet. Have you saved it?")
    try:
        file = import_file(path)
    except UserError as error:
        return Finding(name, WRONG, str(error))
    missing = [needed for n in range(1, number + 1) for needed in missing_names(file, n)]
    if missing:
        return Finding(name, UNTRIED, f"{path.name} does not define {', '.join(missing)}.")

    parts = _exercises(number)
    finding, passed = examine_in_stages(name, file, parts)
    if finding.status == RIGHT:
        return replace(finding, detail=list_passed(passed).strip())
    where = f"It stops at: {list(parts)[len(passed)]}."
    return replace(finding, detail=f"{where}{list_passed(passed)}\n{finding.detail}")


def _exercises(number: int) -> dict[str, Exercise]:
    """Each part of a stage as an exercise, whose reference is the example."""
    stage, example = STAGES[number - 1], import_file(resources.EXAMPLE)
    mistakes = {
        message: import_file(resources.EXAMPLE, edit) for message, edit in stage.mistakes.items()
    }

    def exercise(probe: Probe, **options: Any) -> Exercise:
        return Exercise(example, partial(_trial, probe), mistakes, tolerance=1e-3, **options)

    parts = {title: exercise(probe) for title, probe in stage.parts.items()}
    if number == len(STAGES):
        title = "the shipped `coverage` model on a sample article"
        parts[title] = exercise(probes.shipped_summary, cases=1)
    return parts


def _trial(probe: Probe, draw: Draw) -> tuple[Trial]:
    def run(file: Any) -> Found:
        with seeded(draw.trial):
            return probe(file, Draw(draw.trial))  # A new Draw gives each file the same inputs.

    function = probe.func if isinstance(probe, partial) else probe
    if function not in _SHAPES_MATTER:
        return (Trial("", run),)
    sizes = draw.sizes | tiny_settings(draw)
    axes = ["vocab", "hidden", "embedding_size", "attention_size"]
    if function is probes.methods:
        axes += ["batch", "src", "tgt"]
    return (Trial(f"a model with {', '.join(f'{axis} = {sizes[axis]}' for axis in axes)}", run),)


def import_file(path: str | Path, edit: tuple[str, str] = ("", "")) -> Any:
    """Run the file afresh as a module, after replacing the first text of `edit` by the second."""
    path, module = Path(path), ModuleType("pgtutor_checked_file")
    with reading(path):
        source = path.read_bytes().replace(edit[0].encode(), edit[1].encode())
    module.__file__, sys.modules[module.__name__] = str(path), module  # A dataclass looks there.
    try:
        exec(compile(source, path, "exec"), vars(module))
    except SystemExit:
        advice = 'Call `main` only under `if __name__ == "__main__":`.'
        raise UserError(f"Importing {path.name} started the program. {advice}") from None
    except Exception as error:  # A learner's code can raise anything.
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f" at line {lines[-1]}" if lines else ""
        cause = f"{type(error).__name__}: {error}"
        raise UserError(f"{path.name} cannot be imported. It raised{where} {cause}") from None
    return module
