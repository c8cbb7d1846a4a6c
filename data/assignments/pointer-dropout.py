# %% [markdown]
# # Assignment: pointer dropout
#
# After lesson 07; three to four hours. You drop the pointer in other ways, correct a logged number,
# find a bug in a loss, test whether dropout still works when it is added late, and build the loss
# and the log of a dropout that hides single words.

# %%
import torch
import torch.nn.functional as F

from pgtutor.classroom import score_live, set_up, train_live
from pgtutor.show.tables import Table
from pgtutor.text import PAD

set_up()

# %% [markdown]
# ## 1. Dropping a sentence at a time
#
# Between a draw for each word and one for each summary lies a draw for each **sentence**. A
# sentence runs up to and including a token whose id is `stop`, and the last one may have no stop.
# `draws[b, n]` says whether sentence `n` of summary `b` is dropped, counting from 0. Return the
# mask of dropped steps. There are always enough draws.


# %%
def sentence_mask(targets, draws, stop):
    # targets [batch, tgt], draws [batch, sentences], booleans -> [batch, tgt], booleans
    # BEGIN SOLUTION
    stops = (targets == stop).long()
    return draws.gather(1, stops.cumsum(dim=1) - stops)
    # END SOLUTION


# %% [markdown]
# ## 2. Skipping what is out of reach
#
# Lesson 07 asked for `UNK` where a dropped summary has a target outside the vocabulary. The other
# choice is to leave those steps out. Write the mean of $-\log p$ over the steps that are neither
# `PAD` nor left out. The values on the other steps may be minus infinity.


# %%
def skipping_loss(log_likelihood, targets, dropped, vocab):
    # log_likelihood and targets [batch, tgt], dropped [batch] -> a tensor with one number
    # BEGIN SOLUTION
    counted = (targets != PAD) & ~(dropped[:, None] & (targets >= vocab))
    return -log_likelihood[counted].mean()
    # END SOLUTION


# %% [markdown]
# Under each choice, what does the generator learn to predict at a step where a name is due? Give
# one way in which each could harm a summary at test time.

# %% [markdown]
# **Answer: choices**
#
# Asked for UNK, it learns to put its weight on UNK there, so a switch that leans the wrong way
# writes UNK: useless, but plainly so, and easy to ban. With skipping, the generator learns nothing
# at those steps, and offers whatever known word fits, such as another name. A wrong switch then
# writes a fluent falsehood, which no rule can catch.

# %% [markdown]
# ## 3. The switch's own mean
#
# A training log has only `p_gen_used`, in which the dropped summaries were forced to 1. Return the
# mean that the switch itself chose, over the real steps of the summaries that were **not** dropped.
# At least one was not.


# %%
def own_mean(p_gen_used, real, dropped):
    # p_gen_used and real [batch, tgt], dropped [batch] -> a tensor with one number
    # BEGIN SOLUTION
    return p_gen_used[real & ~dropped[:, None]].mean()
    # END SOLUTION


# %% [markdown]
# ## 4. Find the bug
#
# `dropout_log_p` should give each target's log-probability: the mixture of lesson 03, or the
# generator's alone in a dropped summary. It has one bug. Mend the function where it stands.


# %%
def dropout_log_p(log_p_vocab, log_p_copy, switch, dropped):
    # the first three [batch, tgt], with the switch as a logit; dropped [batch] -> [batch, tgt]
    off = dropped[:, None]
    log_generate = torch.where(off, 0.0, F.logsigmoid(switch))
    log_point = torch.where(off, -1e4, F.logsigmoid(-switch))
    return torch.logaddexp(log_generate + log_p_vocab, log_point + log_p_copy)


# %%
certain, switch = torch.zeros(2, 1), torch.full((2, 1), 1.5)  # Both sides are sure of the word.
for name, log_p_copy in {"both sides sure": certain, "only the generator": certain - 50}.items():
    p = dropout_log_p(certain, log_p_copy, switch, torch.tensor([False, True])).exp()
    print(f"{name}: p = {p[0, 0]:.2f} when kept, {p[1, 0]:.2f} when dropped")

# %% [markdown]
# What should the four numbers be? Explain the wrong ones. What would the switch have learned from
# training with this bug?

