"""The page of `summarize --html`. It explains itself to somebody who has not taken the course."""

from collections.abc import Sequence
from html import escape
from itertools import chain, repeat
from pathlib import Path

from pgtutor.decoding.trace import Trace
from pgtutor.show.palette import INK, RED
from pgtutor.show.viewer import summary_html

_STYLE = f"""
body {{ font: 17px/1.55 sans-serif; color: {INK}; background: #fff; max-width: 48em;
  margin: 0 auto; padding: 12px 16px; overflow-wrap: anywhere }}
.text {{ white-space: pre-wrap }}
.plain {{ font-size: 115% }}
.plain p {{ margin: 0.4em 0 }}
.caution {{ border-left: 4px solid {RED}; padding-left: 12px }}
summary {{ cursor: pointer; padding: 8px 0 }}
th, td {{ text-align: left; padding: 2px 12px 2px 0 }}
"""
_METHODS = {
    "decoder": "It wrote the summary word by word. It could copy each word or choose one itself.",
    "unchanged": "It changed nothing.",
}
_COPIED_WHOLE = "It chose these sentences of the article, and copied them whole."
_READING = """<p>For each word, the model weighs two things: <strong>copying</strong> a word from
the article, and <strong>generating</strong> one from its own vocabulary. Its leaning towards
generating is a number from 0 to 1, called p_gen. Its <strong>attention</strong> is how much it
looks at each word of the article meanwhile, and <strong>coverage</strong> is the attention that a
word has had so far. A <strong>token</strong> is a word or a punctuation mark.</p>"""


def summary_page(*traces: Trace, titles: Sequence[str] = (), model: str = "") -> str:
    """Return a self-contained HTML page of these summaries, which makes no network requests."""
    many = len(traces) > 1
    title = f"Summaries of {len(traces)} articles" if many else "Summary"
    title += f" of {Path(titles[0]).name}" if titles and not many else ""
    name = f", <code>{escape(model)}</code>" if model else ""
    sections = [
        f"<h2>{escape(heading)}</h2>{_section(trace, 'h3')}" if many else _section(trace, "h2")
        for trace, heading in zip(traces, chain(titles, repeat("")), strict=False)
    ]
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><main><h1>{escape(title)}</h1>"
        f'<p class="caution">A small neural network of the pgtutor course{name}, made this. '
        "<strong>It may be wrong</strong>, or leave out what matters. "
        "Check it against the article before you rely on it.</p>"
        f"{''.join(sections)}</main></html>\n"
    )


def _section(trace: Trace, heading: str) -> str:
    lines = "".join(f"<p>{escape(line)}</p>" for line in trace.text.splitlines())
    notes = [trace.note] if trace.note else []
    notes += [
        f"Check sentence {index + 1}: no one sentence of the article supports it."
        for index in trace.unsupported
    ]
    return (
        f'<div class="plain">{lines}</div>'
        + "".join(f'<p class="caution">{escape(note)}</p>' for note in notes)
        + f"<{heading}>How the model made it</{heading}>"
        f"<p>{_METHODS.get(trace.method, _COPIED_WHOLE)}</p>{_READING}{summary_html(trace)}"
        f"<details><summary>The numbers for each word, as a table</summary>{_table(trace)}"
        f"</details><{heading}>The whole article</{heading}>"
        f'<div class="text">{escape(trace.article.strip())}</div>'
    )


def _table(trace: Trace) -> str:
    """The same numbers as the viewer's, for a browser without scripts and for a screen reader."""
    titles = "Word", "p_gen", "Share that came from copying", "Looking most at"
    looked_at = (trace.source[place] for place in trace.attention[0].argmax(axis=1))
    rows = (
        f"<tr><td>{escape(word)}<td>{p_gen:.2f}<td>{copied:.0%}<td>{escape(seen)}"
        for word, p_gen, copied, seen in zip(
            trace.tokens, trace.p_gen, trace.copied, looked_at, strict=True
        )
    )
    return f"<table><tr>{''.join(f'<th>{title}' for title in titles)}{''.join(rows)}</table>"
