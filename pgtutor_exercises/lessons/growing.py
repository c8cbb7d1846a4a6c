"""The long exercises of lessons 02, 03, 05, 06 and 07: the model class, as each one grows it.

Each reference is the core's model, with the arguments and results that its lesson asks for.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from pgtutor import model as core
from pgtutor.batches import Batch
from pgtutor.classroom.exercise import Exercise
from pgtutor.mechanisms import PLAIN
from pgtutor.text import PAD
from pgtutor_exercises.trials import Found, gradients, layers, outputs, steps, trial_of


class PointerGenerator(core.PointerGenerator):
    """Lesson 07's class, which adds pointer dropout."""


class MultiHeadModel(core.PointerGenerator):
    """Lesson 06's class, which adds heads."""


class CoverageModel(core.PointerGenerator):
    """Lesson 05's class, whose attention has no axis for heads."""

    def forward(self, batch: Batch) -> Any:
        output = super().forward(batch)
        return replace(output, attention=output.attention[:, 0])


class CopyingModel(CoverageModel):
    """Lesson 03's class, whose `step` neither takes nor returns coverage."""

    def step(self, encoded: Any, previous: Tensor, state: Any, *_: Any) -> Any:
        return super().step(encoded, previous, state, 0.0 * encoded.mask[:, None])[:3]


class Seq2Seq(CopyingModel):
    """Lesson 02's class, whose `step` returns no p_gen either."""

    def step(self, *arguments: Any) -> Any:
        return super().step(*arguments)[::2]


def _changing(base: Any, method: str, change: Callable[..., Any]) -> type:
    """`base` with one method changed. `change` gets the model, the right method and its inputs."""

    def changed(self: Any, *arguments: Any, **options: Any) -> Any:
        def right(*given: Any) -> Any:
            return getattr(base, method)(self, *given, **options)

        return change(self, right, *arguments)

    return type(base.__name__, (base,), {method: changed})


def _returning(base: Any, **fields: Callable[[Any], Tensor]) -> type:
    """`base`, with these fields of its output computed from the right output."""

    def forward(model: Any, right: Any, batch: Batch) -> Any:
        output = right(batch)
        return replace(output, **{name: change(output) for name, change in fields.items()})

    return _changing(base, "forward", forward)


def _calling(base: Any, **functions: Any) -> type:
    """`base`, with these functions in the place of its mechanisms."""
    wrong = PLAIN.replace(**functions)
    return _changing(
        base, "__init__", lambda _, right, config, words, __: right(config, words, wrong)
    )


def _starting_at_zero(model: Any, right: Any, source: Tensor) -> Any:
    encoded, start = right(source)
    return encoded, tuple(0 * part for part in start)


def _random_w_c(model: Any, right: Any) -> None:
    right()
    nn.init.normal_(model.w_c, generator=torch.Generator().manual_seed(0))


def _without(layer: str) -> type:
    """A model that makes this layer, and never calls it."""

    def bypass(model: Any, right: Any) -> None:
        right()
        getattr(model, layer).forward = lambda vectors: vectors

    return _changing(MultiHeadModel, "reset_parameters", bypass)


def _saturated(model: Any, batch: Batch) -> Found:
    model.switch.bias.data += 50
    return outputs("log_likelihood")(model, batch)


def _contexts(model: Any, batch: Batch) -> Found:
    encoded, _ = model.encode(batch.source)
    attention = (
        torch.arange(1.0, 1 + model.config.heads)[:, None, None] * encoded.keys[:, None, :, :4].mT
    )
    return {
        "the values": encoded.values,
        "the context": model.context(encoded, attention.softmax(-1)),
    }


