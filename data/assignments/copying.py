# %% [markdown]
# # Assignment: copying
#
# After lesson 03; three to four hours. You build two other ways to copy, find out who wrote a word,
# mend a data pipeline, lean on a trained model's switch, and write a decoder that goes from an
# article's words to a summary's.

# %%
from statistics import fmean

import torch
import torch.nn.functional as F

import pgtutor
from pgtutor import resources
from pgtutor.classroom import set_up
from pgtutor.metrics.rouge import rouge
from pgtutor.show.tables import Table
from pgtutor.text import END, UNK, sentences_of, split_sentences

set_up()

# %% [markdown]
# ## 1. Copying without a switch
#
# CopyNet (Gu et al. 2016) has no $p_\text{gen}$. It lays the vocabulary's logits and the attention
# scores end to end, and takes **one** softmax over all of them, with padding masked. A word's
# probability is that of its vocabulary entry, if it has one, plus those of all the positions that
# hold it. Write that distribution. A score on padding may be very high.


# %%
def shared_softmax(logits, scores, source, source_mask, ext):
    # logits [batch, tgt, vocab], scores [batch, tgt, src], source and source_mask [batch, src]
    # -> [batch, tgt, ext]
    # BEGIN SOLUTION
    vocab, scores = logits.size(-1), scores.masked_fill(~source_mask[:, None], -torch.inf)
    p = torch.cat([logits, scores], dim=-1).softmax(dim=-1)
    ids = source[:, None].expand_as(scores)
    return F.pad(p[..., :vocab], (0, ext - vocab)).scatter_add(-1, ids, p[..., vocab:])
    # END SOLUTION


# %% [markdown]
# This model has a switch after all, hidden in the softmax. Write its $p_\text{gen}$ in terms of the
# logits and the scores. How does it change if the article is made twice as long by repeating it?
# How does lesson 03's?

# %% [markdown]
# **Answer: switch**
#
# With $V = \sum_w e^{z_w}$ and $S = \sum_i e^{e_i}$, the vocabulary's part is $V / (V + S)$, which
# is $\sigma(\log V - \log S)$. Repeating the article doubles $S$, so the odds of generating are
# halved: longer articles push this model towards copying. Lesson 03's switch sees only the context,
# an average that repetition leaves unchanged (as far as the encoder's states stay the same).

# %% [markdown]
# ## 2. A pointer for unknown words only
#
# Earlier systems pointed only at words outside the vocabulary. Keep the attention on positions
# whose id is `vocab` or more, scale it to sum to 1 again, and put 0 elsewhere. If an article has no
# such word, return zeros for it, and no NaN.


# %%
def unknown_only(attention, source, vocab):
    # attention [batch, tgt, src], source [batch, src] -> [batch, tgt, src]
    # BEGIN SOLUTION
    kept = attention * (source >= vocab)[:, None]
    return kept / kept.sum(dim=-1, keepdim=True).clamp(min=1e-12)
    # END SOLUTION


# %% [markdown]
# ## 3. Who wrote this word?
#
# $p_\text{gen}$ is set *before* a word is chosen. Once we know the word, we can ask a better
# question: what share of its probability came from the pointer? Write that share, given the two
# sides' probabilities of the word. They are never both zero.


# %%
def copied_share(p_vocab, p_copy, p_gen):
    # all [batch, tgt] -> [batch, tgt]
    # BEGIN SOLUTION
    by_pointer = (1 - p_gen) * p_copy
    return by_pointer / (by_pointer + p_gen * p_vocab)
    # END SOLUTION


# %% [markdown]
# ## 4. Find the bug
#
# `encode_pair` should give the extended ids of an article, cut to `max_source` tokens, and of its
# summary, followed by `END`. It has one bug. Use the symptoms and tests of your own to find it, and
# mend the function where it stands.


# %%
def encode_pair(article, summary, ids, max_source):
    read, lent = article[:max_source], {}
    for word in read:
        if word not in ids and word not in lent:
            lent[word] = len(ids) + len(lent)
    source = [ids[word] if word in ids else lent[word] for word in read]
    targets = [ids[word] if word in ids else lent.get(word, UNK) for word in summary]
    return source, [*targets, END]


