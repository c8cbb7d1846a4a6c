"""A summary as HTML: each word coloured by where it came from, above the article it was made from.

An untrusted notebook drops scripts and style blocks, so colours are inline and numbers are in
tooltips. The script only adds the link from a summary's word to the words it attended to.
"""

from html import escape

import numpy as np

from pgtutor.decoding.trace import Trace
from pgtutor.show.palette import COPIED, GENERATED, INK
from pgtutor.text.detokenizer import spell

_FRAME = (
    f"background-color:#fff;color:{INK};border:1px solid #ccc;border-radius:6px;"
    "padding:12px 16px;max-width:50em;font-family:sans-serif;line-height:1.75"
)
_SCRIPT = """<script>
for (const viewer of document.querySelectorAll(".pgtutor-viewer:not([data-live])")) {
  viewer.dataset.live = "true";
  viewer.querySelector(".pgtutor-hint").textContent = "Point at a word to see where it looked.";
  const source = viewer.querySelectorAll(".pgtutor-source span");
  const resting = [...source].map(word => word.style.backgroundColor);
  for (const word of viewer.querySelectorAll("[data-attention]")) {
    const weights = new Map(JSON.parse(word.dataset.attention));
    word.tabIndex = 0;
    word.onmouseenter = word.onfocus = () => source.forEach((other, i) => {
      other.style.backgroundColor = `rgba(0, 158, 115, ${0.8 * Math.sqrt(weights.get(i) || 0)})`;
    });
    word.onmouseleave = word.onblur = () => source.forEach((other, i) => {
      other.style.backgroundColor = resting[i];
    });
  }
}
</script>"""


def summary_html(trace: Trace) -> str:
    key = (
        f'<span style="{_word_style(1)}">copied</span> from the article, '
        f'<span style="{_word_style(0)}">generated</span> from the vocabulary; paler is a mix.'
    )
    return (
        f'<div class="pgtutor-viewer" style="{_FRAME}">'
        f'<div style="font-size:85%">{key} <span class="pgtutor-hint"></span></div>'
        f'<div class="pgtutor-summary" style="font-size:110%;margin:8px 0">{_summary(trace)}</div>'
        f"<details open><summary>The {len(trace.source)} tokens that the model read, "
        "shaded by the attention they received</summary>"
        f'<div class="pgtutor-source" style="font-size:90%">{_source(trace)}</div></details>'
        f"</div>{_SCRIPT}"
    )


def summary_page(trace: Trace) -> str:
    """A page that stands alone and makes no requests."""
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    body = summary_html(trace)
    return f'<!doctype html>\n<html lang="en">{head}<title>Summary</title>{body}</html>\n'


def _summary(trace: Trace) -> str:
    words = []
    for step, piece in enumerate(spell(trace.tokens, trace.article)):
        attention = trace.attention[0, step]
        looks = [[int(i), round(float(attention[i]), 2)] for i in np.flatnonzero(attention > 0.01)]
        tip = (
            f"{trace.copied[step]:.0%} copied, p_gen {trace.p_gen[step]:.2f}, "
            f"looking most at: {trace.source[attention.argmax()]}"
        )
        style = _word_style(trace.copied[step])
        attributes = f'style="{style}" title="{escape(tip)}" data-attention="{looks}"'
        words.append(_span(piece, attributes, line_break="<br>"))
    return "".join(words)


def _source(trace: Trace) -> str:
    received = trace.attention[0].sum(axis=0).clip(max=1)
    return "".join(
        _span(piece, f'style="background-color:{_tint(COPIED, 0.6 * a)}"' if a > 0.05 else "", " ")
        for piece, a in zip(spell(trace.source, trace.article), received, strict=True)
    )


def _span(piece: str, attributes: str, line_break: str) -> str:
    word = piece.lstrip()
    gap = piece.removesuffix(word).replace("\n", line_break)
    return f"{gap}<span {attributes}>{escape(word)}</span>"


def _word_style(copied: float) -> str:
    """Generated words are underlined too, so that colour is never the only sign."""
    strength = 0.15 + 1.1 * abs(copied - 0.5)
    if copied >= 0.5:
        return f"background-color:{_tint(COPIED, strength)}"
    return f"background-color:{_tint(GENERATED, strength)};text-decoration:underline"


def _tint(colour: str, strength: float) -> str:
    return "#" + "".join(
        f"{round(255 - strength * (255 - c)):02x}" for c in bytes.fromhex(colour[1:])
    )
