# %% [markdown]
# # Assignment: attention
#
# After lesson 02; three to four hours. You write two other kinds of attention and a way to measure
# them, find a bug from its symptoms, test whether the kind of score matters, and build a whole
# decoder that feeds its context back.

# %%
from time import perf_counter

import torch

from pgtutor.classroom import score_live, set_up, train_live
from pgtutor.show.tables import Table

set_up()

# %% [markdown]
# ## 1. A cheaper score
#
# Transformers drop the tanh and $v$. Their score is the dot product of key and query, divided by
# the square root of the vectors' width $d$:
#
# $$e_{ti} = \frac{q_t \cdot k_i}{\sqrt{d}}$$
#
# Write it without a loop, and without any tensor of four axes.


# %%
def dot_scores(keys, queries):
    # keys [batch, src, hidden], queries [batch, tgt, hidden] -> [batch, tgt, src]
    # BEGIN SOLUTION
    return queries @ keys.mT / keys.size(-1) ** 0.5
    # END SOLUTION


# %% [markdown]
# Why the square root? Draw keys and queries from `torch.randn` at widths of 4 and 400, and look at
# the weights that a softmax gives, with and without it. Say what you see, and what it would do to
# the gradients early in training.

# %% [markdown]
# **Answer: scale**
#
# A dot product of $d$ independent terms has a standard deviation of $\sqrt{d}$. At a width of 400
# the unscaled scores differ by tens, so the softmax puts nearly all of the weight on one arbitrary
# position. A saturated softmax has almost no gradient, so attention cannot learn to look elsewhere.
# With the division the scores have a deviation of 1 at any width.

# %% [markdown]
# ## 2. Attention in a window
#
# *Local* attention looks only near a given position. Write weights that are a softmax over the
# positions $i$ that are real **and** have $|i - \text{centre}_t| \le \text{radius}$, and exactly 0
# elsewhere. Every centre is a real position. A score outside the window may be very high.


# %%
def window_weights(scores, source_mask, centres, radius):
    # scores [batch, tgt, src], source_mask [batch, src], centres [batch, tgt] -> [batch, tgt, src]
    # BEGIN SOLUTION
    near = (torch.arange(scores.size(-1)) - centres[..., None]).abs() <= radius
    return scores.masked_fill(~(near & source_mask[:, None]), -torch.inf).softmax(dim=-1)
    # END SOLUTION


# %% [markdown]
# ## 3. How many positions does it look at?
#
# The entropy of a step's weights is $H = -\sum_i a_i \log a_i$, and $e^H$ is their **spread**: 1
# for a single position, and $n$ for $n$ equal weights. Write the spread. Weights on padding are
# exactly 0, and $0 \log 0$ counts as 0.


# %%
def spread(attention):
    # attention [batch, tgt, src] -> [batch, tgt]
    # BEGIN SOLUTION
    return (-torch.xlogy(attention, attention).sum(dim=-1)).exp()
    # END SOLUTION


# %% [markdown]
# ## 4. Find the bug
#
# `attend` should be lesson 02's attention from keys to context. It takes each article's length in
# place of a mask. It runs without an error, and it has one bug. First run the cell of symptoms, and
# add tests of your own until you know what is wrong. Then mend the function where it stands.


# %%
def attend(keys, queries, v, states, lengths):
    # keys and states [batch, src, hidden], queries [batch, tgt, hidden], lengths [batch]
    real = torch.arange(keys.size(1)) < lengths[:, None]
    pairs = torch.tanh(keys.unsqueeze(1) + queries.unsqueeze(2))
    scores = (pairs * v).sum(dim=3)
    weights = torch.where(real.unsqueeze(1), scores, -torch.inf).softmax(dim=2)
    return torch.bmm(weights, states)


# %%
keys, states = torch.randn(2, 2, 8, 4)
queries, v, lengths = torch.randn(2, 3, 4), torch.randn(4), torch.tensor([8, 5])
together = attend(keys, queries, v, states, lengths)[1]
alone = attend(keys[1:, :5], queries[1:], v, states[1:, :5], lengths[1:])[0]
print("Padding changes nothing:", torch.allclose(together, alone, atol=1e-5))
of_ones = attend(keys, queries, v, torch.ones_like(states), lengths)
print("An average of ones is one:", torch.allclose(of_ones, torch.ones(2, 3, 4)))
other = attend(keys, queries + 1, v, states, lengths)[1]
print("Another query gives another context:", not torch.allclose(together, other, atol=1e-5))

