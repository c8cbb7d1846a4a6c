# %% [markdown]
# # Assignment: pointing losses
#
# After lesson 08; three to four hours. You write two other prices on pointing, predict on paper
# what a price will do, find a bug in a whole loss, test your prediction, and search for the weight
# that meets a budget.

# %%
import torch

from pgtutor.classroom import score_live, set_up, train_live
from pgtutor.show.tables import Table

set_up()

# %% [markdown]
# ## 1. A budget
#
# The naive loss pushes for ever, however little the model points. Give each summary a free budget:
# take its mean of $1 - p_\text{gen}$ over its **real** steps, and charge only for what exceeds
# `budget`. A summary within its budget pays 0.


# %%
def budget_loss(p_gen, real, budget):
    # p_gen and real [batch, tgt] -> [batch]
    # BEGIN SOLUTION
    return (((1 - p_gen) * real).sum(dim=1) / real.sum(dim=1) - budget).relu()
    # END SOLUTION


# %% [markdown]
# ## 2. The target's own prior
#
# The word-prior loss guesses from attention which word is being copied. In training we know: it is
# the target. Charge each step $1 - p_\text{gen}$ times the prior of its target. A target outside
# the vocabulary is free. Do not assume that any entry of `priors` is zero.


# %%
def target_prior_loss(p_gen, targets, priors):
    # p_gen and targets [batch, tgt], priors [vocab] -> [batch, tgt]
    # BEGIN SOLUTION
    known = targets < len(priors)
    return (1 - p_gen) * priors[targets * known] * known
    # END SOLUTION


# %% [markdown]
# Does this loss need a stopped gradient? Describe a step at which it and lesson 08's word-prior
# loss charge very different amounts, and say which charge you find the more sensible.

# %% [markdown]
# **Answer: priors**
#
# It needs none: its price comes from the data, so attention cannot lower it. The two differ when
# attention is not on the target. If the target is a name and the pointer wrongly rests on "the",
# lesson 08's loss is high and this one is zero. This one is arguably more sensible there, since
# pushing the switch to the generator cannot help with a name. The other has the merit of
# discouraging the pointer wherever it offers common words, right or wrong.

# %% [markdown]
# ## 3. What the switch will choose
#
# For one word, with $a = p_\text{vocab}$ and $c = p_\text{copy}$, the loss under a naive price is
#
# $$L(g) = -\log\big(g\,a + (1 - g)\,c\big) + \lambda\,(1 - g)$$
#
# Find on paper the $g$ between 0 and 1 at which it is lowest, and return it, with no search.
# $\lambda$ is above zero. Mind the cases $a \gt c$ and $a = c$.


# %%
def best_p_gen(p_vocab, p_copy, weight):
    # p_vocab and p_copy [batch, tgt], weight: a number -> [batch, tgt]
    # BEGIN SOLUTION
    lead = p_copy - p_vocab
    return torch.where(lead > 0, (p_copy / lead - 1 / weight).clamp(0, 1), 1.0)
    # END SOLUTION


# %% [markdown]
# ## 4. Find the bug
#
# `late_loss` should be the mean over real steps of $-\log p$ plus `weight` times the word-prior
# loss of lesson 08. It has one bug, which may be in its values or only in its gradients. Mend the
# function where it stands.


# %%
def late_loss(log_likelihood, p_gen, attention, priors, real, weight):
    # attention [batch, tgt, src], priors [batch, src], the others [batch, tgt] -> one number
    surprise = -(1 - attention).clamp(min=1e-6).log()
    price = (surprise * priors.unsqueeze(1)).sum(dim=2)
    fee = (1 - p_gen) * price.detach()
    each = weight * fee - log_likelihood
    return (each * real).sum() / real.sum()


# %%
p_gen = torch.full((1, 4), 0.5, requires_grad=True)
attention = torch.full((1, 4, 3), 1 / 3, requires_grad=True)
log_likelihood = torch.full((1, 4), -2.0, requires_grad=True)
real = torch.tensor([[True, True, False, False]])
loss = late_loss(log_likelihood, p_gen, attention, torch.full((1, 3), 0.05), real, weight=10)
loss.backward()
print(f"loss {loss:.2f}\ngradient of p_gen: {p_gen.grad}")
print("attention has a gradient:", attention.grad is not None)

