"""Every setting of a run, in three groups. Names are unique, so `--set KEY=VALUE` needs no prefix.

The defaults are the `laptop` preset.
"""

import difflib
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from pgtutor import UserError

MAX_BEAM = 64
MAX_SUMMARY_TOKENS = 1000


def _setting(default: Any, low: float = 0, high: float = math.inf, choices: tuple = ()) -> Any:
    return field(default=default, metadata={"low": low, "high": high, "choices": choices})


def _require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


class _Checked:
    """Checks each field against its declared type and range."""

    def __post_init__(self) -> None:
        for spec in fields(self):  # type: ignore[arg-type]
            value, kind = getattr(self, spec.name), type(spec.default)
            allowed = (int, float) if kind is float else (kind,)
            _require(
                type(value) in allowed,
                f"{spec.name} must be of type {kind.__name__}, not {value!r}.",
            )
            if choices := spec.metadata.get("choices"):
                _require(value in choices, f"{spec.name} must be one of {choices}, not {value!r}.")
            elif spec.metadata:
                low, high = spec.metadata["low"], spec.metadata["high"]
                span = f"at least {low}" if high == math.inf else f"between {low} and {high}"
                fits = math.isfinite(value) and low <= value <= high
                _require(fits, f"{spec.name} must be {span}, not {value}.")


@dataclass(frozen=True)
class ModelConfig(_Checked):
    vocab_size: int = _setting(10_000, low=5)
    min_count: int = _setting(3, low=1)  # rarer words stay out, so the model learns to copy some
    embedding_size: int = _setting(128, low=1)
    hidden_size: int = _setting(128, low=1)
    attention_size: int = _setting(128, low=1)
    max_source: int = _setting(400, low=1)
    tie_output: bool = True  # the output layer shares the embedding's weights
    pointer: bool = True
    heads: int = _setting(1, low=1)
    coverage: bool = True
    coverage_in_score: bool = True  # False leaves w_c at zero: coverage as a loss only
    hard_switch: bool = False  # in the late phase and in decoding: copy or generate, never a mix
    selector: bool = False  # a head on the encoder that guesses which words a summary takes
    pointer_dropout: float = _setting(0.0, high=1)
    dropout: float = _setting(0.1, high=0.99)
    initialisation: str = _setting("scaled", choices=("scaled", "paper"))

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(
            self.attention_size % self.heads == 0 and 2 * self.hidden_size % self.heads == 0,
            f"{self.heads} heads must divide both attention_size ({self.attention_size}) "
            f"and the encoder's width ({2 * self.hidden_size}).",
        )
        _require(
            self.pointer or not self.pointer_dropout,
            "Pointer dropout needs a pointer: leave out --no-pointer or --pointer-dropout.",
        )
        _require(self.pointer or not self.hard_switch, "hard_switch needs a pointer.")


# The settings that fix which weights a model has.
SHAPE = (
    "vocab_size",
    "min_count",
    "embedding_size",
    "hidden_size",
    "attention_size",
    "tie_output",
    "pointer",
    "heads",
)