# %%
ids = {word: i for i, word in enumerate(["<pad>", "<unk>", "<s>", "</s>", "met", "and", "left"])}
article = ["ola", "met", "ola", "and", "kit", "and", "rue", "left"]
source, targets = encode_pair(article, ["kit", "met", "rue", "and", "zed"], ids, max_source=6)
print("source ", source, "\ntargets", targets)
print("Every target can be written:", all(i < len(ids) or i in source for i in targets))
print("Different words have different ids:", len(set(source)) == len(set(article[:6])))
print("A name in the part that was read can be copied:", targets[0] == source[4])

# %% [markdown]
# Which symptom showed the bug? What would it do to the loss, or to the trained model's summaries?

# %% [markdown]
# **Answer: bug**
#
# It depends on the class's bug. Numbering before the cut gives targets that neither side can
# write, so their loss is infinite, or enormous where it is guarded. Lending a repeated word a new
# id makes the next unknown word share it, so the pointer is rewarded for the wrong name and the
# wrong name is read back. Encoding the summary without the lent ids makes every name UNK, so the
# loss looks healthy and the model never learns to copy a name.

# %% [markdown]
# ## 5. Experiment: lean on the switch
#
# `leaning(shift)` is the shipped `coverage` model, with `shift` added to the logit of its switch.
# For each of `SHIFTS`, summarise the six articles in `NAMES` with `unk=True`. Find the mean
# of `summary.p_gen` over all tokens, the total of `"<unk>"` in `summary.tokens`, and the mean of
# `rouge1(summary, name)`. Read some too.

# %%
SHIFTS = [-3, 0, 2, 4]
FIRST = 0
NAMES = resources.sample_names()[FIRST : FIRST + 6]


def leaning(shift):
    def switch_logits(context, states, inputs, weights, bias):
        return torch.cat([context, states, inputs], dim=-1) @ weights + bias + shift

    return pgtutor.load("coverage").using(switch_logits=switch_logits)


def rouge1(summary, name):
    reference = sentences_of(resources.sample_reference(name))
    return rouge(split_sentences(summary.tokens), reference)["rouge1"]


# %%
# BEGIN SOLUTION
rows = {}
for shift in SHIFTS:
    model = leaning(shift)
    found = [model.summarize(resources.sample_article(name), unk=True) for name in NAMES]
    rows[f"{shift:+}"] = {
        "p_gen": fmean(p for summary in found for p in summary.p_gen),
        "UNKs": sum(summary.tokens.count("<unk>") for summary in found),
        "ROUGE-1": fmean(map(rouge1, found, NAMES)),
    }
print(Table(rows))
# END SOLUTION

# %% [markdown]
# Report your table. Is the model harmed more by too much copying, or by too much generating? Give
# a reason from how it was trained, and say how far six articles can be trusted.

# %% [markdown]
# **Answer: experiment**
#
# $p_\text{gen}$ rises with the shift. Leaning to the pointer costs a few points. Leaning far to
# the generator brings UNKs and stock phrases, and ROUGE falls sharply. The generator was only ever
# asked for what the pointer could not do, so it cannot supply content words, and it has no way at
# all to write names. Six articles show the large fall, but differences of a few points between the
# other rows are within the noise.

# %% [markdown]
# ## 6. From words to words
#
# Now put the whole path together: number an article's words, mix the two distributions, choose a
# word, feed it back, and turn the ids into words again. **Greedy decoding** takes the likeliest
# word at each step. Return one summary for each article, as a list of lists of strings.
#
# `articles` is a list of lists of tokens. `words` lists the vocabulary in the order of its ids, and
# starts with the tokens of `PAD`, `UNK`, `START` and `END`, which no article holds. Each article
# lends its own extended ids to its unknown words, as in lesson 03.
#
# Three tables stand in for the network, which here remembers only the previous word. That word is
# `START` at the first step, and `UNK` after a word outside the vocabulary. If its id is `y`, then
# for article `b`:
#
# - $p_\text{vocab}$ is the softmax of `logits[y]`, over the whole vocabulary;
# - attention is the softmax of `scores[b, y]` over the article's own positions. The rest of that
#   row is padding, and may be very high;
# - $p_\text{gen}$ is the sigmoid of `switch[y]`.
#
# Mix the two sides as in lesson 03, and **then** take the likeliest word that these rules allow:
#
# 1. `PAD`, `UNK` and `START` are never written.
# 2. `END` is not allowed while the summary has fewer than `min_length` words.
# 3. A word is not allowed if it would complete a **trigram**, three words in a row, that the
#    summary already has. Two different unknown words count as different here.
#
# A summary stops when `END` is chosen, which is not part of the result, or when it has `max_length`
# words. Some word is always allowed, and there are no ties. An article may have no unknown word,
# or the same one twice. With a `min_length` of 0, a summary may be empty.
#
# For example, take the article `["ola", "met", "ola"]`, with only *met* in the vocabulary. If the
# attention is $[0.3, 0.4, 0.3]$ at every step and $p_\text{gen}$ is nearly 0, *ola* has $0.6$ and
# wins three times. A fourth would repeat a trigram, so a summary of five words is
# `["ola", "ola", "ola", "met", "ola"]`.
#
# A loop over the articles is fine. Get one step of one article right first, and add the rules last.

