"""A run folder: what it holds and how each file is read and written. Nothing is pickled."""

import json
import zlib
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from pgtutor import UserError
from pgtutor.config import Config
from pgtutor.corpora.splitting import SeenRows
from pgtutor.model import PointerGenerator
from pgtutor.support.files import read_stored, replacing, write_json, write_json_lines
from pgtutor.text import Vocabulary
from pgtutor.training.own_code import Part, Record
from pgtutor.training.phases import base_phase_of

FORMAT_VERSION = 4
_REMEDY = "Restore it from a copy, or train again."
_GROUPS = ("model", "training", "decoding")


@dataclass(frozen=True)
class RunConfig:
    """The content of config.json."""

    config: Config
    preset: str
    data: dict[str, str]  # its name, and its training split's fingerprint and content digest
    init: dict[str, Any] | None = None  # the starting model: its name, checksum and steps so far
    minutes: float | None = None  # what the number of steps was derived from
    from_data: dict[str, Any] = field(default_factory=dict)  # defaults that were fitted to the data
    code: Record | None = None  # its parts that are not pgtutor's. Formats 1 and 2 do not say.

    @property
    def earlier_steps(self) -> int:
        return self.init["steps"] if self.init else 0


@dataclass
class TrainState:
    """How far a run has come. It is saved with the weights and the optimizer's state."""

    step: int = 0
    best_loss: float | None = None  # on validation, within the current phase
    unlogged: list[dict[str, float]] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)  # the lines of metrics.jsonl
    start_loss: float | None = None  # the starting model's on validation, when fine-tuning