# %% [markdown]
# **Answer: bug**
#
# They should be 1 and 1, then 0.82 and 1. If the generator keeps its weight in a dropped summary,
# both dropped values are 0.82: the switch gets a gradient there, and learns to generate more, as
# under a pointing loss. If the pointer keeps its weight, the first dropped value is 1.18, which is
# no probability: the switch is rewarded for pointing. If the sign is lost, the first kept value is
# 1.64, and the switch goes to 1 because that raises both terms.

# %% [markdown]
# ## 5. Experiment: dropout, late
#
# Lesson 07 dropped the pointer from the first step. Is a short late phase enough? Train two late
# phases with `train_live(init="newswire-base", steps=100, coverage=False, seed=SEED, ...)`, one
# with `pointer_dropout=RATE` and a control. Score each as it is, and with its generator alone.

# %%
RATE = 0.5
SEED = 0


def generator_alone(model):
    return model.using(switch_logits=lambda context, *rest: torch.full(context.shape[:2], 50.0))


# %%
# BEGIN SOLUTION
rows = {}
for rate in (0.0, RATE):
    run = train_live(
        init="newswire-base", steps=100, coverage=False, seed=SEED, pointer_dropout=rate
    )
    rows[f"rate {rate}"] = score_live(run)
    rows[f"rate {rate}, generator alone"] = score_live(generator_alone(run))
print(Table(rows))
# END SOLUTION

# %% [markdown]
# Report your table. What did the late dropout change, and what did it leave alone? Why are no names
# kept in two of the rows? Why did we need the control, when we have `newswire-base` already?

# %% [markdown]
# **Answer: experiment**
#
# The generator alone scores far better after dropout, so a short phase already teaches it. The
# complete model loses some ROUGE, and copies as much as before. With the generator alone no
# name can be written, since none is in the vocabulary. The control has had the same 100 extra steps
# and the same fresh optimizer, so that what differs is the dropout and not the length of training.

# %% [markdown]
# ## 6. Hiding words from the pointer
#
# Lesson 07 took the whole pointer away. A gentler dropout hides only some **words** from it, so
# that the generator must write those while the rest can still be copied. Write this dropout from
# the network's raw outputs to the numbers that a training log would show.
#
# `source` and `targets` hold extended ids, and `PAD` on padding. Word `w` is hidden in article `b`
# if `draws[b, w] < rate`, where `draws` has a number from 0 to 1 for each extended id.
#
# 1. A position is **visible** if it is not padding and its word is not hidden. The pointer's
#    attention is the softmax of `scores` over the visible positions, and 0 elsewhere. A score that
#    is not visible may be very high.
# 2. If an article has no visible position, its pointer is off: $p_\text{gen} = 1$ at all its steps,
#    and nothing is copied. Otherwise $p_\text{gen}$ is the sigmoid of `switch`.
# 3. A target outside the vocabulary that stands at no visible position is **lost**, and becomes
#    `UNK`. A hidden word inside the vocabulary stays as it is. No article holds `UNK`.
# 4. The target's probability is $G + C$, with $G = p_\text{gen}\, p_\text{vocab}$ and
#    $C = (1 - p_\text{gen})\, p_\text{copy}$. $p_\text{vocab}$ comes from the softmax of `logits`
#    over the whole vocabulary, and is 0 outside it. $p_\text{copy}$ is the attention on all the
#    positions that hold the target.
#
# Return a dictionary of four Python floats. Each is a mean over all the steps of the batch whose
# target is not `PAD`, taken together.
#
# | Name | The mean of |
# |---|---|
# | `"loss"` | $-\log(G + C)$ |
# | `"p_gen_used"` | $p_\text{gen}$, after rule 2 |
# | `"generator_share"` | $G / (G + C)$, the generator's share of the probability |
# | `"lost"` | 1 if the target was lost, and 0 otherwise |
#
# `rate` may be 1, and no result may be NaN or infinite. The switch's logit may be as large as 200
# or as small as -200, so work with logarithms, as lesson 03 did.
#
# For example, take a vocabulary of five words, `source = [[4, 5]]`, `targets = [[4, 5]]`, and
# logits, scores and a switch of zeros. Hide only word 5, with a draw of 0 for it, draws of 0.9
# for the others and a `rate` of 0.5. The first step has $G = 0.1$ and $C = 0.5$.
# The second target is lost, and has $G = 0.1$ and $C = 0$. So the four numbers are
# 1.407, 0.5, 0.583 and 0.5. Follow the rules in their order, and try this example before `check`.

