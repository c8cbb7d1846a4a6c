"""The eight stages of lesson 13: the names that each needs, its probes, and its usual mistakes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pgtutor.classroom.exercise import Draw
from pgtutor_exercises.capstone import probes
from pgtutor_exercises.trials import Found

Probe = Callable[[Any, Draw], Found]


@dataclass(frozen=True)
class Stage:
    """One stage of the program. Its `parts` are tried in order, until one fails."""

    title: str
    names: str  # what the file must define by now, beyond the earlier stages' names
    parts: Mapping[str, Probe]
    # {message: (text in the example, its replacement)}. A file that behaves so gets the message.
    mistakes: Mapping[str, tuple[str, str]] = field(default_factory=dict)


_HEADS: dict[str, Any] = {"heads": "drawn"}
STAGES = (
    Stage(
        "text",
        "Config tokenize summary_tokens Vocabulary",
        {"tokens": probes.tokens, "the vocabulary": probes.vocabulary},
        {
            "words with equal counts are not in alphabetical order.": (
                "(-counts[word], word)",
                "-counts[word]",
            ),
            "`size` includes the four special words.": (
                "*commonest][:size]",
                "*commonest[:size]]",
            ),
            "the priors' total leaves out the words that are not in the vocabulary.": (
                "sum(counts.values())",
                "sum(counts.get(word, 0) for word in self.words)",
            ),
        },
    ),
    Stage(
        "batches",
        "Batch make_batch",
        {
            "texts within the limits": probes.batch,
            "texts that must be cut": partial(probes.batch, cut=True),
        },
        {
            "the OOV words are listed before the article is cut.": (
                "oov_words(source)",
                "oov_words(tokenize(article))",
            ),
            "a summary that is cut still ends in END, which teaches the model to stop too soon.": (
                "oov), END][: config.max_target]",
                "oov)[: config.max_target - 1], END]",
            ),
        },
    ),
    Stage(
        "the layers and the encoder",
        "PointerGenerator PointerGenerator.encode",
        {
            "the names and shapes of the weights": probes.layers,
            "one article without OOV words": partial(probes.encoder, padding=False, oov=False),
            "an article with OOV words": partial(probes.encoder, padding=False),
            "a padded batch": probes.encoder,
        },
        {
            "the backward LSTM reads the padding first. Reverse each article within its length.": (
                "(lengths - mask.cumsum(dim=1))",
                "(source.size(1) - torch.ones_like(source).cumsum(dim=1))",
            ),
            "the forward LSTM's last state is taken after the padding.": (
                "last[:, 0]",
                "forwards[:, -1]",
            ),
        },
    ),
    Stage(
        "attention and copying",
        "PointerGenerator.attend PointerGenerator.predict",
        {
            "`attend` and `predict`, with a coverage of zero": probes.methods,
            "evaluation mode, which has no dropout": partial(probes.methods, dropout=1.0),
            "dropout of the features": partial(probes.methods, training=True, dropout=1.0),
            "`forward` on one article": partial(probes.forward, padding=False, oov=False),
            "`forward` with OOV words": partial(probes.forward, padding=False),
            "`forward` on a padded batch": probes.forward,
        },
        {
            "the decoder does not start from the encoder's state.": (
                "self.decoder(inputs, start)",
                "self.decoder(inputs)",
            ),
            "padding gets attention.": (
                "[:, None, None] == PAD, -torch.inf",
                "[:, None, None] < 0, -torch.inf",
            ),
            "`to_features` takes the state first, and then the context.": (
                "[states, context]",
                "[context, states]",
            ),
            "`switch` takes the context first, then the state, and then the input.": (
                "[context, states, inputs]",
                "[states, context, inputs]",
            ),
            "an OOV target gets the generator's probability of UNK. It should get none.": (
                ".masked_fill(is_oov, LOG_ZERO)",
                "",
            ),
        },
    ),
    Stage(
        "coverage, heads and pointer dropout",
        "",
        {
            "`attend` with coverage": partial(probes.methods, covered=True),
            "`forward` with coverage": partial(probes.forward, use_coverage=True),
            "the weights of several heads": partial(probes.layers, **_HEADS),
            "`attend` and `predict` with heads": partial(probes.methods, covered=True, **_HEADS),
            "heads and coverage together": partial(probes.forward, use_coverage=True, **_HEADS),
            "the weights without a pointer": partial(probes.layers, pointer=False),
            "`forward` without a pointer": partial(probes.forward, pointer=False),
            "pointer dropout in evaluation mode": partial(probes.forward, pointer_dropout=1.0),
            "pointer dropout at a rate of 1": (
                partial(probes.forward, training=True, pointer_dropout=1.0)
            ),
            "the random draws": probes.randomness,
        },
        {
            "no gradient passes through coverage.": (
                "+ attentions[-1][:, 0]",
                "+ attentions[-1][:, 0].detach()",
            ),
            "coverage adds up the mean of the heads. It takes the first head alone.": (
                "+ attentions[-1][:, 0]",
                "+ attentions[-1].mean(dim=1)",
            ),
            "where the pointer is off, an OOV target has to become UNK.": (
                "switch.isinf() & (targets >= self.vocab)",
                "targets < 0",
            ),
        },
    ),
    Stage(
        "the loss",
        "compute_loss",
        {
            "the base phase": partial(probes.loss, late=False, naive_weight=1.0, prior_weight=9.0),
            "the coverage loss": probes.loss,
            "a late phase without coverage": partial(probes.loss, coverage=False),
            "the naive loss": partial(probes.loss, naive_weight=0.8),
            "the word-prior loss": partial(probes.loss, prior_weight=9.0),
            "articles of one word, whose attention is 1": (
                partial(probes.loss, longest=1, prior_weight=9.0)
            ),
            "everything at once": partial(
                probes.loss, naive_weight=0.5, prior_weight=4.0, **_HEADS
            ),
            "pointer dropout": partial(probes.loss, naive_weight=0.8, pointer_dropout=1.0),
        },
        {
            "the word-prior loss sends a gradient to attention.": (
                "commonness.detach()",
                "commonness",
            ),
            "this is a mean of each summary's mean. Take one mean over all real steps.": (
                "loss[batch.targets != PAD].mean()",
                "loss.where(batch.targets != PAD, torch.nan).nanmean(dim=1).mean()",
            ),
            "`config.coverage_weight` is not used.": ("config.coverage_weight * ", ""),
        },
    ),
    Stage(
        "training",
        "learning_rate train_step save_checkpoint load_checkpoint",
        {
            "the schedule": probes.schedule,
            "four steps, of which two are late": partial(probes.training, clip_norm=100.0),
            "gradients that need clipping": partial(probes.training, clip_norm=0.3),
            "checkpoints": probes.checkpoint,
        },
        {
            "the gradients of earlier steps are still there.": ("optimizer.zero_grad()", "pass"),
            "the optimizer is not given the rate.": ('group["lr"] = ', "_ = "),
            "the late phase starts one step too late.": ("late=step >= ", "late=step > "),
        },
    ),
    Stage(
        "decoding",
        "PointerGenerator.step beam_search summarize",
        {
            "`step` without OOV words": partial(probes.steps, oov=False),
            "`step` with OOV words": probes.steps,
            "`step` with heads": partial(probes.steps, **_HEADS),
            "`step` without a pointer": partial(probes.steps, pointer=False),
            "a beam of 1 that runs to max_length": partial(probes.search, end_bias=-20, beam=1),
            "a beam of 3 that runs to max_length": partial(probes.search, end_bias=-20, beam=3),
            "summaries that end, with min_length = 3": (
                partial(probes.search, end_bias=3, beam=3, min_length=3)
            ),
            "summaries that end, with min_length = 0": partial(probes.search, end_bias=4, beam=2),
            "trigram blocking": partial(probes.search, end_bias=-20, beam=2, block_trigrams=True),
            "`summarize`": probes.summary,
        },
        {
            "a hypothesis does not take over its parent's coverage.": (
                "coverage[:, parents]",
                "coverage[:, [0] * len(parents) if length == 1 else slice(None)]",
            ),
            "a word that stands twice in the article gets only one share. Use `scatter_add`.": (
                "p_word.scatter_add(-1, ids, (1 - p_gen) * pointing)",
                "p_word + (0 * p_word).scatter(-1, ids, (1 - p_gen) * pointing)",
            ),
            "UNK is not banned.": ("[PAD, UNK, START]", "[PAD, START]"),
            "a hypothesis does not take over its parent's LSTM state.": (
                "state = state[0][:, parents], state[1][:, parents]",
                "state = tuple(part.expand(-1, len(parents), -1) for part in state)",
            ),
            "the search ends as soon as `beam` summaries are finished. A better one may follow.": (
                " and totals[0] / length <= max(finished)[0]",
                "",
            ),
            "a finished summary's length has to count its END.": (
                "word]) / length",
                "word]) / len(ids)",
            ),
            "the search runs in training mode, with dropout.": (
                "config = model.eval().config",
                "config = model.config",
            ),
        },
    ),
)


def missing_names(file: Any, number: int) -> list[str]:
    """The names of stage `number` that the file does not define."""

    def has(name: str) -> bool:
        owner, _, attribute = name.rpartition(".")
        return hasattr(getattr(file, owner, None) if owner else file, attribute)

    return [name for name in STAGES[number - 1].names.split() if not has(name)]
