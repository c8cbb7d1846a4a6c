"""Diagrams of the model. Orange is the pointer, blue the generator, and green attention."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from pgtutor.show.flow import Box, flow, loop_back, note
from pgtutor.show.palette import COPIED, GENERATED, GREEN, GREY, RED
from pgtutor.show.style import picture


@picture
def overview() -> tuple[Figure, str]:
    """Draw the parts of the model, each with the lesson that builds it."""
    boxes = {
        "encoder": Box(0, 3, "Encoder\nreads the article\nlesson 02", GREY, 2.1),
        "decoder": Box(0, 0, "Decoder\nreads the summary so far\nlesson 02", GREY, 2.1),
        "coverage": Box(2.7, 3, "Coverage\nremembers where it looked\nlesson 05", GREEN, 2.1),
        "attention": Box(2.7, 1.5, "Attention\nchooses where to look\nlessons 02, 06", GREEN, 2.1),
        "pointer": Box(5.4, 3, "Pointer\noffers the article's words\nlesson 03", COPIED, 2.1),
        "generator": Box(5.4, 0, "Generator\noffers vocabulary words\nlesson 02", GENERATED, 2.1),
        "switch": Box(8.1, 1.5, "Switch\nmixes the two by p_gen\nlessons 03, 07, 08", GREY, 2.1),
        "beam": Box(8.1, 0, "Beam search\npicks the next word\nlesson 04", GREY, 2.1),
    }
    arrows = (
        "encoder>attention decoder>attention decoder>generator attention<>coverage "
        "attention>pointer attention>generator pointer>switch generator>switch switch>beam"
    )
    figure, axes = flow(boxes, arrows, below=0.6)
    loop_back(axes, (8.1, -0.55), (0, -0.53), -0.9, "the chosen word is the decoder's next input")
    return figure, (
        "Encoder and decoder feed attention, which coverage remembers. Attention feeds a pointer "
        "and a generator, a switch mixes the two, and beam search picks the next word."
    )


@picture
def encoder_decoder(
    article: Sequence[str], inputs: Sequence[str], attention: Sequence[float]
) -> tuple[Figure, str]:
    """Draw a decoder that has read `inputs`, and gives these `attention` weights to `article`."""
    boxes, arrows = {}, []
    for i, word in enumerate(article):
        boxes[f"h{i}"] = Box(1.15 * i, 0, f"$h_{i}$", GREY, 0.6)
        boxes[f"w{i}"] = Box(1.15 * i, -0.9, word, "white", 1.0)
        arrows += [f"w{i}>h{i}", f"h{i - 1}<>h{i}" if i else ""]
    for t, word in enumerate(inputs):
        x = 1.15 * len(article) + 0.5 + 1.3 * t
        boxes[f"s{t}"] = Box(x, 0, f"$s_{t}$", GREY, 0.6)
        boxes[f"x{t}"] = Box(x, -0.9, word, "white", 1.0)
        arrows += [f"x{t}>s{t}", f"s{t - 1}>s{t}" if t else f"h{len(article) - 1}>s0"]
    middle = 1.15 * (len(article) - 1) / 2
    boxes["context"] = Box(middle, 2.1, f"Context $h^*_{t}$\nthe states, weighted", GREEN)
    boxes["generator"] = Box(x, 2.1, "Generator\n$p_{vocab}$ of the next word", GENERATED)
    boxes["query"] = Box(x - 2.7, 1.15, f"Attention\n$s_{t}$ against each $h_i$", GREEN, 1.7)
    arrows += ["context>generator", f"s{t}>generator", f"s{t}>query", "query>context"]
    figure, axes = flow(boxes, " ".join(arrows), below=0.3)
    for i, weight in enumerate(attention):
        start, end = 1.15 * i, middle + 0.25 * (1.15 * i - middle)
        axes.plot([start, end], [0.3, 1.68], GREEN, lw=0.4 + 9 * weight, solid_capstyle="butt")
        note(axes, 0.8 * start + 0.2 * end - 0.28, 0.55, f"{weight:.1f}")
    note(axes, middle, -1.4, "the encoder reads the article in both directions")
    note(axes, x - 0.65, -1.4, "the decoder reads the summary so far")
    return figure, (
        "The encoder gives each word of the article a state. The decoder's state sets a weight on "
        "each, their weighted sum is the context, and the generator predicts from both."
    )


@picture
def additive_attention() -> tuple[Figure, str]:
    boxes = {
        "keys": Box(0, 1.2, "Keys $W_h h_i + b$\n[batch, src, hidden]", GREY, 1.8),
        "queries": Box(0, 0, "Queries $W_s s_t$\n[batch, tgt, hidden]", GREY, 1.8),
        "pairs": Box(
            2.45, 0.6, "Every pair\nadd, then tanh\n[batch, tgt, src, hidden]", GREEN, 1.9
        ),
        "scores": Box(4.65, 0.6, "Scores $e$\ndot with $v$\n[batch, tgt, src]", GREEN, 1.5),
        "weights": Box(6.65, 0.6, "Weights $a$\nmask, softmax\n[batch, tgt, src]", GREEN, 1.5),
        "context": Box(
            8.75, 0.6, "Context $h^*$\nweighted sum of $h$\n[batch, tgt, hidden]", GREEN, 1.7
        ),
    }
    figure, _ = flow(boxes, "keys>pairs queries>pairs pairs>scores scores>weights weights>context")
    return figure, "Keys and queries are added in pairs, scored, turned into weights, and summed."


@picture
def pointer_generator() -> tuple[Figure, str]:
    boxes = {
        "attention": Box(0, 2.4, "Attention $a_t$\nover positions", GREEN),
        "context": Box(0, 1.2, "Context $h^*_t$", GREEN),
        "state": Box(0, 0, "Decoder\nstate $s_t$, input $x_t$"),
        "pointer": Box(3.6, 2.4, "Pointer $p_{copy}$\nadd up by word", COPIED),
        "switch": Box(3.6, 1.2, "Switch $p_{gen}$\none number, 0 to 1"),
        "generator": Box(3.6, 0, "Generator $p_{vocab}$\nsoftmax over words", GENERATED),
        "mixture": Box(7.6, 1.2, "Mixture $p(w)$\nover the extended vocabulary", GREY, 2.5),
    }
    arrows = (
        "attention>pointer attention>context context>switch context>generator state>switch "
        "state>generator pointer>mixture switch>mixture generator>mixture"
    )
    figure, axes = flow(boxes, arrows)
    note(axes, 5.9, 2.1, r"$\times\ (1 - p_{gen})$")
    note(axes, 5.8, 0.3, r"$\times\ p_{gen}$")
    return figure, (
        "Attention, added up by word, is the pointer's distribution. Context and decoder state "
        "give the generator's, and the switch that mixes the two."
    )


@picture
def search_step() -> tuple[Figure, str]:
    boxes = {
        "beam": Box(0, 0, "The beam\nk unfinished summaries", GREY, 1.9),
        "model": Box(2.5, 0, "The model\n$p(w)$ after each one", GREEN, 1.9),
        "rules": Box(5, 0, "The rules\nban some words", RED, 1.9),
        "rank": Box(7.5, 0, "Rank\nall continuations", GREY, 1.9),
        "done": Box(7.5, 1.25, "Finished\nthose that chose END", GENERATED, 1.9),
    }
    figure, axes = flow(boxes, "beam>model model>rules rules>rank rank>done", below=0.6)
    caption = "the best k go on, each with its parent's state"
    loop_back(axes, (7.5, -0.42), (0, -0.4), -0.75, caption)
    return figure, "One step of beam search: extend, ban, rank, set endings aside, keep the best."


@picture
def coverage_loop() -> tuple[Figure, str]:
    boxes, arrows = {}, []
    for t in range(3):
        boxes[f"c{t}"] = Box(3.2 * t, 2.2, f"Coverage $c_{t}$" + ("" if t else " = 0"), GREEN, 1.6)
        boxes[f"a{t}"] = Box(3.2 * t + 1.6, 1.1, f"Attention $a_{t}$", GREEN, 1.3)
        boxes[f"l{t}"] = Box(3.2 * t, 0, f"Loss\noverlap of $a_{t}$ and $c_{t}$", RED, 1.8)
        arrows += [f"c{t}>a{t}", f"c{t}>l{t}", f"a{t}>l{t}"]
        arrows += [f"c{t - 1}>c{t}", f"a{t - 1}>c{t}"] if t else []
    figure, axes = flow(boxes, " ".join(arrows))
    note(axes, 0.5, 1.5, "steers")
    note(axes, 2.8, 1.55, "is added")
    return figure, (
        "Three steps. Coverage steers each step's attention, that attention is added to the next "
        "coverage, and the loss is the overlap of the two."
    )


@picture
def heads() -> tuple[Figure, str]:
    boxes = {
        "vectors": Box(0, 1.05, "Split\nkeys, queries and\nvalues into slices", GREY, 1.7),
        "pointer": Box(6, 2.5, "Pointer and coverage\nhead 1's attention alone", COPIED, 2.2),
        "merge": Box(6, 0.7, "Merge\nfour contexts end to end,\nthen a linear layer", GREEN, 2.2),
        "generator": Box(8.7, 0.7, "Generator\nand switch", GENERATED, 1.4),
    }
    arrows = "head0>pointer merge>generator"
    for n in range(4):
        boxes[f"head{n}"] = Box(2.8, 2.1 - 0.7 * n, f"Head {n + 1}", GREEN if n else COPIED, 1.2)
        arrows += f" vectors>head{n} head{n}>merge"
    figure, _ = flow(boxes, arrows)
    alt = "Four heads each get a slice. The first feeds the pointer, and all the generator."
    return figure, alt


@picture
def pointer_dropout() -> tuple[Figure, str]:
    boxes = {
        "draw": Box(0, 0.7, "One draw\nfor each summary", GREY, 1.7),
        "kept": Box(3.4, 1.4, "Pointer kept\nthe switch sets $p_{gen}$", COPIED),
        "dropped": Box(3.4, 0, "Pointer dropped\n$p_{gen} = 1$ at every step", GENERATED),
        "all": Box(6.8, 1.4, "All parts learn\nthe generator only for its share", GREY, 2.8),
        "one": Box(6.8, 0, "The generator answers alone\nnames become UNK", GREY, 2.8),
    }
    figure, axes = flow(boxes, "draw>kept draw>dropped kept>all dropped>one")
    note(axes, 1.55, 1.25, "80%")
    note(axes, 1.55, 0.15, "20%")
    return figure, "One draw sends a summary to ordinary training, or to the generator alone."


@picture
def stopped_gradient() -> tuple[Figure, str]:
    boxes = {
        "attention": Box(0, 1.6, "Attention $a_t$\nwhere it points", GREEN, 1.7),
        "price": Box(3.2, 1.6, "Price\nhow common those words are", GREY, 2.4),
        "switch": Box(3.2, 0, "Switch $1 - p_{gen}$\nhow much it points", COPIED, 2.4),
        "loss": Box(7.6, 0.8, "Word-prior loss\ntheir product", RED, 1.8),
    }
    figure, axes = flow(boxes, "attention>price price>loss switch>loss loss!switch")
    axes.plot([5.5, 5.62], [0.95, 1.4], color=RED, linewidth=4)
    note(axes, 6.3, 1.65, "no gradient goes back here", RED)
    note(axes, 7.3, -0.15, "the gradient goes back here", RED)
    return figure, "The loss is a price times the pointer's share. Only the switch gets a gradient."


@picture
def vert() -> tuple[Figure, str]:
    boxes = {
        "texts": Box(0, 0.65, "Summary\nand reference", GREY, 1.5),
        "whole": Box(3.2, 1.3, "Similarity\ncosine of the two texts' vectors", GREEN, 2.9),
        "words": Box(3.2, 0, "Distance\ncost of moving words onto words", GREEN, 2.9),
        "vert": Box(6.6, 0.65, "VERT\nboth, on a scale to 1", GREY, 1.8),
    }
    figure, _ = flow(boxes, "texts>whole texts>words whole>vert words>vert")
    return figure, "VERT joins the similarity of two whole texts with the distance of their words."


@picture
def fusion() -> tuple[Figure, str]:
    boxes = {
        "in": Box(0, 0.8, "Keys, queries\nsmall", GREY, 1.5),
        "sum": Box(2.9, 1.6, "Every sum\nwritten to memory", RED, 1.8),
        "tanh": Box(5.4, 1.6, "Every tanh\nwritten, and kept", RED, 1.8),
        "fused": Box(4.15, 0, "One fused loop\nadd, tanh and dot, a pair at a time", GREEN, 4.3),
        "out": Box(8.3, 0.8, "Scores\nsmall", GREY, 1.5),
    }
    figure, _ = flow(boxes, "in>sum sum>tanh tanh>out in>fused fused>out")
    return figure, "The plain path writes two huge tensors. A fused loop goes straight to scores."


@picture
def recipe() -> tuple[Figure, str]:
    boxes = {
        "data": Box(0, 0, "Prepare\ncount words, encode,\ncache on disk", GREY, 1.9),
        "base": Box(2.6, 0, "Base phase\npointer, no coverage;\nshort articles first", COPIED),
        "late": Box(5.2, 0, "Late phase\ncoverage, and any\npointing loss", GREEN),
        "test": Box(7.8, 0, "Evaluate\nbeam search, ROUGE,\nlead-3 beside it", GREY),
        "folder": Box(
            3.9, -1.5, "The run folder\nbest weights, and the state to resume", GREY, 3.1
        ),
    }
    figure, _ = flow(boxes, "data>base base>late late>test base<>folder late<>folder")
    return figure, "Prepare, base phase, late phase, evaluate. Both phases save to the run folder."


@picture
def two_passes() -> tuple[Figure, str]:
    boxes = {
        "reference": Box(0, 0, "The reference\none step late", GREY, 1.7),
        "first": Box(2.5, 1.1, "First pass\npredicts; no gradient", GENERATED, 1.9),
        "mix": Box(5, 0, "Mix\na draw for each word", GREY, 1.9),
        "second": Box(7.7, 0, "Second pass\nlearns the true targets", GREEN, 1.9),
    }
    figure, _ = flow(boxes, "reference>first first>mix reference>mix mix>second")
    return figure, "A first pass predicts words, some of which replace inputs of the second pass."
