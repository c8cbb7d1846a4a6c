"""The class, mechanisms and loss that a run is trained with: recording them, and finding them.

A run folder holds their names and fingerprints, and never the code. Only a file that the user
names is executed.
"""

import inspect
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from pgtutor import UserError
from pgtutor.extensions.model import ExtendedModel
from pgtutor.mechanisms import TUNED, Mechanisms
from pgtutor.model import PointerGenerator
from pgtutor.support.files import reading
from pgtutor.support.fingerprint import fingerprint
from pgtutor.support.progress import log
from pgtutor.trainer import LossFunction, compute_loss

Files = str | Path | Sequence[str | Path]
PYTHON = f"{sys.implementation.name} {sys.version_info.major}.{sys.version_info.minor}"
_OURS = {"PointerGenerator": PointerGenerator, "compute_loss": compute_loss}


@dataclass(frozen=True)
class Part:
    """What a run records of one class or function that is not pgtutor's."""

    name: str
    file: str  # without its folder, and empty for code from a notebook
    fingerprint: str
    python: str  # A fingerprint covers bytecode, which differs between versions of Python.

    @classmethod
    def of(cls, value: Any) -> "Part":
        """Describe a class or a function as it is now."""
        module = inspect.getmodule(value)
        file = Path(getattr(module, "__file__", None) or "").name
        if module and module.__name__.startswith("pgtutor."):  # a wrapper of a lesson's class
            file = ""
        return cls(_name_of(value), file, fingerprint(value, skip_unreadable=True), PYTHON)

    def matches(self, other: "Part") -> bool:
        """Whether both describe the same code, as far as can be told."""
        if self.python == other.python:
            return self.fingerprint == other.fingerprint
        log.warning(f"{self.name} last ran under {self.python}, so only its name is compared.")
        return self.name == other.name


# The keys are roles: "model_class", "loss_function", or the name of a mechanism.
Record = dict[str, Part]


@dataclass(frozen=True)
class Code:
    """The code that trains or runs a model. The defaults are pgtutor's."""

    model_class: type[PointerGenerator] | None = None
    mechanisms: Mechanisms = TUNED
    loss_function: LossFunction = compute_loss

    def record(self) -> Record:
        """Describe each part that is not pgtutor's."""
        parts: dict[str, Any] = {}
        if self.model_class not in (None, PointerGenerator, ExtendedModel):
            parts["model_class"] = self.model_class
        for role, function in vars(self.mechanisms).items():
            if role != "plain" and function is not getattr(TUNED, role, None):
                parts[role] = function
        if self.loss_function is not compute_loss:
            parts["loss_function"] = self.loss_function
        return {role: Part.of(value) for role, value in parts.items()}


def choose_code(
    run: Path,
    record: Record | None,
    files: Files = (),
    model_class: type[PointerGenerator] | str | None = None,
    mechanisms: Mechanisms | Mapping[str, Any] | None = None,
    loss_function: LossFunction | str | None = None,
    training: bool = False,
) -> Code:
    """The parts that are given, and for the rest of the run's `record`, those in `files`.

    A part may be given by its name in `files`. Unless this is for `training`, a function that is
    missing is an error only when it is called: `using` may yet supply it, and decoding needs
    no loss.
    """
    modules = [_execute(Path(file)) for file in _listed(files)]
    parts: dict[str, Any] = {"model_class": model_class, "loss_function": loss_function}
    if isinstance(mechanisms, Mechanisms):
        parts |= vars(mechanisms)
    elif mechanisms:
        parts |= mechanisms
    for role, value in parts.items():
        if isinstance(value, str):
            parts[role] = _named(value, modules)

    for role, part in (record or {}).items():
        if parts.get(role) is not None:
            continue
        try:
            parts[role] = _recorded(run, role, part, modules)
        except UserError as error:
            if training or role == "model_class":
                raise
            parts[role] = _Missing(str(error))

    chosen_class, chosen_loss = parts.pop("model_class"), parts.pop("loss_function")
    if not isinstance(mechanisms, Mechanisms):
        mechanisms = TUNED.replace(**parts) if parts else TUNED
    return Code(chosen_class, mechanisms, chosen_loss or compute_loss)


def differences(was: Record, now: Record) -> list[str]:
    """How the code differs between two records, in words."""
    found = []
    for role in was | now:
        old, new = was.get(role), now.get(role)
        if old and new and old.matches(new):
            continue
        if old and new and old.name == new.name:
            found.append(f"the {role} {old.name}, or a value that it uses, has changed")
        else:
            old_name, new_name = (part.name if part else "pgtutor's" for part in (old, new))
            found.append(f"{role} was {old_name}, is {new_name}")
    return found


@dataclass(frozen=True)
class _Missing:
    """Stands in for a function of the run that was not given, so that ours never does."""

    message: str

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        raise UserError(self.message)


def _recorded(run: Path, role: str, part: Part, modules: list[ModuleType]) -> Any:
    """The class or function in `modules` that the run was trained with."""
    values = [value for module in modules for value in vars(module).values()]
    values += [getattr(value, role, None) for value in values if isinstance(value, Mechanisms)]
    namesakes = [value for value in values if callable(value) and _name_of(value) == part.name]
    for value in namesakes:
        if part.matches(Part.of(value)):
            return value

    keyword = f"{role}=..."
    if role not in ("model_class", "loss_function"):
        keyword = f"mechanisms=TUNED.replace({role}=...)"
    flag = f", or give --class {part.name}" if role == "model_class" else ""
    trained = f"{run} was trained with its own {role}, {part.name}"
    if namesakes:
        raise UserError(
            f"{trained}, and that code, or a value that it uses, has changed since. Give the "
            f"version that it was trained with. To use the new one on purpose, pass {keyword} in "
            f"Python{flag}."
        )
    if modules:
        trained += ", which the given code does not define"
    file = part.file or "FILE.py"
    raise UserError(
        f"{trained}. If you trust that code, give its file with --code {file}. In Python, pass "
        f'code="{file}" or {keyword}'
    )


def _named(name: str, modules: list[ModuleType]) -> Any:
    for namespace in [*map(vars, modules), _OURS]:
        if callable(namespace.get(name)):
            return namespace[name]
    raise UserError(f"No file that was given with --code defines a class or function '{name}'.")


def _execute(file: Path) -> ModuleType:
    """Run a file as a module, which can import the files beside it."""
    with reading(file):
        source = file.read_bytes()
    module = ModuleType(f"own_code_{file.stem}")  # Its own name might hide a library.
    module.__file__ = str(file.resolve())
    sys.modules[module.__name__] = module
    folder = str(file.resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        code = compile(source, module.__file__, "exec")
    except (SyntaxError, ValueError) as error:
        raise UserError(f"{file} is not a Python file that can be run: {error}") from error
    exec(code, vars(module))
    return module


def _listed(files: Files) -> Sequence[str | Path]:
    return [files] if isinstance(files, str | Path) else files


def _name_of(value: Any) -> str:
    return getattr(value, "__name__", type(value).__name__)
