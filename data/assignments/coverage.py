# %% [markdown]
# # Assignment: coverage
#
# After lesson 05; two to three hours. You write three other kinds of coverage, find a bug in the
# step-by-step loop, and measure how long a memory the model needs.

# %%
from statistics import fmean

import torch

import pgtutor
from pgtutor import resources
from pgtutor.classroom import set_up
from pgtutor.metrics.overlap import duplication
from pgtutor.show.tables import Table

set_up()

# %% [markdown]
# ## 1. Coverage that fades
#
# A long summary may need a name twice. Let old attention fade: $c_0 = 0$, and
# $c_{t+1} = \text{decay} \cdot c_t + a_t$. Return every $c_t$. A loop over the steps is fine.
# `decay` may be anything from 0 to 1, both included.


# %%
def fading_coverage(attention, decay):
    # attention [batch, tgt, src] -> [batch, tgt, src]
    # BEGIN SOLUTION
    rows = [torch.zeros_like(attention[:, 0])]
    for step in attention.unbind(dim=1)[:-1]:
        rows.append(decay * rows[-1] + step)
    return torch.stack(rows, dim=1)
    # END SOLUTION


# %% [markdown]
# ## 2. Coverage of words
#
# An article often says the same thing twice, and a model can repeat itself by copying from each
# place once. Give every position the total coverage of **all** the positions of its article that
# hold the same word, itself included.


# %%
def word_coverage(coverage, source):
    # coverage [batch, tgt, src], source [batch, src] -> [batch, tgt, src]
    # BEGIN SOLUTION
    return coverage @ (source[:, :, None] == source[:, None, :]).float()
    # END SOLUTION


# %% [markdown]
# ## 3. Another penalty
#
# This penalty is paid once for each summary. Add up the attention that each position receives over
# the **real** steps, and charge for whatever exceeds 1:
#
# $$\text{overflow} = \sum_i \max\Big(0,\ \sum_t a_{ti} - 1\Big)$$
#
# Steps that are padding have attention too, and must not count.


# %%
def overflow_loss(attention, real):
    # attention [batch, tgt, src], real [batch, tgt], False on padding -> [batch]
    # BEGIN SOLUTION
    return ((attention * real[..., None]).sum(dim=1) - 1).relu().sum(dim=-1)
    # END SOLUTION


# %% [markdown]
# Compare it with lesson 05's loss, summed over the steps. What does each charge when (a) three
# steps all put a weight of 1 on one position, and (b) 10 steps each spread their attention evenly
# over 100 positions? Which of the two could more safely be used from the first step of training?

# %% [markdown]
# **Answer: penalties**
#
# (a) Both charge 2. (b) Lesson 05's charges 1 for each step after the first, 9 in all. The overflow
# is 0, since each position receives only 0.1. A new model's attention is like (b), so the overflow
# leaves it alone until it has learned to focus, and is the safer from the start. The minimum also
# acts as a push towards sharp attention, which the overflow does not.

# %% [markdown]
# ## 4. Find the bug
#
# `covered_losses` should return lesson 05's coverage loss for each step. To keep it short, coverage
# is simply taken away from the scores, times `weight`. It has one bug, which may be in its values
# or only in its gradients. Find it from the symptoms, and mend the function where it stands.


# %%
def covered_losses(scores, weight):
    # scores [batch, tgt, src], weight: a number -> [batch, tgt]
    coverage, losses = torch.zeros_like(scores[:, 0]), []
    for step in scores.unbind(dim=1):
        attention = (step - weight * coverage).softmax(dim=-1)
        later = coverage + attention
        losses.append(torch.minimum(attention, coverage).sum(dim=-1))
        coverage = later
    return torch.stack(losses, dim=1)


# %%
looks = 30 * torch.eye(3)[[0, 1, 0]][None]  # at position 0, then 1, then 0 again
print("Losses of those three steps:", covered_losses(looks, 0.0))
scores = torch.tensor([[[2.0, 0, 0], [0, 2, 0], [0, 0, 3]]], requires_grad=True)
covered_losses(scores, 1.0)[0, -1].backward()
print("How much the last loss depends on each step's scores:", scores.grad.abs().sum(dim=-1))

# %% [markdown]
# What should the two lines have shown? Which is wrong, and why? What would the logged
# coverage loss have looked like in training?

