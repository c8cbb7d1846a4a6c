"""A summary as HTML: each word coloured by `p_gen`, above the article that it was made from.

An untrusted notebook drops scripts and style blocks, so colours are inline and numbers are in
tooltips. The script shows those on a tap or a key too, and links a word to what it attended to.
"""

import json
from html import escape
from itertools import islice
from pathlib import Path

import numpy as np

from pgtutor.decoding.trace import Trace
from pgtutor.show.palette import COPIED, GENERATED, INK, RED
from pgtutor.text import article_tokens, split_sentences
from pgtutor.text.detokenizer import spell

_FRAME = (
    f"background-color:#fff;color:{INK};border:1px solid #ccc;border-radius:6px;"
    "padding:12px 16px;max-width:50em;font-family:sans-serif;line-height:1.8"
)
_NOVEL = f"font-weight:bold;border:2px solid {INK}"
_UNSUPPORTED = f"border-bottom:3px dotted {RED};padding-bottom:3px"
_LEFT_OUT = "#767676"  # the palest grey that is still easy to read on white
_MIN_ATTENTION = 0.005  # Less attention than this is left out of the page.


def summary_html(trace: Trace) -> str:
    """Return the viewer of one summary, as a piece of HTML for a notebook or a page."""
    key = (
        f'The model leaned to <span style="{_word_style(0)}">copying</span> or to '
        f'<span style="{_word_style(1)}">generating</span>; paler is a mix. '
        f'A <span style="{_NOVEL}">novel</span> word is not in the article.'
    )
    if trace.method != "decoder":
        key += " These sentences were copied whole: the colours show how it would write them."
    if trace.unsupported:
        key += (
            f' Check <span style="{_UNSUPPORTED}">a sentence with dots under it</span>: '
            "no one sentence of the article supports it."
        )
    unread = len(article_tokens(trace.article)) - len(trace.source)
    tokens = "1 token" if unread == 1 else f"{unread:,} tokens"
    end = f"Reading stopped here, {tokens} before the end of the article."
    stop = f'<div style="font-size:90%;font-weight:bold">{end}</div>' if unread else ""
    note = ". Its selector left out the grey ones" if len(trace.shown) < len(trace.source) else ""
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    # The two "ignore" classes keep MathJax from reading an article's dollar signs as formulas.
    return (
        f'<div class="pgtutor-viewer tex2jax_ignore mathjax_ignore" style="{_FRAME}">'
        f'<div style="font-size:85%">{key}</div>'
        f'<div class="pgtutor-summary" style="font-size:110%;margin:8px 0">{_summary(trace)}</div>'
        '<div class="pgtutor-controls" style="font-size:85%"></div>'
        f"<details open><summary>The {len(trace.source)} tokens that the model read, "
        f"shaded by the attention they received{note}</summary>"
        f'<div class="pgtutor-source" style="font-size:90%">{_source(trace)}</div>{stop}</details>'
        f"</div><script>{script}</script>"
    )


def _summary(trace: Trace) -> str:
    words, known = [], set(article_tokens(trace.article))
    for step, piece in enumerate(spell(trace.tokens, trace.article)):
        heads, novel = trace.attention[:, step], trace.tokens[step] not in known
        weights = [
            [[int(i), round(float(head[i]), 3)] for i in np.flatnonzero(head > _MIN_ATTENTION)]
            for head in heads
        ]
        tip = (
            f"p_gen {trace.p_gen[step]:.2f}, {trace.copied[step]:.0%} copied, "
            f"looking most at: {' | '.join(trace.source[head.argmax()] for head in heads)}"
        )
        style = _word_style(trace.p_gen[step])
        if novel:
            tip, style = f"novel, {tip}", f"{style};{_NOVEL}"
        data = json.dumps(weights, separators=(",", ":"))
        attributes = f'style="{style}" title="{escape(tip)}" data-attention="{data}"'
        words.append(_span(piece, attributes, line_break="<br>"))
    remaining = iter(words)
    lengths = map(len, split_sentences(trace.tokens))
    sentences = ["".join(islice(remaining, length)) for length in lengths]
    for index in trace.unsupported:
        sentences[index] = (
            f'<span class="pgtutor-unsupported" style="{_UNSUPPORTED}">{sentences[index]}</span>'
        )
    return "".join(sentences)


def _source(trace: Trace) -> str:
    received = trace.attention[0].sum(axis=0).clip(max=1)
    styles = [f'style="color:{_LEFT_OUT}"'] * len(received)
    for i in trace.shown:
        shade = _tint(COPIED, 0.6 * received[i])
        styles[i] = f'style="background-color:{shade}"' if received[i] > 0.05 else ""
    pieces = spell(trace.source, trace.article)
    return "".join(_span(piece, style, " ") for piece, style in zip(pieces, styles, strict=True))


def _span(piece: str, attributes: str, line_break: str) -> str:
    word = piece.lstrip()
    gap = piece.removesuffix(word).replace("\n", line_break)
    return f"{gap}<span {attributes}>{escape(word)}</span>"


def _word_style(p_gen: float) -> str:
    """Colour a word by its p_gen. Generated words are also underlined, for colour-blind readers."""
    strength = 0.15 + 1.1 * abs(p_gen - 0.5)
    if p_gen <= 0.5:
        return f"background-color:{_tint(COPIED, strength)}"
    return f"background-color:{_tint(GENERATED, strength)};text-decoration:underline"


def _tint(colour: str, strength: float) -> str:
    channels = (round(255 - strength * (255 - c)) for c in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"