# %% [markdown]
# Which symptom showed the bug, and how does the bug cause it? What would you have noticed in a
# model that was trained with it?

# %% [markdown]
# **Answer: bug**
#
# It depends on the class's bug. A mask that is one too long lets one padded position in, so the
# context changes with padding. Masking after the softmax gives weights that sum to less than 1
# in padded rows, so both of the first symptoms fail. A tanh around each of key and query makes the
# query add a constant, so every step gets the same context. The first two would still train, and
# give slightly different summaries alone and in a batch. The third would learn no alignment.

# %% [markdown]
# ## 5. Experiment: does the score matter?
#
# Train two models without a pointer for `STEPS` steps with the seed `SEED`, one with the course's
# additive score and one with `dot_attention_scores`. `train_live` is lesson 02's training loop,
# packaged. `run = train_live(steps=STEPS, seed=SEED, pointer=False)` uses the additive score. For
# the other, pass `dot_attention_scores` as the first argument. For each run, find its time with
# `perf_counter()`, its last validation loss, `run.history[-1]["validation"]["nll"]`, and the
# scores of its summaries, `score_live(run)`.

# %%
STEPS = 120
SEED = 0


def dot_attention_scores(keys, queries, v):
    return dot_scores(keys, queries)


# %%
# BEGIN SOLUTION
rows = {}
for name, own in {"additive": [], "dot product": [dot_attention_scores]}.items():
    start = perf_counter()
    run = train_live(*own, steps=STEPS, seed=SEED, pointer=False)
    rows[name] = {"seconds": perf_counter() - start}
    rows[name] |= {"validation loss": run.history[-1]["validation"]["nll"]} | score_live(run)
print(Table(rows))
# END SOLUTION

# %% [markdown]
# Report your numbers. Which score is ahead, and which was quicker to train? What can you conclude
# about summarising real news, and what would you run next to be surer?

# %% [markdown]
# **Answer: experiment**
#
# The two losses are close, and which is lower depends on the seed and the steps: both models are
# only beginning to align. The dot product is clearly quicker, since it has no tensor of four axes.
# Neither keeps any name. One short run on a toy task says nothing firm about real news. Next I
# would repeat it with several seeds to see the noise, train until both curves level off, and then
# compare on real validation articles, at equal time as well as equal steps.

# %% [markdown]
# ## 6. A decoder that knows where it has looked
#
# Lesson 02's decoder never hears what attention found. With **input feeding**, each step's context
# is part of the next step's input, so the steps must run one at a time. Write such a decoder from
# bare matrices, under teacher forcing, and return the log-probability of each target.
#
# In place of an LSTM it has a **GRU**, whose state $s$ is a single vector. The brackets mean "laid
# end to end, in this order", $\odot$ multiplies entry by entry, and $\sigma$ is the sigmoid.
#
# **Before the first step**, the context $h^*$ is all zeros, and the previous word $y$ is `START`.
# The state is $s = \tanh(W_\text{start}\, \bar h)$, where $\bar h$ is the mean of the encoder's
# `states` $h_i$ over the article's real positions. **Each step** then does this, in order:
#
# 1. The input is $x = [\text{embedding}(y), h^*]$.
# 2. The GRU's two gates are $z = \sigma(W_\text{update} [x, s])$ and
#    $r = \sigma(W_\text{reset} [x, s])$. Its proposal is
#    $n = \tanh(W_\text{proposal} [x, r \odot s])$, and the new state is
#    $s = (1 - z) \odot s + z \odot n$.
# 3. The scores are $e_i = v \cdot \tanh(W_\text{keys}\, h_i + W_\text{queries}\, s)$, with the new
#    state. Their softmax over the real positions weights the $h_i$, which gives the new $h^*$.
# 4. The logits are $W_\text{output} [s, h^*]$, with the new state and context. The step's result is
#    the target's entry in their log-softmax over the whole vocabulary, or 0 if the target is `PAD`.
# 5. The target becomes the previous word $y$.
#
# `weights` is a dictionary. `weights["embedding"]` has a row for each word, and `weights["v"]` is a
# vector. The matrices are `"start"`, `"update"`, `"reset"`, `"proposal"`, `"keys"`, `"queries"` and
# `"output"`. Each is `[outputs, inputs]`, so $W x$ is `x @ W.T`, and there are no biases. The
# embedding, the decoder's state and the encoder's states differ in width.
#
# Every target is in the vocabulary. The states on padding may be very large, an article may have
# only one real position, and a batch may have one summary of one step. Gradients must reach
# `states` along every path, so do not detach anything.
#
# Write the GRU as a helper first, then one whole step, and then the loop. As a first test, an
# `"output"` matrix of zeros must give $-\log(\text{vocab})$ at every real step.

