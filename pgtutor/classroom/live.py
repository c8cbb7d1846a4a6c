"""Train and run models that use a learner's functions in place of the package's own."""

import dis
import inspect
import sys
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from pgtutor import UserError, api, resources
from pgtutor.batches import Batch
from pgtutor.classroom.exercise import Function
from pgtutor.classroom.runs import train_and_keep
from pgtutor.corpora import Newswire
from pgtutor.mechanisms import PLAIN, Mechanisms
from pgtutor.model import ModelOutput, PointerGenerator, State
from pgtutor.summarizer import Summarizer
from pgtutor.text import tokenize
from pgtutor.training.presets import PRESETS

# The `toy` preset, cut down so that plain functions train it in seconds on one core.
NEWSWIRE = Newswire(train_size=4000, held_out_size=100, most_people=3)
SETTINGS: dict[str, Any] = {
    "attention_size": 32,
    "batch_size": 16,
    "late_batch_size": 16,
    "learning_rate": 2e-2,
    "validate_every": 1000,
    "max_length": 70,
}


def bundle(*functions: Function, others: Mechanisms = PLAIN) -> Mechanisms:
    """Return the plain mechanisms, with each function replacing the one that it is named after.

    Both `my_attention_scores` and `dot_attention_scores` replace `attention_scores`.
    """
    return replace(others.replace(**{_mechanism_of(f): f for f in functions}), plain=True)


def _mechanism_of(function: Function) -> str:
    name = getattr(function, "__name__", repr(function))
    found = [mechanism for mechanism in Mechanisms.names() if f"_{mechanism}_" in f"_{name}_"]
    if not found:
        raise UserError(
            f"'{name}' is not a function that is named after a mechanism, as my_attention_scores "
            f"is. The mechanisms are: {', '.join(Mechanisms.names())}."
        )
    return max(found, key=len)


def _is_blank(function: Function) -> bool:
    """Whether `function` still only raises, as an exercise does before it is written."""
    if not inspect.isfunction(function):
        return False
    return not any(step.opname.startswith("RETURN") for step in dis.get_instructions(function))


def load_as(model_class: type, model: str, *functions: Function) -> Summarizer:
    """Load a shipped model's weights into a lesson's class, which then calls these `functions`."""
    return api.load(model, model_class=completed(model_class)).with_mechanisms(bundle(*functions))


def train_live(
    *functions: Function, init: str | Summarizer | None = None, label: str = "", **settings: Any
) -> Summarizer:
    """Train a tiny model on NEWSWIRE with the learner's `functions`, and return it.

    Without `init` this trains a base phase. With a model or its name as `init`, it trains a late
    phase from that model, and keeps that model's code where none is given. `settings` are those of
    `pgtutor.train`, and `model_class` may be any lesson's class. In a notebook, the loss is drawn
    as it goes, under the name `label`.
    The run is kept under runs/. The same call resumes it, until its code or settings change.
    """
    for function in functions:
        if _is_blank(function):
            raise UserError(f"{function.__name__} is not written yet, so nothing can train on it.")
    start = init.folder.path if isinstance(init, Summarizer) else init
    if start is None:
        settings = SETTINGS | {"late_steps": 0} | settings
    options: dict[str, Any] = {"init": start, "mechanisms": bundle(*functions), "device": "cpu"}
    if settings.get("model_class"):
        settings["model_class"] = completed(settings["model_class"])
    if isinstance(init, Summarizer):
        settings.setdefault("model_class", init.code.model_class)
        settings.setdefault("loss_function", init.code.loss_function)
        options["mechanisms"] = bundle(*functions, others=init.code.mechanisms)
    code = [*functions, settings.get("model_class"), settings.get("loss_function")]
    names = [getattr(part, "__name__", "") for part in code]
    yours = [name for name in names if name.startswith(("my_", "My"))]
    if yours:
        print(f"Training with your {', '.join(yours)}.")
    if "watch" not in settings and "IPython" in sys.modules:
        from pgtutor.classroom.watching import GrowingCurve

        toy = PRESETS["toy"].training
        steps = toy.steps if init is None else settings.get("late_steps", toy.late_steps)
        options["watch"] = GrowingCurve(settings.get("steps", steps), label or "your run").follow
    settings.setdefault("save_every", 50)
    return train_and_keep(label or "your run", NEWSWIRE, **options, **settings)