# %% [markdown]
# **Answer: bug**
#
# The losses should be 0, 0 and 1, and the last loss should depend on all three steps. Using the
# later coverage in the loss gives 1 at every step, so the log is a flat line at 1 and nothing is
# learned from it. Keeping only the last attention gives 0, 0, 0: the log looks splendid while the
# model loops. Detaching gives the right values but no gradient to earlier steps, so the log looks
# normal, and only the current step can learn to avoid an overlap.

# %% [markdown]
# ## 5. Experiment: how long a memory?
#
# Give the shipped `coverage` model a coverage that fades, with
# `model.using(next_coverage=lambda coverage, attention: ...)`. For each of `DECAYS`, summarise the
# six articles in `NAMES` with `block_trigrams=False`, and find the mean of `repeats(summary)`.
# Write down your prediction first.

# %%
DECAYS = [1.0, 0.98, 0.9, 0.5]
FIRST = 0
NAMES = resources.sample_names()[FIRST : FIRST + 6]
model = pgtutor.load("coverage")


def repeats(summary):
    return duplication([summary.tokens])["3"]  # the percentage of trigrams that are repeats


# %%
# BEGIN SOLUTION
rows = {}
for decay in DECAYS:
    fading = model.using(next_coverage=lambda c, a, decay=decay: decay * c + a)
    found = [fading.summarize(resources.sample_article(n), block_trigrams=False) for n in NAMES]
    rows[str(decay)] = {"repeats %": fmean(map(repeats, found)), "left after 20": decay**20}
print(Table(rows))
# END SOLUTION

# %% [markdown]
# Report your numbers. Explain where repetition sets in, given that a sentence has about 20 tokens.
# Does this experiment show that fading coverage is a bad idea?

# %% [markdown]
# **Answer: experiment**
#
# Repetition stays low while the decay is very near 1, and is mostly back by 0.9. A loop returns to
# a sentence after about 20 steps, when $\text{decay}^{20}$ of its coverage is left: two thirds at
# 0.98, and an eighth at 0.9. It does not show that the idea is bad, because this model was trained
# without fading. One trained with it could learn a larger $w_c$. That needs its own late phase, and
# a control.

# %% tags=["questions"]
from pgtutor.classroom.assignments import Bug, Code, Written


def sharp(draw):
    scores = draw.normal("batch tgt src")
    scores[..., 0] += 3
    return scores.softmax(dim=-1)


VARIES = {"DECAYS": [[1.0, 0.98, 0.9, 0.5], [1.0, 0.99, 0.92, 0.7]], "FIRST": [0, 3, 6]}
QUESTIONS = [
    Code(
        fading_coverage,
        lambda draw: (draw.distribution("batch tgt src"), (0.8, 0.5, 0.0, 1.0)[draw.trial]),
        visible=2,
        hidden=4,
        gradients=True,
        mistakes={
            "coverage includes the current step.": lambda a, d: d * fading_coverage(a, d) + a,
            "the newest attention fades too.": lambda a, d: d * fading_coverage(a, d),
        },
    ),
    Code(
        word_coverage,
        lambda draw: (draw.uniform("batch tgt src"), draw.ids("batch src")),
        visible=2,
        hidden=4,
        gradients=True,
        mistakes={
            "a position's own coverage is left out.": lambda c, s: word_coverage(c, s) - c,
            "every article is given the first one's words.": (
                lambda c, s: word_coverage(c, s[:1].expand_as(s))
            ),
        },
    ),
    Code(
        overflow_loss,
        lambda draw: (sharp(draw), draw.mask("batch tgt")),
        visible=2,
        hidden=2,
        gradients=True,
        mistakes={
            "steps that are padding count too.": lambda a, real: overflow_loss(a, real | True),
            "positions below 1 earn a refund. Clamp each at 0.": (
                lambda a, real: ((a * real[..., None]).sum(dim=1) - 1).sum(dim=-1)
            ),
        },
    ),
    Written("penalties", 3, "1 each: (a) 2 and 2; (b) 9 and 0; the overflow, with the reason."),
    Bug(
        covered_losses,
        lambda draw: (draw.normal("batch tgt src"), 1.5),
        hidden=5,
        gradients=True,
        bugs={
            "the loss sees the current step.": ("(attention, coverage)", "(attention, later)"),
            "only the last step is remembered.": ("= coverage + attention", "= attention"),
            "no gradient reaches earlier steps.": ("coverage = later", "coverage = later.detach()"),
        },
    ),
    Written("bug", 3, "1 each: the right output; the cause; what the log would show."),
    Written(
        "experiment",
        6,
        "2: the numbers. 2: links the threshold to decay ** 20. 2: a model that was trained "
        "without fading cannot settle the question.",
    ),
]