# %%
from pgtutor.text import PAD, START


def feeding_decoder(states, source_mask, targets, weights):
    # states [batch, src, hidden], source_mask [batch, src], targets [batch, tgt] -> [batch, tgt]
    # BEGIN SOLUTION
    def linear(name, *parts):
        return torch.cat(parts, dim=-1) @ weights[name].T

    def gru(x, state):
        update = linear("update", x, state).sigmoid()
        reset = linear("reset", x, state).sigmoid()
        proposal = linear("proposal", x, reset * state).tanh()
        return (1 - update) * state + update * proposal

    keys = linear("keys", states)  # They never change, so once is enough.
    mean = (states * source_mask[..., None]).sum(dim=1) / source_mask.sum(dim=1, keepdim=True)
    state = linear("start", mean).tanh()
    context = torch.zeros_like(mean)
    previous = torch.full((len(targets),), START)
    steps = []
    for target in targets.unbind(dim=1):
        state = gru(torch.cat([weights["embedding"][previous], context], dim=-1), state)
        scores = torch.tanh(keys + linear("queries", state)[:, None]) @ weights["v"]
        attention = scores.masked_fill(~source_mask, -torch.inf).softmax(dim=-1)
        context = (attention[..., None] * states).sum(dim=1)
        log_p = linear("output", state, context).log_softmax(dim=-1)
        steps.append(log_p.gather(1, target[:, None]))
        previous = target
    return torch.cat(steps, dim=1).masked_fill(targets == PAD, 0)
    # END SOLUTION


# %% tags=["questions"]
from pgtutor.classroom.assignments import Bug, Code, Written


def window_inputs(draw):
    mask = draw.mask("batch src")
    centres = (draw.uniform("batch tgt") * mask.sum(dim=1, keepdim=True)).long()
    centres[:, 0] = mask.sum(dim=1) - 1
    scores = draw.normal("batch tgt src")
    scores[:, 0, 0] += 200 * (draw.trial == 2)
    return scores, mask, centres, 2


def padded_attention(draw):
    weights = draw.distribution("batch tgt src")
    if draw.trial == 2:
        weights = weights * draw.mask("batch src")[:, None]
    return (weights / weights.sum(dim=-1, keepdim=True),)


def attend_inputs(draw):
    axes = "batch src hidden", "batch tgt hidden", "hidden", "batch src hidden"
    return *map(draw.normal, axes), draw.mask("batch src").sum(dim=1)


EMBEDDING, STATE, KEY = 3, 4, 5  # All differ, so that a transposed matrix cannot pass.


def decoder_inputs(draw):
    hidden, vocab = draw["hidden"], draw["vocab"]
    shapes = dict.fromkeys(["update", "reset", "proposal"], (STATE, EMBEDDING + hidden + STATE))
    shapes |= {"embedding": (vocab, EMBEDDING), "start": (STATE, hidden), "v": (KEY,)}
    shapes |= {"keys": (KEY, hidden), "queries": (KEY, STATE), "output": (vocab, STATE + hidden)}
    generator = torch.Generator().manual_seed(draw.rng.getrandbits(32))
    weights = {name: torch.randn(shape, generator=generator) / 2 for name, shape in shapes.items()}
    states, mask = draw.normal("batch src hidden"), draw.mask("batch src")
    if draw.trial == 2:
        mask[1, 1:] = False
        states[~mask] *= 100
    return states, mask, draw.ids("batch tgt", "vocab") * draw.mask("batch tgt"), weights


