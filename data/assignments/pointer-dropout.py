# %% [markdown]
# # Assignment: pointer dropout
#
# After lesson 07; two to three hours. You drop the pointer in other ways, correct a logged number,
# find a bug in a loss, and test whether dropout still works when it is added late.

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
]