# %%
from pgtutor.text import PAD, START


def greedy_summaries(articles, words, logits, scores, switch, min_length, max_length):
    # logits [vocab, vocab], scores [batch, vocab, src], switch [vocab] -> a list of token lists
    # BEGIN SOLUTION
    def banned(written):
        ids = [PAD, UNK, START]
        if len(written) < min_length:
            ids.append(END)
        for i in range(len(written) - 2):
            if written[i : i + 2] == written[-2:]:
                ids.append(written[i + 2])
        return ids

    def summarise(article, own_scores):
        extended = list(dict.fromkeys([*words, *article]))
        source = torch.tensor([extended.index(word) for word in article])
        written, previous = [], START
        while len(written) < max_length:
            p_gen = switch[previous].sigmoid()
            attention = own_scores[previous, : len(article)].softmax(dim=-1)
            p = F.pad(p_gen * logits[previous].softmax(dim=-1), (0, len(extended) - len(words)))
            p = p.scatter_add(0, source, (1 - p_gen) * attention)
            p[banned(written)] = -1
            chosen = int(p.argmax())
            if chosen == END:
                break
            written.append(chosen)
            previous = chosen if chosen < len(words) else UNK  # A lent id has no row of its own.
        return [extended[i] for i in written]

    return [summarise(*pair) for pair in zip(articles, scores, strict=True)]
    # END SOLUTION


# %% tags=["questions"]
from pgtutor.classroom.assignments import Bug, Code, Written


def softmax_inputs(draw):
    mask = draw.mask("batch src")
    scores = draw.normal("batch tgt src") + 200 * (draw.trial == 2) * ~mask[:, None]
    return draw.normal("batch tgt vocab"), scores, draw.ids("batch src") * mask, mask, draw["ext"]


def two_softmaxes(logits, scores, source, mask, ext):
    scores = scores.masked_fill(~mask[:, None], -torch.inf)
    return shared_softmax(logits.log_softmax(-1), scores.log_softmax(-1), source, mask, ext)


def unknown_inputs(draw):
    source = draw.ids("batch src")
    source[:, -1] = draw["vocab"]
    if draw.trial == 2:
        source[0] = 5
    return draw.distribution("batch tgt src"), source, draw["vocab"]


def unguarded(attention, source, vocab):
    kept = attention * (source >= vocab)[:, None]
    return kept / kept.sum(dim=-1, keepdim=True)


def pair_inputs(draw):
    known = ["<pad>", "<unk>", "<s>", "</s>", "the", "a", "crew", "ferry"]
    article = ["ola", "the", "ola", "kit", *draw.words(5), "rue"]
    return article, ["kit", "rue", *draw.words(4)], {w: i for i, w in enumerate(known)}, 8


def greedy_inputs(draw):
    known = ["the", "crew", "met", "a", "ferry", "sea", "left"][: draw["vocab"] - 4]
    mask, articles = draw.mask("batch src"), []
    for length in mask.sum(dim=1).tolist():
        first, second = draw.rng.sample(["ola", "kit", "rue", "zed"], 2)
        articles.append([first, second, first, *draw.rng.choices([*known, second], k=length - 3)])
    logits, scores = draw.normal("vocab vocab"), draw.normal("batch vocab src")
    logits[:, UNK] += 2  # A real generator is fond of UNK too.
    logits[4:, END] += 1.5
    switch = draw.normal("vocab") - 0.5
    if draw.trial == 2:
        articles[1] = draw.rng.choices(known, k=len(articles[1]))
        scores += 200 * ~mask[:, None]
    if draw.trial == 3:
        logits[START, END], switch[START] = 10, 3
    words = ["<pad>", "<unk>", "<s>", "</s>", *known]
    return articles, words, logits, scores, switch, *draw.one_of((4, 12), (2, 9), (5, 10), (0, 4))