def _draws(model: Any, batch: Batch) -> Found:
    many = Batch(*(rows.repeat(600 // len(rows), 1) for rows in vars(batch).values()))
    output, real = model.train()(many), many.targets != PAD
    forced = output.p_gen_used == 1
    model.config = replace(model.config, pointer_dropout=1.0)
    without = model(many).log_likelihood
    expected = without.where(forced, model.eval()(many).log_likelihood)
    at_first_step = forced[:, :1].expand_as(real)
    share = forced[:, 0].float().mean().item()
    return {
        "one draw decides for a whole summary": forced[real].equal(at_first_step[real]),
        "each summary has a draw of its own": bool(forced.any() and not forced.all()),
        "at a rate of 0.3, about 30% are dropped": abs(share - 0.3) < 0.09,
        "the switch and the targets follow the same draw": (
            output.log_likelihood[real].allclose(expected[real], atol=1e-3)
        ),
    }


_ONE, _PADDED, _OOV = "one article", "a padded batch", "a padded batch with OOV words"
_NO_POINTER: dict[str, Any] = {"pointer": False, "oov": False}
_HEADS: dict[str, Any] = {"heads": "drawn"}
_ATTENDING = "attention", "log_likelihood"
_COPYING = outputs("attention", "p_gen", "log_likelihood")
_COVERING = outputs("coverage", "attention", "p_gen", "log_likelihood")
_DROPPING = "attention", "coverage", "p_gen", "p_gen_used", "log_likelihood"
_STEP_WITH_COVERAGE = steps("P(w)", "p_gen", "state", "coverage")
_OLD_STATE = "`step` returns the state that it was given. Return the decoder's new one."

EXERCISES = (
    Exercise.in_stages(
        Seq2Seq,
        {
            "the layers": layers("output_bias", pointer=False),
            "`forward` on one article": (
                trial_of(outputs(*_ATTENDING), _ONE, padding=False, **_NO_POINTER)
            ),
            "`forward` on a padded batch": trial_of(outputs(*_ATTENDING), _PADDED, **_NO_POINTER),
            "the gradients": trial_of(gradients, _PADDED, **_NO_POINTER),
            "`step`": trial_of(steps("P(w)", "state"), _PADDED, **_NO_POINTER),
        },
        {
            "`initialise(self)` is missing at the end of `__init__`.": (
                _changing(Seq2Seq, "reset_parameters", lambda model, right: None)
            ),
            "the decoder is fed the targets. Feed it `batch.inputs`.": (
                _changing(
                    Seq2Seq, "forward", lambda _, right, b: right(replace(b, inputs=b.targets))
                )
            ),
            "the decoder starts from zeros. Give it the first state that `encode` returns.": (
                _changing(Seq2Seq, "encode", _starting_at_zero)
            ),
            "the context stands first. The generator reads the state and then the context.": (
                _changing(Seq2Seq, "features", lambda _, right, s, context: right(context, s))
            ),
            "this is the cross-entropy. The log-likelihood is its negative.": (
                _returning(Seq2Seq, log_likelihood=lambda output: -output.log_likelihood)
            ),
            "these are probabilities. Return their logarithms.": (
                _returning(Seq2Seq, log_likelihood=lambda output: output.log_likelihood.exp())
            ),
            _OLD_STATE: _changing(
                Seq2Seq, "step", lambda _, right, *given: (right(*given)[0], given[2])
            ),
        },
    ),
    Exercise.in_stages(
        CopyingModel,
        {
            "the layers": layers(),
            "`forward` on known words": trial_of(_COPYING, _PADDED, oov=False),
            "`forward` on OOV words": trial_of(_COPYING, _OOV),
            "a switch that is very sure": trial_of(_saturated, f"{_OOV}, and a logit near 50"),
            "the gradients": trial_of(gradients, _OOV),
            "`step` on known words": trial_of(steps("P(w)", "p_gen", "state"), _PADDED, oov=False),
            "`step` on OOV words": trial_of(steps("P(w)", "p_gen", "state"), _OOV),
        },
        {
            "`p_gen` is still the logit. Return its sigmoid.": (
                _returning(CopyingModel, p_gen=lambda output: output.p_gen.logit())
            ),
            "the switch reads the context first, then the state, and then the input.": (
                _changing(CopyingModel, "switch_logits", lambda _, right, h, s, x: right(s, h, x))
            ),
            "an OOV target gets UNK's probability from the generator. It should get LOG_ZERO.": (
                _changing(
                    CopyingModel,
                    "log_p_vocab",
                    lambda model, right, s, h, targets: right(s, h, model.replace_oov(targets)),
                )
            ),
            "`target_log_likelihood` was given p_gen. It takes the logit.": _calling(
                CopyingModel,
                target_log_likelihood=lambda log_p, p_copy, switch: PLAIN.target_log_likelihood(
                    log_p, p_copy, switch.sigmoid()
                ),
            ),
            _OLD_STATE: (
                _changing(
                    CopyingModel, "step", lambda _, right, *given: (*right(*given)[:2], given[2])
                )
            ),
        },
    ),
    Exercise.in_stages(
        CoverageModel,
        {
            "the layers": layers("w_c", coverage=True),
            "`forward` on one article": trial_of(_COVERING, _ONE, padding=False, coverage=True),
            "`forward` on a padded batch": trial_of(_COVERING, _OOV, coverage=True),
            "the gradients": trial_of(gradients, _OOV, coverage=True),
            "`step`": trial_of(_STEP_WITH_COVERAGE, _OOV, coverage=True),
        },
        {
            "`w_c` must start at zero.": _changing(CoverageModel, "reset_parameters", _random_w_c),
            "the coverage that is returned includes the current step. Keep it before you add.": (
                _returning(CoverageModel, coverage=lambda out: out.coverage + out.attention)
            ),
            "coverage holds only the last step's attention. It is the sum of all earlier steps.": (
                _calling(CoverageModel, next_coverage=lambda coverage, attention: attention)
            ),
            "the scores do not see the coverage. Use `coverage_scores`.": _calling(
                CoverageModel, coverage_scores=lambda *given: PLAIN.attention_scores(*given[:3])
            ),
            "coverage is detached, so earlier steps do not learn what they cost later ones.": (
                _calling(CoverageModel, next_coverage=lambda c, a: (c + a).detach())
            ),
            "`step` returns the coverage that it was given. Add this step's attention.": (
                _changing(
                    CoverageModel, "step", lambda _, right, *given: (*right(*given)[:3], given[3])
                )
            ),
        },
    ),
    Exercise.in_stages(
        MultiHeadModel,
        {
            "the layers": layers(coverage=True, **_HEADS),
            "the values and the context": trial_of(_contexts, _OOV, **_HEADS),
            "attention without coverage": trial_of(_COPYING, _OOV, **_HEADS),
            "attention with coverage": trial_of(_COVERING, _OOV, coverage=True, **_HEADS),
            "the gradients": trial_of(gradients, _OOV, coverage=True, **_HEADS),
            "`step`": trial_of(_STEP_WITH_COVERAGE, _OOV, coverage=True, **_HEADS),
        },
        {
            "`to_values` is never applied to the encoder's states.": _without("to_values"),
            "`join_heads` is never applied to the merged contexts.": _without("join_heads"),
            "the scores do not see the coverage. Each head needs its slice of `w_c`.": _calling(
                MultiHeadModel, coverage_scores=lambda *given: PLAIN.attention_scores(*given[:3])
            ),
        },
    ),
    Exercise.in_stages(
        PointerGenerator,
        {
            "a rate of 0": trial_of(outputs(*_DROPPING, training=True), _OOV, coverage=True),
            "evaluation mode": trial_of(outputs(*_DROPPING), _OOV, pointer_dropout=1.0),
            "a rate of 1, on known words": trial_of(
                outputs(*_DROPPING, training=True), _PADDED, oov=False, pointer_dropout=1.0
            ),
            "a rate of 1, on OOV words": (
                trial_of(outputs(*_DROPPING, training=True), _OOV, pointer_dropout=1.0, **_HEADS)
            ),
            "a rate in between": trial_of(_draws, f"{_OOV}, many times", pointer_dropout=0.3),
            "the gradients": trial_of(gradients, _OOV, coverage=True, **_HEADS),
        },
        {
            "the pointer is dropped in evaluation too. Ask `self.training`.": (
                _changing(PointerGenerator, "train", lambda _, right, mode=True: right(True))
            ),
            "`p_gen` is taken after the mask. It is the switch's own choice.": (
                _returning(PointerGenerator, p_gen=lambda output: output.p_gen_used)
            ),
            "`p_gen_used` is taken before the mask.": (
                _returning(PointerGenerator, p_gen_used=lambda output: output.p_gen)
            ),
            "OOV targets are still there when the pointer is off. Use `reachable_targets`.": (
                _calling(PointerGenerator, reachable_targets=lambda targets, *_: targets)
            ),
        },
    ),
)