# %% [markdown]
# Work out what each of the three lines should show. Which is wrong, and what would training with
# this bug have done?

# %% [markdown]
# **Answer: bug**
#
# The price is 0.061, so the loss should be 2 + 10 × 0.5 × 0.061 = 2.30. `p_gen` should have a
# gradient of -0.30 on the two real steps, and attention none. Without the stop, attention has one,
# and learns to look away from common words. With the whole fee detached, `p_gen` has none: the
# logged loss is right, and nothing changes. Dividing by all the steps gives 1.15, so the loss and
# the size of each update follow the amount of padding.

# %% [markdown]
# ## 5. Experiment: test the prediction
#
# For a name, $a = 0$, and any $c$ above 0 will do. Use `best_p_gen` to predict `p_gen` on names at
# each of `WEIGHTS`. Then train a late phase for each, with `train_live(init="newswire-base",
# steps=80, coverage=False, seed=SEED, pointing_loss="naive", pointing_weight=...)`, and look at
# `score_live`. Its `p_gen` is the mean over all tokens, so judge by the share of names kept.

# %%
WEIGHTS = [0.5, 4.0]
SEED = 0

# %%
# BEGIN SOLUTION
rows, common = {}, {"init": "newswire-base", "steps": 80, "coverage": False, "seed": SEED}
for weight in WEIGHTS:
    run = train_live(**common, pointing_loss="naive", pointing_weight=weight)
    predicted = best_p_gen(torch.zeros(1, 1), torch.ones(1, 1), weight).item()
    rows[f"weight {weight}"] = {"predicted on names": predicted} | score_live(run)
print(Table(rows))
# END SOLUTION

# %% [markdown]
# Report your predictions and your results. At the higher weight the pointer still has a share of
# each name's probability. Why are names lost all the same, or why are they not? Give one reason why
# a trained switch need not match the formula.

# %% [markdown]
# **Answer: experiment**
#
# For a name the best $g$ is $1 - 1/\lambda$, and 0 for weights up to 1. So the low weight leaves
# names alone, as the table shows, and the high one predicts about three quarters. A name then has
# only about a quarter of the probability, and is written only if no word of the generator's has
# more. Many are lost to a known word that the generator favours; some survive where it is unsure.
# The formula takes $a$ and $c$ as fixed and known, while the real switch does not know the target,
# and has had only 80 steps.

# %% [markdown]
# ## 6. Find the weight without training
#
# The weights of two losses cannot be compared, but what they buy can. Suppose that every step's
# switch makes its best choice, as in section 3. Find the lowest weight that brings pointing down to
# a budget, and report what that costs and which words pay.
#
# `source` and `targets` hold extended ids, and `PAD` on padding, which gets no attention. Only the
# **real** steps count, whose target is not `PAD`. Every mean is over the steps of the whole batch.
#
# 1. At each step, $a$ is the target's entry in `p_vocab`, or 0 outside the vocabulary. $c$ is the
#    attention on all the positions that hold the target. They are never both zero.
# 2. Each step has a **price**. If `kind` is `"naive"`, it is 1. If `kind` is `"word prior"`, it is
#    lesson 08's $-\sum_i \text{prior}(w_i) \log(1 - \text{attention}_i)$, with
#    $1 - \text{attention}_i$ clamped to at least `1e-6`. A word outside the vocabulary has a prior
#    of 0. Do not assume that any entry of `priors` is zero.
# 3. At a given weight, a step's $g$ is section 3's best value for $\lambda$ = weight × price. Where
#    that product is 0, $g$ is 0 if $c \gt a$, and 1 otherwise.
# 4. The **pointing** is the mean of $1 - g$. Find the lowest weight from 0 to `limit` at which it
#    is at most `budget`. That is exactly 0 if the budget is met with no price at all. If even
#    `limit` does not meet it, take `limit`.
#
# Pointing never rises with the weight, so you can use **bisection**: keep one weight that is too
# low and one that is high enough, try their middle, and let it replace one of them. Forty rounds
# are precise enough.
#
# Return a dictionary of Python floats, all taken at the weight that you found.
#
# | Name | Value |
# |---|---|
# | `"weight"` | the weight |
# | `"nll"` | the mean of $-\log(g\,a + (1 - g)\,c)$ |
# | `"common"` | the mean $g$ of the targets in the vocabulary with a prior above `0.1` |
# | `"rare"` | the mean $g$ of the other targets in the vocabulary |
# | `"unknown"` | the mean $g$ of the targets outside the vocabulary |
#
# Leave out the name of a group that has no real step. Attention may be exactly 1 on a position, and
# a step's price may be 0.
#
# For example, take one step whose target is a name, with $c = 0.8$, the naive price and a budget of
# 0.25. Then $g = 1 - 1/\lambda$ must reach 0.75, so the result is
# `{"weight": 4.0, "nll": 1.609, "unknown": 0.75}`. Work out $a$, $c$ and the prices once, as flat
# tensors of the real steps. Then write $g$ as a function of the weight, and the search last.