def with_changed(name, change):
    """The decoder with one matrix changed, which acts as a slip in the code would."""
    return lambda states, mask, targets, weights: feeding_decoder(
        states, mask, targets, weights | {name: change(weights[name])}
    )


def without_feeding(states, mask, targets, weights):
    deaf = {name: weights[name].clone() for name in ("update", "reset", "proposal")}
    for matrix in deaf.values():
        matrix[:, EMBEDDING:-STATE] = 0
    return feeding_decoder(states, mask, targets, weights | deaf)


VARIES = {"STEPS": [120, 150, 180], "SEED": [0, 1, 2, 3, 4]}
QUESTIONS = [
    Code(
        dot_scores,
        lambda draw: (draw.normal("batch src hidden"), draw.normal("batch tgt hidden")),
        visible=2,
        hidden=2,
        gradients=True,
        mistakes={
            "the division by the square root is missing.": lambda k, q: q @ k.mT,
            "it divides by the width, not by its root.": lambda k, q: q @ k.mT / k.size(-1),
            "src and tgt have changed places.": lambda k, q: dot_scores(k, q).mT,
        },
    ),
    Written("scale", 3, "1 each: scores grow with the width; the softmax saturates; no gradient."),
    Code(
        window_weights,
        window_inputs,
        visible=2,
        hidden=4,
        gradients=True,
        mistakes={
            "the window's edges belong to it.": lambda s, m, c, r: window_weights(s, m, c, r - 1),
            "padding inside the window gets attention.": (
                lambda s, m, c, r: window_weights(s, torch.ones_like(m), c, r)
            ),
            "masking after the softmax.": (
                lambda s, m, c, r: s.softmax(-1) * (window_weights(0 * s, m, c, r) > 0)
            ),
        },
    ),
    Code(
        spread,
        padded_attention,
        visible=2,
        hidden=4,
        mistakes={
            "a weight of 0 gives NaN.": lambda a: (-(a * a.log()).sum(dim=-1)).exp(),
            "this is the entropy. The spread is its exponential.": lambda a: spread(a).log(),
        },
    ),
    Bug(
        attend,
        attend_inputs,
        hidden=5,
        bugs={
            "the mask is one position too long.": ("< lengths[:, None]", "<= lengths[:, None]"),
            "it masks after the softmax.": (
                "scores, -torch.inf).softmax(dim=2)",
                "scores.softmax(dim=2), 0.0)",
            ),
            "key and query each have their own tanh.": (
                "torch.tanh(keys.unsqueeze(1) + queries.unsqueeze(2))",
                "torch.tanh(keys.unsqueeze(1)) + torch.tanh(queries.unsqueeze(2))",
            ),
        },
    ),
    Written("bug", 3, "1 each: names the symptom; links it to the line; the effect on a model."),
    Written(
        "experiment",
        6,
        "2: numbers for both runs. 1: speed, and why. 2: claims no more than one run on a toy task "
        "allows. 1: a next step that deals with noise.",
    ),
    Code(
        feeding_decoder,
        decoder_inputs,
        visible=4,
        hidden=6,
        edition=2,
        gradients=True,
        mistakes={
            "the GRU always gets a context of zeros. Feed the last one back.": without_feeding,
            "padding counts in the first state and in attention.": (
                lambda states, mask, *rest: feeding_decoder(states, mask | True, *rest)
            ),
            "z weights the old state. It must weight the proposal.": (
                with_changed("update", torch.neg)
            ),
            "the first input is word 0, which is PAD. It must be START.": (
                with_changed("embedding", lambda table: table[[PAD] * 3 + [*range(3, len(table))]])
            ),
            "the output layer gets the context first. The state comes first.": (
                with_changed("output", lambda matrix: matrix.roll(STATE, dims=1))
            ),
        },
    ),
]
