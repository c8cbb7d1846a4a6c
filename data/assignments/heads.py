# %% [markdown]
# # Assignment: heads
#
# After lesson 06; three to four hours. You compute all heads at once, let them share the pointer,
# compare them fairly, mend a reshape, find out which heads a trained model needs, and cut the
# others out of a layer.

# %%
import torch

import pgtutor
from pgtutor import resources
from pgtutor.batches import Batch, Example
from pgtutor.classroom import set_up
from pgtutor.show.tables import Table
from pgtutor.text import PAD, article_tokens, summary_tokens

set_up()

# %% [markdown]
# ## 1. All heads at once
#
# Lesson 06 looped over the heads. Compute every head's additive scores without a loop. Head $k$
# uses the $k$-th slice of the keys, the queries and $v$.


# %%
def headwise_scores(keys, queries, v, heads):
    # keys [batch, src, hidden], queries [batch, tgt, hidden], v [hidden]
    # -> [batch, heads, tgt, src]
    # BEGIN SOLUTION
    terms = torch.tanh(keys[:, None] + queries[:, :, None]) * v
    return terms.unflatten(-1, (heads, -1)).sum(dim=-1).permute(0, 3, 1, 2)
    # END SOLUTION


# %% [markdown]
# Add your result up over the heads, and compare it with lesson 02's unsplit scores. Then show that
# the unsplit attention's *weights* are the product of the heads' weights, scaled to sum to 1. What
# can several heads express that one cannot?

# %% [markdown]
# **Answer: product**
#
# The dot product with $v$ is a sum over slices, so the heads' scores add up to the single head's.
# The exponential of a sum is the product of the exponentials, and each head's normaliser is the
# same for all positions, so the single softmax is the normalised product of the heads' softmaxes.
# One head thus looks where *all* the slices agree. Several can each look at a different place, and
# deliver what they find separately.

# %% [markdown]
# ## 2. A shared pointer
#
# In place of a fixed pointer head, let the model choose. Given a logit for each head at each step,
# take a softmax over the heads, and mix their attention with those weights.


# %%
def mixed_pointer(attention, head_logits):
    # attention [batch, heads, tgt, src], head_logits [batch, tgt, heads] -> [batch, tgt, src]
    # BEGIN SOLUTION
    return torch.einsum("bhts,bth->bts", attention, head_logits.softmax(dim=-1))
    # END SOLUTION


# %% [markdown]
# ## 3. A symmetric divergence
#
# KL is infinite when one head gives 0 to a position that the other uses. The Jensen-Shannon
# divergence compares each with their mean $m$:
#
# $$\text{JS}(p, q) = \tfrac{1}{2} \text{KL}(p \,\|\, m) + \tfrac{1}{2} \text{KL}(q \,\|\, m)$$
#
# Return it for every pair of heads, as a mean over the steps. Weights may be exactly 0, in one head
# or in all, and $0 \log 0$ counts as 0.


# %%
def js_matrix(attention):
    # attention [heads, tgt, src] -> [heads, heads]
    # BEGIN SOLUTION
    p, q = attention[:, None], attention[None]
    mean = (p + q) / 2
    terms = (torch.xlogy(p, p) + torch.xlogy(q, q)) / 2 - torch.xlogy(mean, mean)
    return terms.sum(dim=-1).mean(dim=-1)
    # END SOLUTION


# %% [markdown]
# ## 4. Find the bug
#
# `joined_contexts` should give each head its own slice of the values, and lay the heads' contexts
# end to end. Its shapes are right, and it has one bug. Mend the function where it stands.


# %%
def joined_contexts(attention, values):
    # attention [batch, heads, tgt, src], values [batch, src, hidden] -> [batch, tgt, hidden]
    batch, heads, tgt, src = attention.shape
    slices = values.reshape(batch, src, heads, -1).transpose(1, 2)
    contexts = attention @ slices
    return contexts.transpose(1, 2).reshape(batch, tgt, -1)