@dataclass(frozen=True)
class TrainingConfig(_Checked):
    steps: int = _setting(4000, low=1)  # both phases together
    late_steps: int = _setting(800)
    batch_size: int = _setting(32, low=1)
    late_batch_size: int = _setting(16, low=1)
    optimizer: str = _setting("adamw", choices=("adamw", "adagrad"))
    learning_rate: float = _setting(1e-2)
    late_learning_rate: float = _setting(2e-3)
    schedule: str = _setting("linear", choices=("linear", "constant"))
    clip_norm: float = _setting(2.0, low=1e-6)
    curriculum: bool = True  # the base phase starts on the openings of articles
    max_target: int = _setting(100, low=1, high=MAX_SUMMARY_TOKENS)
    coverage_weight: float = _setting(1.0)
    coverage_from_start: bool = False  # in the base phase too
    pointing_loss: str = _setting("none", choices=("none", "naive", "word-prior"))
    pointing_weight: float = _setting(0.0)
    stop_gradient: bool = True  # of the word-prior loss
    scheduled_sampling: float = _setting(0.0, high=1)  # the rate that the late phase rises to
    selection_weight: float = _setting(10.0)  # of the selector's loss, if there is a selector
    favour: str = ""  # COLUMN=VALUE: such rows of the training data come more often
    favour_times: int = _setting(4, low=1, high=100)  # in each epoch
    validate_every: int = _setting(400, low=1)
    validation_size: int = _setting(400, low=1)
    seed: int = _setting(0, high=2**32 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(
            self.late_steps <= self.steps,
            f"--late-steps ({self.late_steps}) cannot exceed --steps ({self.steps}), the total.",
        )
        _require(
            self.pointing_loss != "none" or not self.pointing_weight,
            "--pointing-weight needs a --pointing-loss to weigh.",
        )
        _require(
            self.stop_gradient or self.pointing_loss == "word-prior",
            "stop_gradient=false needs --pointing-loss word-prior.",
        )
        _require(
            not self.favour or all(part.strip() for part in self.favour.partition("=")),
            f"favour takes COLUMN=VALUE, such as outlet=dailymail, not '{self.favour}'.",
        )


@dataclass(frozen=True)
class DecodingConfig(_Checked):
    beam: int = _setting(4, low=1, high=MAX_BEAM)
    min_length: int = _setting(50, high=MAX_SUMMARY_TOKENS)
    max_length: int = _setting(120, low=1, high=MAX_SUMMARY_TOKENS)
    block_trigrams: bool = True
    unk: bool = False  # whether a summary may hold UNK
    select: int = _setting(0)  # show the decoder only the best sentences, this many tokens of them
    splice_penalty: float = _setting(0.0, high=20)  # nats, for leaving the article in mid-sentence
    start_penalty: float = _setting(0.0, high=20)  # nats, for starting in mid-sentence

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(
            self.min_length <= self.max_length,
            f"--min-length ({self.min_length}) cannot exceed --max-length ({self.max_length}).",
        )

    def updated(self, **settings: Any) -> "DecodingConfig":
        """These settings in place of a model's own.

        A length that is asked for moves the other, and a longer summary gets more to draw on.
        """
        _refuse_unknown(settings, list(asdict(self)))
        if isinstance(longest := settings.get("max_length"), int):
            settings.setdefault("min_length", max(min(self.min_length, longest), 0))
        if isinstance(shortest := settings.get("min_length"), int):
            settings.setdefault("max_length", max(self.max_length, shortest))
            if self.select:
                settings.setdefault("select", self.select + max(shortest - self.min_length, 0))
        return replace(self, **settings)


# What only a late phase does, besides adding coverage, and the values that turn it off.
LATE_PHASE_OFF = {
    "pointing_loss": "none",
    "pointing_weight": 0.0,
    "stop_gradient": True,
    "hard_switch": False,
    "scheduled_sampling": 0.0,
}


@dataclass(frozen=True)
class Config:
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()
    decoding: DecodingConfig = DecodingConfig()

    def __post_init__(self) -> None:
        _require(
            self.model.pointer or self.training.pointing_loss == "none",
            "A pointing loss needs a pointer: leave out --no-pointer or --pointing-loss.",
        )
        _require(
            self.model.coverage or not self.training.coverage_from_start,
            "coverage_from_start contradicts --no-coverage.",
        )
        _require(
            self.model.selector or not self.decoding.select,
            "--select needs a model that has a selector: one trained with --set selector=true.",
        )
        settings = self.settings()
        for key, off in LATE_PHASE_OFF.items():
            _require(
                self.training.late_steps or settings[key] == off,
                f"{key} belongs to the late phase, which --late-steps 0 leaves out.",
            )

    def base_phase(self) -> "Config":
        """The same run, stopped where its late phase would begin."""
        steps, coverage = (
            self.training.steps - self.training.late_steps,
            self.training.coverage_from_start,
        )
        return self.updated(steps=steps, late_steps=0, coverage=coverage, **LATE_PHASE_OFF)

    def settings(self) -> dict[str, Any]:
        return asdict(self.model) | asdict(self.training) | asdict(self.decoding)

    def updated(self, **settings: Any) -> "Config":
        _refuse_unknown(settings, list(self.settings()))

        def own(group: Any) -> dict[str, Any]:
            return {key: settings[key] for key in asdict(group) if key in settings}

        model = replace(self.model, **own(self.model))
        training = replace(self.training, **own(self.training))
        return Config(model, training, self.decoding.updated(**own(self.decoding)))


def parse_setting(assignment: str) -> tuple[str, Any]:
    """Read KEY=VALUE, giving the value the type of that setting."""
    key, equals, text = assignment.partition("=")
    key, defaults = key.strip().replace("-", "_"), Config().settings()
    _require(equals, f"--set takes KEY=VALUE, not '{assignment}'.")
    _refuse_unknown({key: text}, list(defaults))
    kind = type(defaults[key])
    try:
        return key, {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise UserError(f"{key} must be {wanted}, not '{text}'.") from None


def _refuse_unknown(settings: Mapping[str, Any], known: list[str]) -> None:
    for key in settings:
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"They are: {', '.join(known)}."
            raise UserError(f"There is no setting '{key}'. {hint}")