def score_live(model: Summarizer, **decoding: Any) -> dict[str, float]:
    """Score `model` on NEWSWIRE's validation split, with these `decoding` settings."""
    # The plain mechanisms avoid waiting for the fast kernels to compile.
    plain = model.with_mechanisms(replace(model.model.mechanisms, plain=True))
    return score_on_newswire(plain, NEWSWIRE, **decoding)


def score_on_newswire(model: Summarizer, corpus: Newswire, **options: Any) -> dict[str, float]:
    """Return the main scores. "Names" are the reference's words outside the vocabulary."""
    scores = api.evaluate(corpus, model, split="validation", **options)
    references = {story.id: story.summary for story in corpus.stories("validation")}
    kept = [
        word in row["summary"].split()
        for row in scores.articles
        for word in tokenize(references[row["id"]])
        if word not in model.vocabulary
    ]
    return {
        "ROUGE-1": scores["rouge1"],
        "names kept %": 100 * fmean(kept),
        "duplicate 3-grams %": scores["duplicate_ngrams"]["3"],
        "novel 2-grams %": scores["novel_ngrams"]["2"],
        "UNK %": scores["unk"],
        "p_gen": scores["p_gen"],
    }


def try_out(
    function: Function, model: str = "coverage", article: str = "ferry-rescue", **decoding: Any
) -> None:
    """Print the shipped `model`'s summary of a sample `article`, using `function` for ours."""
    name = getattr(function, "__name__", "your function")
    if _is_blank(function):
        print(f"{name} is not tried yet. Put your code in place of the `raise`, and run again.")
        return
    text, shipped = resources.sample_article(article), api.load(model)
    ours = shipped.summarize(text, **decoding)
    yours = shipped.with_mechanisms(bundle(function)).summarize(text, **decoding)
    if yours.tokens == ours.tokens:
        print(f"With {name}, the model writes just what it does with ours:\n\n{yours}")
    else:
        print(f"With ours:\n{ours}\n\nWith {name}:\n{yours}")


def completed(model_class: Any) -> Any:
    """Subclass a lesson's model class, from lesson 03 on, so that the package can run it."""
    if issubclass(model_class, PointerGenerator):
        return model_class
    takes_coverage = len(inspect.signature(model_class.step).parameters) == 5

    class Completed(model_class):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            if not takes_coverage:  # Every stored model has one, if only of zeros.
                self.w_c = nn.Parameter(torch.zeros_like(self.v))

        def forward(self, batch: Batch) -> ModelOutput:
            output = super().forward(batch)
            attention = output.attention
            if attention.dim() == 3:  # It has no axis for heads.
                attention = attention[:, None]
            coverage = getattr(output, "coverage", None)
            p_gen_used = getattr(output, "p_gen_used", output.p_gen)
            return ModelOutput(
                output.encoded, output.log_likelihood, attention, coverage, output.p_gen, p_gen_used
            )

        def step(
            self, encoded: Any, previous: Tensor, state: State, coverage: Tensor
        ) -> tuple[Tensor, Tensor, State, Tensor]:
            """A lesson's class has no beam axis, so each hypothesis becomes a row of the batch."""
            shape = previous.shape
            rows = (part.repeat_interleave(shape[1], dim=0) for part in vars(encoded).values())
            given = [type(encoded)(*rows), previous.reshape(-1, 1), state]
            if takes_coverage:
                *found, after = super().step(*given, coverage.flatten(0, 1)[:, None])
                coverage = after.reshape(coverage.shape)
            else:
                found = super().step(*given)
            return found[0].reshape(*shape, -1), found[1].reshape(shape), found[2], coverage

    Completed.__name__ = model_class.__name__
    return Completed
