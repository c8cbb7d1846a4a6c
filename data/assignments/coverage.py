# %% [markdown]
# # Assignment: coverage
#
# After lesson 05; three to four hours. You write three other kinds of coverage, find a bug in the
# step-by-step loop, measure how long a memory the model needs, and build a beam search that
# charges for looking twice.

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

# %% [markdown]
# ## 6. A search that charges for looking twice
#
# Section 3's overflow can also be charged while decoding, with no training at all. Write a beam
# search for one article in which coverage has both roles: it lowers the attention scores, and its
# overflow counts against a hypothesis whenever hypotheses are compared.
#
# Two tables stand in for the network: `logits` has a row for each of the `tgt` steps, and `scores`
# a row for each previous word. A hypothesis has its words, its total log-probability and its own
# coverage $c$. The search starts from one hypothesis with no words, a total of 0 and a coverage
# of zeros. At step `t`, for a hypothesis whose last word is `y` (`START` if it has none):
#
# 1. Its attention is $a = \text{softmax}(\text{scores}[y] - \text{weight} \cdot c)$.
# 2. Its next word has the distribution $p = (p_\text{vocab} + p_\text{copy}) / 2$.
#    Here $p_\text{vocab}$ is the softmax of `logits[t]` over the whole vocabulary, and
#    $p_\text{copy}$ adds up $a$ by the ids in `source`, as in lesson 03. The article has no padding
#    and no unknown word, and it may hold a word twice.
# 3. It has one **candidate** for each word whose id is `END` (3) or higher, so never for `PAD`,
#    `UNK` or `START`. Do not renormalise $p$. The candidate has that word appended,
#    $\log p(\text{word})$ added to its total, and the coverage $c + a$.
# 4. A candidate's **score** is its total minus $\text{penalty} \cdot \sum_i \max(0, c_i - 1)$, with
#    its new coverage. The charge is worked out anew at each step, and never enters the total.
#
# Of the candidates of all the live hypotheses together, keep the `width` with the highest scores,
# or all if there are fewer. Those of them that end in `END` are finished, and the others are the
# live hypotheses of the next step. That step again keeps `width` candidates, however many have
# finished. Stop when none is live, or after `tgt` steps, when the live ones count as finished too.
#
# Divide each finished hypothesis's score by its number of words, `END` included. Return the best
# `width` of them by that measure, or all if there are fewer, best first. Each is a tuple
# `(words, score per word)` of a list of Python integers and a Python float. The list has no
# `START`, and keeps its `END` if it has one. There are no ties. `width` may be 1 or more than there
# are candidates, `penalty` may be 0, and there may be only one step.
#
# For example, take a vocabulary of five words, `source = [4]`, tables of zeros with two steps, any
# `weight`, a `width` of 1 and a `penalty` of 2. Word 4 has $p = 0.1 + 0.5$ at both steps, and the
# coverage ends at 2. The result is
# `[([4, 4], -1.511)]`, since $(2 \log 0.6 - 2) / 2 = -1.511$.
#
# Decide first how to store a hypothesis. Then write a helper that lists the candidates of one.

# %%
from pgtutor.text import END, START


def penalised_search(logits, scores, source, weight, penalty, width):
    # logits [tgt, vocab], scores [vocab, src], source [src] -> a list of (words, score per word)
    # BEGIN SOLUTION
    def candidates_of(parent, p_vocab):
        previous = parent["words"][-1] if parent["words"] else START
        attention = (scores[previous] - weight * parent["coverage"]).softmax(dim=-1)
        log_p = (p_vocab.scatter_add(0, source, attention) / 2).log().tolist()
        coverage = parent["coverage"] + attention  # a new tensor, as siblings share the old one
        charge = penalty * (coverage - 1).relu().sum().item()
        for word in range(END, len(log_p)):
            words, total = [*parent["words"], word], parent["total"] + log_p[word]
            yield {"words": words, "total": total, "coverage": coverage, "score": total - charge}

    live = [{"words": [], "total": 0.0, "coverage": torch.zeros(len(source))}]
    finished = []
    for p_vocab in logits.softmax(dim=-1):
        candidates = [child for parent in live for child in candidates_of(parent, p_vocab)]
        candidates.sort(key=lambda candidate: candidate["score"], reverse=True)
        live = []
        for candidate in candidates[:width]:
            if candidate["words"][-1] == END:
                finished.append(candidate)
            else:
                live.append(candidate)
    results = [(each["words"], each["score"] / len(each["words"])) for each in finished + live]
    return sorted(results, key=lambda result: result[1], reverse=True)[:width]
    # END SOLUTION


# %% tags=["questions"]
from pgtutor.classroom.assignments import Bug, Code, Written


def sharp(draw):
    scores = draw.normal("batch tgt src")
    scores[..., 0] += 3
    return scores.softmax(dim=-1)


def search_inputs(draw):
    logits, scores = draw.normal("tgt vocab"), draw.normal("vocab src")
    logits[2:, END] += 2
    scores[:, 0] += 3  # Attention keeps coming back here, so that coverage overflows.
    settings = draw.one_of((0.5, 1.5, 3), (1.0, 0.7, 4), (0.3, 2.0, 1), (1.0, 0.0, 6))
    return logits, scores, draw.ids("src", "vocab"), *settings


def search_with(slip):
    def search(logits, scores, source, weight, penalty, width):
        live, done = [(0.0, 0.0, [START], torch.zeros(len(source)))], []
        for p_vocab in logits.softmax(dim=-1):
            found = []
            for score, total, words, old in live:
                attention = (scores[words[-1]] - weight * old).softmax(dim=-1)
                p = p_vocab.scatter_add(0, source, attention) / 2
                totals = (p.log() + (score if slip == "again" else total)).tolist()
                new = old + attention
                charge = penalty * ((old if slip == "late" else new) - 1).relu().sum().item()
                found += [(t - charge, t, [*words, w], new) for w, t in enumerate(totals)][END:]
            kept = sorted(found, key=lambda each: -each[0])[:width]
            done += [each for each in kept if each[2][-1] == END]
            live = [each for each in kept if each[2][-1] != END]
        results = [(w[1:], s / (len(w) - (slip != "start"))) for s, _, w, _ in done + live]
        return sorted(results, key=lambda result: -result[1])[:width]

    return search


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
    Code(
        penalised_search,
        search_inputs,
        visible=4,
        hidden=6,
        edition=2,
        mistakes={
            "the charge enters the total, so it is paid again at each step.": search_with("again"),
            "the charge leaves out the current step's attention.": search_with("late"),
            "START counts as one of the words.": search_with("start"),
            "coverage does not lower the attention scores.": (
                lambda z, e, source, weight, *rest: penalised_search(z, e, source, 0.0, *rest)
            ),
        },
    ),
]
