"""Write topics as one HTML file, with its styles and its script inside."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from pgtutor_teach.markup import CODE_CSS, text_html
from pgtutor_teach.slides.outline import Topic

KEYS = (
    "→, Space or a click: next · ←: back · F: full screen · A: show a solution · "
    "N: notes · S: notes in a second window"
)
# Browsers set "log p" as "logp", since the operator between the two has no width.
_AFTER_FUNCTION = re.compile(r"<mo>\u2061</mo>(?=\s*<(?:mi|mn|ms))")
# They also space the sign in "[-1, 2]" as if it stood between two numbers.
_SIGN = re.compile(r"(>[(\[,=]</mo>\s*)<mo>(?=[+\u2212]<)")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def deck_html(topics: Sequence[Topic]) -> str:
    """One lesson's deck."""
    body = (
        f'<main>{"".join(map(_topic, topics))}</main><aside id="notes" hidden></aside>'
        f'<p id="keys">{KEYS}</p><script>{_beside("slides.js")}</script>'
    )
    body = _AFTER_FUNCTION.sub('<mspace width="0.17em"></mspace>', body)
    return _page(topics[0].title, _SIGN.sub(r'\1<mo form="prefix">', body))


def index_html(titles: Mapping[str, str]) -> str:
    """The page that links to every deck."""
    links = (f'<li><a href="{quote(name)}">{escape(titles[name])}</a></li>' for name in titles)
    return _page("Slides", f"<nav><h1>Slides</h1><ul>{''.join(links)}</ul><p>{KEYS}</p></nav>")


def _topic(topic: Topic) -> str:
    title = text_html(f"## {topic.title}")
    blocks = "".join(
        f'<div class="block {block.kind}">{block.html}<aside>{block.notes}</aside></div>'
        for block in topic.blocks
    )
    return (
        f'<section class="{topic.kind}">{title}<aside>{topic.notes}</aside>'
        f'<div class="body">{blocks}</div><footer></footer></section>\n'
    )


def _page(title: str, body: str) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{CODE_CSS}{_beside('slides.css')}</style>"
        f"<body>{body}</body></html>\n"
    )


def _beside(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