# %%
values = (10.0 * torch.arange(1, 5)[:, None] + torch.arange(1, 5))[None]  # 23: position 2, number 3
places = torch.tensor([[[0, 1, 2], [3, 3, 0]]])  # where each of two heads looks, at three steps
print(values[0], joined_contexts(torch.eye(4)[places], values)[0], sep="\n")

# %% [markdown]
# Work out by hand what the second table should be. How does the wrong one differ, and what does
# that tell you about the bug? Would a test with one head have found it?

# %% [markdown]
# **Answer: bug**
#
# The rows should be [11, 12, 43, 44], [21, 22, 43, 44] and [31, 32, 13, 14]. A split without the
# transpose brings numbers from positions that nobody looked at. A merge without it has the right
# numbers in the wrong steps. Using the first head's attention for all gives whole rows of the
# values. With one head, all three bugs vanish, so tests need at least two.

# %% [markdown]
# ## 5. Experiment: which heads does it need?
#
# `loss_without(heads)` is the shipped four-head model's loss on the reference summaries of eight
# samples, with the *contexts* of those heads set to zero. `heads` is a list, such as `[]` or `[2]`.
# Head 0 is the pointer's, and the pointer still uses its weights. Find the loss with none removed,
# with each single head removed, and with all four.

# %%
FIRST = 0
model, examples = pgtutor.load("four-heads"), []
for name in resources.sample_names()[FIRST : FIRST + 8]:
    source = article_tokens(resources.sample_article(name))
    target = summary_tokens(resources.sample_reference(name))
    examples.append(Example.encode(source, target, model.vocabulary, 400, 100))
batch = Batch.of(examples)


@torch.no_grad()
def loss_without(heads):
    def merge_heads(contexts):
        contexts = contexts.index_fill(1, torch.tensor(heads, dtype=torch.long), 0)
        return contexts.transpose(1, 2).flatten(start_dim=2)

    reading = model.using(merge_heads=merge_heads).model(batch)
    return -reading.log_likelihood[batch.targets != PAD].mean().item()


# %%
# BEGIN SOLUTION
removed = [[], [0], [1], [2], [3], [0, 1, 2, 3]]
print(Table({f"without {heads}": {"loss": loss_without(heads)} for heads in removed}, digits=3))
# END SOLUTION

# %% [markdown]
# Report your numbers. Which context matters most, and why might that be? If removing a head costs
# little, does it follow that a model with three heads would be as good? Or if it costs much, that
# it would be worse?

# %% [markdown]
# **Answer: experiment**
#
# Removing one context raises the loss only a little, and removing all four costs more, though the
# model is far from ruined, since the pointer still works. The first head's context tells the switch
# and the generator what is about to be copied; the others are broad, and partly stand in for each
# other. Neither conclusion follows. Removal shows what *this* model depends on, and zeros are an
# input that it never met. Only training a model with fewer heads shows what is needed.