# %%
from pgtutor.text import PAD


def weight_for_budget(p_vocab, attention, source, targets, priors, kind, budget, limit):
    # p_vocab [batch, tgt, vocab], attention [batch, tgt, src], source [batch, src],
    # targets [batch, tgt], priors [vocab] -> a dictionary of floats
    # BEGIN SOLUTION
    def prior_of(ids):
        return priors[ids.clamp(max=len(priors) - 1)] * (ids < len(priors))

    real, known = targets != PAD, targets < len(priors)
    a = (p_vocab.gather(-1, (targets * known)[..., None])[..., 0] * known)[real]
    c = (attention * (source[:, None] == targets[..., None])).sum(dim=-1)[real]
    price = torch.ones_like(a)
    if kind == "word prior":
        surprise = -(1 - attention).clamp(min=1e-6).log()
        price = (surprise * prior_of(source)[:, None]).sum(dim=-1)[real]

    def best_at(weight):
        fee = (weight * price).clamp(min=1e-20)  # A tiny fee acts as none, and can be divided by.
        return torch.where(c > a, (c / (c - a) - 1 / fee).clamp(0, 1), 1.0)

    def enough(weight):
        return (1 - best_at(weight)).mean() <= budget

    low, high = 0.0, 0.0 if enough(0.0) else float(limit)
    for _ in range(40):
        middle = (low + high) / 2
        if enough(middle):
            high = middle
        else:
            low = middle

    g = best_at(high)
    report = {"weight": high, "nll": -(g * a + (1 - g) * c).log().mean().item()}
    known, common = known[real], prior_of(targets[real]) > 0.1
    groups = {"common": common, "rare": known & ~common, "unknown": ~known}
    return report | {name: g[own].mean().item() for name, own in groups.items() if own.any()}
    # END SOLUTION


# %% tags=["questions"]
from pgtutor.classroom.assignments import Bug, Code, Written


def probabilities(draw):
    p_vocab, p_copy = draw.uniform("batch tgt"), 0.05 + 0.95 * draw.uniform("batch tgt")
    if draw.trial == 2:
        p_vocab[0], p_vocab[1] = p_copy[0], 0
    return p_vocab, p_copy, (0.8, 2.0, 3.0, 0.5)[draw.trial]


def loss_inputs(draw):
    steps = -draw.uniform("batch tgt"), draw.uniform("batch tgt")
    article = draw.distribution("batch tgt src"), draw.uniform("batch src")
    return *steps, *article, draw.mask("batch tgt"), 3.0