# %%
from pgtutor.text import UNK


def word_dropout(logits, scores, switch, source, targets, draws, rate):
    # logits [batch, tgt, vocab], scores [batch, tgt, src], switch and targets [batch, tgt],
    # source [batch, src], draws [batch, ext] -> a dictionary of four floats
    # BEGIN SOLUTION
    vocab = logits.size(-1)
    visible = (source != PAD) & (draws.gather(1, source) >= rate)
    off = ~visible.any(dim=1, keepdim=True)
    switch = switch.masked_fill(off, torch.inf)
    # A softmax over nothing is NaN, so an article whose pointer is off keeps its scores.
    log_attention = scores.masked_fill(~(visible | off)[:, None], -torch.inf).log_softmax(dim=-1)
    holds_target = (source[:, None] == targets[..., None]) & visible[:, None]
    log_p_copy = log_attention.masked_fill(~holds_target, -torch.inf).logsumexp(dim=-1)

    unknown = targets >= vocab
    lost = unknown & ~holds_target.any(dim=-1)
    ids = targets.masked_fill(unknown, UNK)
    log_p_vocab = logits.log_softmax(dim=-1).gather(-1, ids[..., None])[..., 0]
    log_p_vocab = log_p_vocab.masked_fill(unknown & ~lost, -torch.inf)

    log_generated = F.logsigmoid(switch) + log_p_vocab
    log_p = torch.logaddexp(log_generated, F.logsigmoid(-switch) + log_p_copy)
    per_step = {
        "loss": -log_p,
        "p_gen_used": switch.sigmoid(),
        "generator_share": (log_generated - log_p).exp(),
        "lost": lost.float(),
    }
    return {name: values[targets != PAD].mean().item() for name, values in per_step.items()}
    # END SOLUTION


# %% tags=["questions"]
from pgtutor.classroom.assignments import Bug, Code, Written


def sentence_inputs(draw):
    targets = draw.ids("batch tgt") + 1
    targets[draw.uniform("batch tgt") < 0.3] = 4
    targets[:, 0] = 4
    return targets, (torch.arange(draw["ext"]) + torch.arange(draw["batch"])[:, None]) % 2 == 0, 4


def loss_inputs(draw):
    targets, dropped = draw.ids("batch tgt") * draw.mask("batch tgt"), draw.flags("batch")
    log_likelihood = (0.01 + draw.uniform("batch tgt")).log()
    if draw.trial == 2:
        log_likelihood[dropped[:, None] & (targets >= draw["vocab"])] = -torch.inf
    return log_likelihood, targets, dropped, draw["vocab"]


def by_multiplying(log_likelihood, targets, dropped, vocab):
    counted = (targets != PAD) & ~(dropped[:, None] & (targets >= vocab))
    return -(log_likelihood * counted).sum() / counted.sum()


def mean_inputs(draw):
    dropped = torch.arange(draw["batch"]) == 1
    return (
        draw.uniform("batch tgt").masked_fill(dropped[:, None], 1),
        draw.mask("batch tgt"),
        dropped,
    )


def hiding_inputs(draw):
    source = draw.ids("batch src") * draw.mask("batch src")
    targets, draws = draw.ids("batch tgt"), draw.uniform("batch ext")
    scores, switch = draw.normal("batch tgt src"), draw.normal("batch tgt")
    source[:, [0, 2]], draws[0, 4] = 4, 0.9  # a word that both sides can write
    targets[:, 0] = draw.one_of(4, 4, 4, draw["ext"] - 1)
    draws[0, -1], draws[1:, -1] = 0.1, 0.9  # The first article loses a name that the others keep.
    if draw.trial == 2:
        draws[1] /= 10
        scores += 200 * ((source == PAD) | (draws.gather(1, source) < 0.5))[:, None]
        switch[0, 1], switch[2, 1] = -200, 200
    targets, rate = targets * draw.mask("batch tgt"), draw.one_of(0.4, 0.6, 0.5, 1.0)
    return draw.normal("batch tgt vocab"), scores, switch, source, targets, draws, rate