class RunFolder:
    """The files of a run, or of a model that was exported from one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.json"
        self.vocabulary_file = path / "vocabulary.json"
        self.model_file = path / "model.safetensors"
        self.checkpoint_file = path / "resume.safetensors"
        self.rows_file = path / "rows.safetensors"
        self.metrics_file = path / "metrics.jsonl"

    @property
    def base(self) -> "RunFolder":
        """The model as the base phase left it, kept so that other late phases can start there."""
        return RunFolder(self.path / "base")

    def existing_files(self) -> list[Path]:
        """The files in the folder that writing a model there would replace."""
        files = [self.config_file, self.vocabulary_file, self.model_file]
        files += [self.checkpoint_file, self.rows_file, self.metrics_file]
        return [file for file in files if file.exists()]

    def keep_base(self, model: PointerGenerator, history: list[dict[str, Any]]) -> None:
        whole = self.read_config()
        self.base.write_model(model)
        self.base.write_rows(self.read_rows())
        self.base.write_metrics(history)
        self.base.write_config(
            replace(whole, config=base_phase_of(whole.config)), self.read_vocabulary()
        )

    def write_config(self, run_config: RunConfig, vocabulary: Vocabulary) -> None:
        write_json(self.vocabulary_file, asdict(vocabulary))
        about = asdict(run_config)
        groups = about.pop("config")
        write_json(self.config_file, {"format_version": FORMAT_VERSION, **about, **groups})

    def read_config(self) -> RunConfig:
        stored = _read_json(self.config_file)
        try:
            settings = {key: value for group in _GROUPS for key, value in stored.pop(group).items()}
            if stored.get("code") is not None:
                stored["code"] = {role: Part(**part) for role, part in stored["code"].items()}
            return RunConfig(Config().updated(**settings), **stored)
        except (KeyError, TypeError, AttributeError, UserError) as error:
            raise _damaged(self.config_file, f"not a run's config: {error}") from error

    def read_vocabulary(self) -> Vocabulary:
        try:
            vocabulary = Vocabulary(**_read_json(self.vocabulary_file))
            vocabulary.priors()
        except (TypeError, AttributeError, ZeroDivisionError) as error:
            raise _damaged(self.vocabulary_file, "not a vocabulary") from error
        return vocabulary

    def write_model(self, model: PointerGenerator, half: bool = False) -> None:
        weights = model.state_dict()
        _write_tensors(self.model_file, {k: w.half() if half else w for k, w in weights.items()})

    def read_weights(self) -> dict[str, Tensor]:
        return _read_tensors(self.model_file)[0]

    def read_model(self, model: PointerGenerator, weights: dict[str, Tensor] | None = None) -> None:
        """Load the stored weights into `model`, or else `weights` that were made from them."""
        _load_weights(model, weights or self.read_weights(), self.model_file)

    def write_rows(self, rows: SeenRows | None) -> None:
        if rows:
            _write_tensors(self.rows_file, {k: torch.tensor(v) for k, v in vars(rows).items()})

    def read_rows(self) -> SeenRows | None:
        """None for a model of the first release, which kept no record."""
        if not self.rows_file.exists():
            return None
        hashes, _ = _read_tensors(self.rows_file)
        return SeenRows(hashes["train"].numpy(), hashes["validation"].numpy())

    def model_checksum(self) -> int:
        return _checksum(self.read_weights())

    def save_checkpoint(
        self, model: PointerGenerator, optimizer: torch.optim.Optimizer, state: TrainState
    ) -> None:
        tensors = {f"model/{name}": weight for name, weight in model.state_dict().items()}
        for index, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
        _write_tensors(self.checkpoint_file, tensors, asdict(state))

    def load_checkpoint(
        self, model: PointerGenerator, optimizer: torch.optim.Optimizer
    ) -> TrainState:
        tensors, state = _read_tensors(self.checkpoint_file)
        weights: dict[str, Tensor] = {}
        states: dict[int, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            kind, *index, name = key.split("/")
            (weights if kind == "model" else states.setdefault(int(index[0]), {}))[name] = tensor
        _load_weights(model, weights, self.checkpoint_file)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
        return TrainState(**state)

    def saved_step(self) -> int:
        """The step from which the run would resume."""
        return _read_tensors(self.checkpoint_file)[1]["step"]

    def write_metrics(self, history: list[dict[str, Any]]) -> None:
        write_json_lines(self.metrics_file, history)

    def read_metrics(self) -> list[dict[str, Any]]:
        if not self.metrics_file.exists():
            return []
        try:
            return [json.loads(line) for line in self.metrics_file.read_bytes().splitlines()]
        except ValueError as error:
            raise _damaged(self.metrics_file, error) from error


class ReadOnlyRunFolder(RunFolder):
    """The folder as every rank but 0 sees it under DDP."""

    def _skip(self, *arguments: Any, **options: Any) -> None:
        pass

    keep_base = write_config = write_model = save_checkpoint = write_metrics = write_rows = _skip


def _damaged(path: Path, cause: object) -> UserError:
    if not path.exists():
        return UserError(f"{path.parent} is not a whole model: it has no {path.name}.")
    return UserError(f"{path} is damaged ({cause}). {_REMEDY}")


def _read_json(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise _damaged(path, "it is missing")
    return read_stored(path, FORMAT_VERSION, _REMEDY)


def _checksum(tensors: dict[str, Tensor]) -> int:
    total = 0
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].numpy().data, total)
    return total


def _write_tensors(path: Path, tensors: dict[str, Tensor], extra: Any = None) -> None:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    # One entry, because safetensors orders several at random, and equal runs give equal files.
    about = json.dumps({"checksum": _checksum(tensors), "extra": extra})
    with replacing(path) as partial:
        try:
            safetensors.torch.save_file(tensors, partial, {"pgtutor": about})
        except SafetensorError as error:
            raise OSError(error) from error


def _read_tensors(path: Path) -> tuple[dict[str, Tensor], Any]:
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["pgtutor"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if about["checksum"] != _checksum(tensors):
            raise ValueError("its checksum does not match")
        return tensors, about["extra"]
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise _damaged(path, error) from error


def _load_weights(model: PointerGenerator, weights: dict[str, Tensor], path: Path) -> None:
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise UserError(
            f"The weights in {path} do not fit the model. If they were trained with another "
            "class, pass it as model_class, or give --code FILE.py --class NAME. Otherwise "
            f"config.json or vocabulary.json is damaged. {error}"
        ) from error
