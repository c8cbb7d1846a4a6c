"""Run a learner's file beside the example, and report the first place where the two differ."""

import sys
import traceback
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from pgtutor import UserError, api, resources
from pgtutor.classroom.cases import Case, run_case
from pgtutor.classroom.exercise import AXIS_SIZES, Draw, Trial
from pgtutor.classroom.learner import remember
from pgtutor.support.files import reading
from pgtutor_exercises.capstone import probes
from pgtutor_exercises.capstone.stages import STAGES, Probe, missing_names
from pgtutor_exercises.checking import (
    RIGHT,
    UNTRIED,
    WRONG,
    Finding,
    WrongAnswer,
    find_fault,
    judge,
)
from pgtutor_exercises.trials import Found, tiny_settings

_SHAPES_MATTER = (probes.layers, probes.encoder, probes.methods, probes.forward, probes.steps)
_MODEL_SETTINGS = ("embedding_size", "hidden_size", "attention_size", "pointer", "heads")


def check_file(path: str | Path, stage: int) -> None:
    """Test one stage of your file. Print that it is right or not written, or raise WrongAnswer."""
    finding = examine_file(path, stage)
    remember(f"stage {stage}", passed=finding.status == RIGHT)
    if finding.status == WRONG:
        raise WrongAnswer(finding) from None
    print(finding)


def your_file_or_ours(path: str | Path) -> Path:
    """Return the learner's file if it passes every stage, or else the example. Say which."""
    if all(examine_file(path, n).status == RIGHT for n in range(1, len(STAGES) + 1)):
        print(f"From here on, the lesson runs YOUR {Path(path).name}.")
        return Path(path)
    print("The lesson runs OUR file. When yours passes every stage, run this cell again.")
    return resources.EXAMPLE


def examine_file(path: str | Path, number: int) -> Finding:
    if number not in range(1, len(STAGES) + 1):
        raise UserError(f"There is no stage {number!r}. They run from 1 to {len(STAGES)}.")
    path, stage = Path(path), STAGES[number - 1]
    name = f"Stage {number} ({stage.title})"
    if not path.exists():
        return Finding(name, UNTRIED, f"There is no file {path.name} yet. Have you saved it?")
    try:
        file = import_file(path)
    except UserError as error:
        return Finding(name, WRONG, str(error))
    if missing := [own for n in range(1, number + 1) for own in missing_names(file, n)]:
        return Finding(name, UNTRIED, f"{path.name} does not define {', '.join(missing)}.")

    example, parts = import_file(resources.EXAMPLE), dict(stage.parts)
    if number == len(STAGES):
        parts["the shipped `coverage` model on a sample article"] = _shipped_summary
    earlier: list[Case] = []
    for done, (title, probe) in enumerate(parts.items()):
        cases = _cases(probe, example)
        outcomes = [run_case(file, case) for case in cases]
        if judge(name, cases, outcomes).status == RIGHT:
            earlier += cases
            continue
        for message, edit in stage.mistakes.items():
            mistaken = import_file(resources.EXAMPLE, edit)
            # A mistake can be theirs only if it gets as far as they did.
            if not any(find_fault(run_case(mistaken, case), case) for case in earlier):
                for case in cases:
                    case.mistakes[message] = run_case(mistaken, case)
        finding = judge(name, cases, outcomes)
        passed = f" It passed: {'; '.join([*parts][:done])}." * (done > 0)
        where = f"It stops at: {title}.{passed}"
        return replace(finding, detail=f"{where}\n{finding.detail}")
    return Finding(name, RIGHT, f"It passed: {'; '.join(parts)}.")


def _cases(probe: Probe, example: Any) -> list[Case]:
    def run(trial: int, file: Any) -> Found:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(trial)
            return probe(file, Draw(trial))

    cases = []
    for trial, sizes in enumerate(AXIS_SIZES[: 1 if probe is _shipped_summary else None]):
        about = ""
        if (function := getattr(probe, "func", probe)) in _SHAPES_MATTER:
            sizes = sizes | tiny_settings(Draw(trial))
            named = ["vocab", "hidden", "embedding_size", "attention_size"]
            named += ["batch", "src", "tgt"] * (function is probes.methods)
            about = f"a model with {', '.join(f'{axis} = {sizes[axis]}' for axis in named)}"
        case = Case({"trial": Trial(about, partial(run, trial))}, [], tolerance=1e-3)
        cases.append(replace(case, expected=run_case(example, case)))
    return cases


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


def with_shipped_weights(file: Any, name: str, **settings: Any) -> tuple[Any, Any]:
    """Return the file's own model and vocabulary, filled from the shipped model `name`."""
    shipped = api.load(name)
    sizes = {
        key: value for key, value in asdict(shipped.config.model).items() if key in _MODEL_SETTINGS
    }
    model = file.PointerGenerator(file.Config(**sizes | settings), len(shipped.vocabulary))
    model.load_state_dict(model.state_dict() | shipped.model.state_dict())  # It may have buffers.
    return model.eval(), file.Vocabulary(dict(shipped.vocabulary.counts), len(shipped.vocabulary))


def _shipped_summary(file: Any, _: Draw) -> Found:
    model, vocabulary = with_shipped_weights(file, "coverage", min_length=20, max_length=30)
    tokens = file.summarize(model, vocabulary, resources.sample_article("ferry-rescue"))
    return {"the summary": " ".join(tokens)}