def hiding_with(slip):
    def log(logits, scores, switch, source, targets, draws, rate):
        visible = (draws.gather(1, source) >= rate) & (source != PAD)
        off, vocab = ~visible.any(dim=1, keepdim=True), logits.size(-1)
        among = source != PAD if slip == "late" else visible
        attention = scores.masked_fill(~among[:, None], -torch.inf).softmax(dim=-1).nan_to_num()
        holds = (source[:, None] == targets[..., None]) & visible[:, None]
        lost = (targets >= vocab) & ~holds.any(dim=-1)
        p_vocab = F.pad(logits.softmax(dim=-1), (0, draws.size(1) - vocab))
        p_vocab = p_vocab.gather(-1, targets.masked_fill(lost, UNK)[..., None])[..., 0]
        # Double precision keeps the extreme switches finite.
        z = switch.double().masked_fill(off & (slip != "on"), torch.inf)
        generated = z.sigmoid() * p_vocab
        p = generated + (-z).sigmoid() * (attention * holds).sum(dim=-1)
        rows = torch.stack([-p.log(), z.sigmoid(), generated / p, lost.double()])
        real = (targets != PAD) | (slip == "padding")
        means = rows[:, real].mean(dim=1)
        if slip == "summaries":
            means = (rows.where(real, 0).sum(dim=2) / real.sum(dim=1)).mean(dim=1)
        names = "loss", "p_gen_used", "generator_share", "lost"
        return dict(zip(names, means.tolist(), strict=True))

    return log


VARIES = {"RATE": [0.5, 0.4, 0.6], "SEED": [0, 1, 2, 3, 4]}
QUESTIONS = [
    Code(
        sentence_mask,
        sentence_inputs,
        visible=2,
        hidden=4,
        mistakes={
            "a stop counts with the next sentence. It belongs to the one that it ends.": (
                lambda targets, draws, stop: draws.gather(1, (targets == stop).cumsum(dim=1))
            ),
        },
    ),
    Code(
        skipping_loss,
        loss_inputs,
        visible=2,
        hidden=4,
        gradients=True,
        mistakes={
            "multiplying by the mask turns minus infinity into NaN. Select.": by_multiplying,
            "names are skipped in the summaries that keep their pointer too.": (
                lambda log_p, targets, dropped, v: skipping_loss(log_p, targets, dropped | True, v)
            ),
        },
    ),
    Written("choices", 3, "1: what each choice teaches. 1 for a harm of each."),
    Code(
        own_mean,
        mean_inputs,
        visible=2,
        hidden=2,
        mistakes={
            "dropped summaries are still in the mean.": lambda p, real, d: p[real].mean(),
            "padding is in the mean.": lambda p, real, dropped: p[~dropped].mean(),
        },
    ),
    Bug(
        dropout_log_p,
        lambda draw: (
            (0.01 + draw.uniform("batch tgt")).log(),
            (0.01 + draw.uniform("batch tgt")).log(),
            draw.normal("batch tgt"),
            draw.flags("batch"),
        ),
        hidden=5,
        gradients=True,
        bugs={
            "the generator keeps the switch's weight when the pointer is dropped.": (
                "torch.where(off, 0.0, F.logsigmoid(switch))",
                "F.logsigmoid(switch)",
            ),
            "the pointer is never turned off.": (
                "torch.where(off, -1e4, F.logsigmoid(-switch))",
                "F.logsigmoid(-switch)",
            ),
            "both sides are weighted by p_gen.": ("logsigmoid(-switch)", "logsigmoid(switch)"),
        },
    ),
    Written("bug", 3, "1 each: the right numbers; the cause; what the switch would learn."),
    Written(
        "experiment",
        6,
        "2: the four rows. 2: the generator gains, and p_gen hardly changes. 1: the "
        "names. 1: equal steps.",
    ),
    Code(
        word_dropout,
        hiding_inputs,
        visible=4,
        hidden=6,
        edition=2,
        mistakes={
            "words are hidden after the softmax. Hide them before it.": hiding_with("late"),
            "p_gen is not set to 1 when no position is visible.": hiding_with("on"),
            "steps that are padding count in the means.": hiding_with("padding"),
            "it averages each summary first. Take all steps together.": hiding_with("summaries"),
        },
    ),
]