def greedy_with(slip):
    def decode(article, scores, words, logits, switch, min_length, max_length):
        extended, out = list(dict.fromkeys([*words, *article])), []
        while len(out) < max_length:
            y = START if not out else out[-1] if out[-1] < len(words) else UNK
            p_copy, p_gen = torch.zeros(len(extended)), switch[y].sigmoid()
            for word, weight in zip(article, scores[y, : len(article)].softmax(0), strict=True):
                i = extended.index(word)
                p_copy[i] = weight if slip == "overwrite" else p_copy[i] + weight
            p = (1 - p_gen) * p_copy
            p[: len(words)] += p_gen * logits[y].softmax(0)
            p[[PAD, START] + [UNK] * (slip != "unk") + [END] * (len(out) < min_length)] = -1
            if slip != "repeat":
                p[[out[i + 2] for i in range(len(out) - 2) if out[i : i + 2] == out[-2:]]] = -1
            if p.argmax() == END:
                break
            out.append(int(p.argmax()))
        return [extended[i] for i in out]

    return lambda articles, words, logits, scores, *rest: [
        decode(*pair, words, logits, *rest) for pair in zip(articles, scores, strict=True)
    ]


VARIES = {"SHIFTS": [[-3, 0, 2, 4], [-4, 0, 1, 5]], "FIRST": [0, 3, 6]}
QUESTIONS = [
    Code(
        shared_softmax,
        softmax_inputs,
        visible=3,
        hidden=4,
        gradients=True,
        mistakes={
            "each side has its own softmax. They share one.": two_softmaxes,
            "padding takes part in the softmax.": (
                lambda z, e, source, mask, ext: shared_softmax(z, e, source, mask | True, ext)
            ),
        },
    ),
    Written("switch", 3, "1 each: the formula; the odds halve; lesson 03's is unchanged, and why."),
    Code(
        unknown_only,
        unknown_inputs,
        visible=2,
        hidden=4,
        mistakes={
            "an article with no unknown word gives 0 / 0.": unguarded,
            "the weights are not scaled to sum to 1.": lambda a, s, v: a * (s >= v)[:, None],
            "the id `vocab` is already unknown.": lambda a, s, v: unknown_only(a, s, v + 1),
        },
    ),
    Code(
        copied_share,
        lambda draw: tuple(0.01 + 0.98 * draw.uniform("batch tgt") for _ in range(3)),
        visible=1,
        hidden=2,
        mistakes={
            "this is the generator's share.": lambda *given: 1 - copied_share(*given),
            "the switch is left out.": lambda p_vocab, p_copy, g: p_copy / (p_copy + p_vocab),
        },
    ),
    Bug(
        encode_pair,
        pair_inputs,
        hidden=5,
        bugs={
            "words are numbered before the cut.": ("for word in read:", "for word in article:"),
            "a repeated word is lent a second id.": (" and word not in lent:", ":"),
            "the summary does not use the lent ids.": ("lent.get(word, UNK)", "ids.get(word, UNK)"),
        },
    ),
    Written("bug", 3, "1 each: names the symptom; links it to the line; the effect on a model."),
    Written(
        "experiment",
        6,
        "2: the table. 1: generating does more harm. 2: the generator's lack of practice, and of "
        "names. 1: the noise of six articles.",
    ),
    Code(
        greedy_summaries,
        greedy_inputs,
        visible=4,
        hidden=6,
        edition=2,
        mistakes={
            "a repeated word keeps only its last position's attention.": greedy_with("overwrite"),
            "UNK can be written.": greedy_with("unk"),
            "repeated trigrams are not blocked.": greedy_with("repeat"),
            "p_gen weights the pointer. It must weight the generator.": (
                lambda *given: greedy_summaries(*given[:4], -given[4], *given[5:])
            ),
            "END is still banned when the summary has exactly min_length words.": (
                lambda *given: greedy_summaries(*given[:5], given[5] + 1, given[6])
            ),
        },
    ),
]