# %% [markdown]
# ## 6. Prune a layer
#
# Setting a head's context to zero saves no time. **Pruning** cuts the head out of the weights, and
# leaves a smaller layer. Write a function that runs a multi-head layer on a batch, chooses the
# heads that it misses least, and returns the smaller layer.
#
# **The layer.** `weights` is a dictionary with the vector `"v"`, `[hidden]`, and four matrices.
# Each is `[hidden, hidden]` with its outputs on the first axis, so $W x$ is `x @ W.T`. There are no
# biases. `"keys"` and `"values"` are applied to the encoder's `states`, and `"queries"` to the
# `decoder_states`. Head $k$ takes the $k$-th of `heads` equal slices of the keys, the queries, the
# values and $v$. Its attention is the softmax of its additive scores (section 1) over the real
# positions, and its context is the weighted sum of its values. The layer's output is `"output"`
# applied to the heads' contexts, laid end to end.
#
# **The error** of removing some heads compares two outputs: the one with those heads' contexts set
# to zero, and that of the **whole** layer. It is the mean of their squared differences, over all
# `hidden` entries of all the batch's real steps. `real` is False on the other steps.
#
# **The choice.** Remove one head at a time, until `keep` are left. Each time, take the head that
# gives the lowest error **together with those already removed**. (Two heads can cancel each other,
# so it is not enough to rank them once.) Head 0 is the pointer's, and always stays. There are no
# ties.
#
# Return a tuple of three things:
#
# 1. the list of the removed heads' original numbers, in the order of their removal;
# 2. the list of the errors after each removal, as Python floats;
# 3. the smaller layer, as a new dictionary with the same five names. It has only the slices of the
#    heads that stay, in their original order. Work out which axis of each tensor to cut: with
#    `heads=keep`, it must take the same inputs, and give the output that you got with the zeros.
#
# `keep` is anything from 1 to `heads`, so the two lists may be empty. A slice may be one number
# wide, and the states on padding may be very large.
#
# For example, let `hidden` and `heads` be 4, and `"output"` the identity matrix. If there is one
# step, whose contexts are 1, 4, 2 and 3, then `keep=2` removes `[2, 3]` with the errors
# `[1.0, 3.25]`. Compute the contexts once, then write the error as a helper, and cut last.


# %%
def prune_heads(states, decoder_states, source_mask, real, weights, heads, keep):
    # states [batch, src, hidden], decoder_states [batch, tgt, hidden], source_mask [batch, src],
    # real [batch, tgt] -> (removed heads, errors, smaller weights)
    # BEGIN SOLUTION
    def split(vectors):
        return vectors.unflatten(-1, (heads, -1))

    keys = split(states @ weights["keys"].T)
    values = split(states @ weights["values"].T)
    queries = split(decoder_states @ weights["queries"].T)
    terms = torch.tanh(keys[:, None] + queries[:, :, None]) * split(weights["v"])
    scores = terms.sum(dim=-1)  # [batch, tgt, src, heads]
    attention = scores.masked_fill(~source_mask[:, None, :, None], -torch.inf).softmax(dim=2)
    contexts = torch.einsum("btsh,bshw->bthw", attention, values)[real]
    # The output is a sum of one part for each head, so removing heads takes away their parts.
    parts = torch.einsum("nhw,ohw->hno", contexts, split(weights["output"]))

    def error(without):
        return parts[without].sum(dim=0).square().mean().item()

    kept, removed, errors = list(range(heads)), [], []
    while len(kept) > keep:
        head = min(kept[1:], key=lambda head: error([*removed, head]))
        kept.remove(head)
        removed.append(head)
        errors.append(error(removed))

    entries = split(torch.arange(states.size(-1)))[kept].flatten()
    smaller = {name: weights[name][entries] for name in ("keys", "queries", "values", "v")}
    smaller["output"] = weights["output"][:, entries]  # Here the heads are the inputs.
    return removed, errors, smaller
    # END SOLUTION


# %% tags=["questions"]
from pgtutor.classroom.assignments import Bug, Code, Written


def score_inputs(draw):
    return *map(draw.normal, ("batch src hidden", "batch tgt hidden", "hidden")), draw["heads"]


def with_zeros(draw):
    attention = draw.distribution("heads tgt src")
    if draw.trial == 2:
        attention[0, :, 0], attention[:, :, -1] = 0, 0
    return (attention / attention.sum(dim=-1, keepdim=True),)


def unguarded_js(attention):
    p, q = attention[:, None], attention[None]
    mean = (p + q) / 2
    return (p * (p / mean).log() + q * (q / mean).log()).sum(dim=-1).mean(dim=-1) / 2