def budget_inputs(draw):
    mask = draw.mask("batch src")
    source, p_vocab = draw.ids("batch src") * mask, draw.distribution("batch tgt vocab")
    source[:, 0], source[:, 2] = 4, 5
    attention = (draw.normal("batch tgt src") - 200 * ~mask[:, None]).softmax(dim=-1)
    places = (draw.uniform("batch tgt") * mask.sum(dim=1, keepdim=True)).long()
    places[0, :3] = torch.arange(3)[: draw["tgt"]]  # a common word, a name and a rare word
    targets = source.gather(1, places) * draw.mask("batch tgt")
    priors = 0.02 + 0.05 * draw.uniform("vocab")
    priors[4] += 0.3
    if draw.trial == 2:
        # One step rests on a common word, and one on a name, which no weight can move.
        attention[0, :2] = torch.eye(draw["src"])[:2]
    settings = draw.one_of(
        ("naive", 0.25, 50.0),
        ("word prior", 0.2, 500.0),
        ("word prior", 0.01, 40.0),
        ("naive", 1.0, 9.0),
    )
    return p_vocab, attention, source, targets, priors, *settings


def with_padding(p_vocab, attention, source, targets, *rest):
    # Padded steps ask for UNK with PAD's probability, so they count and nothing else changes.
    p_vocab, priors = p_vocab.clone(), rest[0].clone()
    p_vocab[..., 1], priors[1] = p_vocab[..., PAD], priors[PAD]
    return weight_for_budget(p_vocab, attention, source, targets.clamp(min=1), priors, *rest[1:])


def with_empty_groups(*given):
    return dict.fromkeys(["common", "rare", "unknown"], torch.nan) | weight_for_budget(*given)


VARIES = {"WEIGHTS": [[0.5, 4.0], [0.3, 5.0], [0.7, 3.5]], "SEED": [0, 1, 2, 3, 4]}
QUESTIONS = [
    Code(
        budget_loss,
        lambda draw: (draw.uniform("batch tgt"), draw.mask("batch tgt"), 0.4),
        visible=2,
        hidden=2,
        gradients=True,
        mistakes={
            "padding is in the mean.": lambda p, real, budget: budget_loss(p, real | True, budget),
            "each step has the budget. It applies to the summary's mean.": (
                lambda p, real, budget: ((1 - p - budget).relu() * real).sum(1) / real.sum(1)
            ),
        },
    ),
    Code(
        target_prior_loss,
        lambda draw: (draw.uniform("batch tgt"), draw.ids("batch tgt"), draw.distribution("vocab")),
        visible=2,
        hidden=2,
        gradients=True,
        constants=("priors",),
        mistakes={
            "a target outside the vocabulary pays for another word.": (
                lambda p, targets, priors: (1 - p) * priors[targets.clamp(max=len(priors) - 1)]
            ),
            "it charges for generating.": lambda p, *rest: target_prior_loss(1 - p, *rest),
        },
    ),
    Written("priors", 3, "1 each: no stop, and why; a step where they differ; a reasoned choice."),
    Code(
        best_p_gen,
        probabilities,
        visible=4,
        hidden=4,
        tolerance=1e-3,
        mistakes={
            "where the generator is the better of the two, the best is 1.": (
                lambda a, c, weight: (c / (c - a) - 1 / weight).clamp(0, 1)
            ),
            "the result must be kept between 0 and 1.": lambda a, c, w: c / (c - a) - 1 / w,
        },
    ),
    Bug(
        late_loss,
        loss_inputs,
        hidden=5,
        gradients=True,
        constants=("priors",),
        bugs={
            "the gradient is not stopped.": ("price.detach()", "price"),
            "the whole fee is detached.": ("weight * fee", "weight * fee.detach()"),
            "padding counts in the divisor.": ("/ real.sum()", "/ real.numel()"),
        },
    ),
    Written("bug", 3, "1 each: the right output; the cause; the effect on training."),
    Written(
        "experiment",
        6,
        "2: predictions and results. 2: a name must beat the generator's best word. 2: a limit of "
        "the formula.",
    ),
    Code(
        weight_for_budget,
        budget_inputs,
        visible=4,
        hidden=6,
        edition=2,
        tolerance=1e-3,
        mistakes={
            "steps that are padding count too.": with_padding,
            "every step has a price of 1, whatever the kind.": (
                lambda *given: weight_for_budget(*given[:5], "naive", *given[6:])
            ),
            "the mean of g is brought up to the budget. The budget is for 1 - g.": (
                lambda *given: weight_for_budget(*given[:6], 1 - given[6], given[7])
            ),
            "a group with no step gives NaN. Leave its name out.": with_empty_groups,
        },
    ),
]