def layer_inputs(draw):
    heads, keep = draw.one_of((6, 2), (5, 3), (6, 1), (4, 4))
    names = "keys", "queries", "values", "output"
    weights = {name: draw.normal("hidden hidden") / 3 for name in names}
    weights["v"] = draw.normal("hidden")
    weights["values"][: draw["hidden"] // heads] /= 10  # The pointer's head is the tempting one.
    states, mask = draw.normal("batch src hidden"), draw.mask("batch src")
    if draw.trial == 2:
        states[~mask] *= 100
    real = draw.mask("batch tgt")
    return states, draw.normal("batch tgt hidden"), mask, real, weights, heads, keep


def cutting_rows(*given):
    removed, errors, smaller = prune_heads(*given)
    weights, heads, _ = given[4:]
    kept = [head for head in range(heads) if head not in removed]
    rows = weights["output"].unflatten(0, (heads, -1))[kept].flatten(end_dim=1)
    return removed, errors, smaller | {"output": rows}


def summing_entries(states, *rest):
    removed, errors, smaller = prune_heads(states, *rest)
    return removed, [error * states.size(-1) for error in errors], smaller


def before_the_output(states, decoder_states, mask, real, weights, heads, keep):
    unmixed = weights | {"output": torch.eye(states.size(-1))}
    *choice, smaller = prune_heads(states, decoder_states, mask, real, unmixed, heads, keep)
    return *choice, smaller | {"output": weights["output"] @ smaller["output"]}


VARIES = {"FIRST": [0, 1, 2, 3, 4]}
QUESTIONS = [
    Code(
        headwise_scores,
        score_inputs,
        visible=2,
        hidden=4,
        gradients=True,
        mistakes={
            "the heads axis is last. Move it with permute.": (
                lambda *given: headwise_scores(*given).permute(0, 2, 3, 1)
            ),
            "heads reshaped without a transpose.": lambda *given: (
                (scores := headwise_scores(*given)).permute(0, 2, 3, 1).reshape(scores.shape)
            ),
        },
    ),
    Written(
        "product", 3, "1 each: the scores add up; the product; agreement against separateness."
    ),
    Code(
        mixed_pointer,
        lambda draw: (draw.distribution("batch heads tgt src"), draw.normal("batch tgt heads")),
        visible=2,
        hidden=2,
        gradients=True,
        mistakes={
            "the softmax runs over the steps. It must run over the heads.": (
                lambda a, z: torch.einsum("bhts,bth->bts", a, z.softmax(dim=1))
            ),
            "the logits are used as weights.": lambda a, z: torch.einsum("bhts,bth->bts", a, z),
        },
    ),
    Code(
        js_matrix,
        with_zeros,
        visible=2,
        hidden=4,
        mistakes={
            "a weight of 0 gives NaN.": unguarded_js,
            "the two halves are missing.": lambda attention: 2 * js_matrix(attention),
        },
    ),
    Bug(
        joined_contexts,
        lambda draw: (draw.distribution("batch heads tgt src"), draw.normal("batch src hidden")),
        hidden=5,
        bugs={
            "the split has no transpose.": (
                "(batch, src, heads, -1).transpose(1, 2)",
                "(batch, heads, src, -1)",
            ),
            "the merge has no transpose.": ("contexts.transpose(1, 2)", "contexts.contiguous()"),
            "every head uses the first one's weights.": ("= attention @", "= attention[:, :1] @"),
        },
    ),
    Written(
        "bug", 3, "1 each: the right table; reads the bug from the wrong one; one head hides it."
    ),
    Written(
        "experiment",
        6,
        "2: the six losses. 2: a reason that fits them. 2: removal from a trained model is not "
        "training without.",
    ),
    Code(
        prune_heads,
        layer_inputs,
        visible=4,
        hidden=6,
        edition=2,
        mistakes={
            "padding gets attention.": (
                lambda h, s, mask, *rest: prune_heads(h, s, mask | True, *rest)
            ),
            "steps that are padding count in the error.": (
                lambda h, s, mask, real, *rest: prune_heads(h, s, mask, real | True, *rest)
            ),
            "the error is measured on the contexts, before the output matrix.": before_the_output,
            "the error is a sum over the hidden entries. It must be a mean.": summing_entries,
            "the output matrix loses rows. The heads are its columns.": cutting_rows,
        },
    ),
]
