"""Telling a story from the web page around it: menus, bylines, captions, links and comments.

All of that is called furniture. Little of it is written in whole sentences, and the rest uses a few
stock phrases.
"""

import re
from dataclasses import dataclass

from pgtutor import UserError
from pgtutor.text.sentences import QUOTES, STOPS, last_mark
from pgtutor.text.tokenizer import tokenize

_HTML = re.compile(
    r"\A\s*<(!doctype html|html|\?xml)|(</(p|div|li|h\d|article|body)>|<(p|br ?/?)>).*"
    r"(</(p|div|li|h\d|article|body)>|<(p|br ?/?)>)",
    re.IGNORECASE | re.DOTALL,
)
# Each of the next three patterns is matched against a line's tokens, joined by spaces.
# These phrases are no part of a story.
FURNITURE = re.compile(
    r"scroll down|click here|©|all rights reserved|\b(we|site|website) uses? (\w+ )?cookies|"
    r"\bour (\w+ ){0,3}(newsletters?|app|privacy|journalism)\b|your (inbox|browser)|getty images|"
    r"^(sign (up|in)|subscribe|log in|follow us|share (this|on)|skip to|advertisement)\b|"
    r"^(published|updated|last updated|posted) (:|at|\d)|^by\b.{,40}$|"
    r"^download (the|our) (\S+ ){1,4}app\b|"
    r"^copyright\b|may not be (published|re\w+ed)|^video player|(modal|dialog) window|"
    r"^(read (more|next|also)|also read|see also|related|watch|listen|breaking|video|more) [:|]|"
    r"\b(image|photo|photograph|picture|pic|credit|caption) :|^image (caption|source)"
)
# The heading of links to other stories, or of an advertisement.
_LINKS = re.compile(
    r"(most (read|popular|viewed)|(top|related|more|other|latest) (stories|articles|news|jobs)|"
    r"related|you (may|might) (also )?like|more (from|on|in)|(what to )?read (next|more)|"
    r"next story|recommended|trending|editor's picks|around the web|sponsored|promoted|"
    r"partner content)( \S+){0,3}"
)
# After the heading of readers' comments, the story does not go on.
_COMMENTS = re.compile(
    r"(\d+ |top |all |readers? '? ?|show |view )?(comments|responses|replies)( \(? ?\d+ ?\)?)?|"
    r"(join the |leave a )?(conversation|discussion|comment|reply)|(have )?your say|"
    r"(fan|reader|your)s? '? ?(views|reactions?)"
)
_ADVERTISEMENT = re.compile(r"ad|advert(isement)?")
_READER = {"you", "your", "our"}
_COMMON = re.compile(
    r"about|after|also|because|been|before|could|even|first|from|have|into|just|last|like|many|"
    r"more|most|only|other|over|said|says|some|still|than|that|their|them|then|there|these|they|"
    r"this|time|were|what|when|where|which|while|will|with|would|years?|your"
)
SIGNS = 9  # A page has so many stock lines and lines that are no prose, taken together.
SOLID = 3  # So many paragraphs in a row belong to a story.
TEASER = 25  # tokens. A link to another story has fewer.


@dataclass
class _Run:
    """Paragraphs of prose that follow each other on the page."""

    before: list[str]  # the lines of furniture since the last run, as tokens joined by spaces
    paragraphs: list[str]

    @property
    def words(self) -> set[str]:
        return content_words(tokenize(" ".join(self.paragraphs)))


def content_words(tokens: list[str]) -> set[str]:
    """Roughly, the words that say what a text is about."""
    return {token for token in tokens if len(token) > 3 and not _COMMON.fullmatch(token)}


def refuse_markup(text: str, name: str) -> None:
    """Raise a UserError if this is a document's source, and not the text that a reader sees."""
    if _HTML.search(text):
        kind, program = "HTML", "a browser"
    elif text.startswith("{\\rtf"):
        kind, program = "RTF", "a word processor"
    else:
        return
    raise UserError(f"{name} is {kind}. Open it in {program}, and copy its text into a plain file.")


def story_of(text: str) -> str:
    """The story's own paragraphs, if the text is a pasted page. Any other text is left as it is.

    The story is the longest run of prose, with the runs around it that are on the same subject.
    """
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if len(lines) < SIGNS // 2 or not _is_page(lines):
        return text
    runs = _runs(lines)
    if not runs:
        return text
    core = max(range(len(runs)), key=lambda index: sum(map(len, runs[index].paragraphs)))
    first = core  # A picture or a link may part the first paragraphs from the rest.
    while first > 0 and len(runs[first].before) < SOLID:
        first -= 1
    subject = set().union(*(run.words for run in runs[first : core + 1]))
    # An interview or a piece of advice says "you" throughout.
    is_talk = sum(not _tells(paragraph) for paragraph in runs[core].paragraphs) >= 2
    kept, last = [], core
    for index, run in enumerate(runs):
        resumes = index == last + 1 and all(map(FURNITURE.search, run.before))
        # Far from the story's last paragraph, even prose on its subject is somebody's comment.
        is_near = index < core or (index <= last + 2 and len(run.before) <= SOLID)
        if len(run.paragraphs) < SOLID and index > core and any(map(_LINKS.fullmatch, run.before)):
            is_near = False
        words_needed = 1 if resumes or index < core else 2
        is_on_subject = is_near and len(run.words & subject) >= words_needed
        if first <= index <= core or len(run.paragraphs) >= SOLID or is_on_subject:
            kept += [paragraph for paragraph in run.paragraphs if is_talk or _tells(paragraph)]
            last = index
    return "\n\n".join(kept) or text


def _is_page(lines: list[str]) -> bool:
    if 4 * sum(line[0].islower() for line in lines) > len(lines):  # Its lines are wrapped.
        return False
    plain = [" ".join(tokenize(line)) for line in lines if len(line) < 200]
    stock = [
        p for p in plain if FURNITURE.search(p) or _LINKS.fullmatch(p) or _COMMENTS.fullmatch(p)
    ]
    unfinished = {line for line in plain if not _is_prose(line)}
    return bool(stock) and len(stock) + len(unfinished) >= SIGNS


def _runs(lines: list[str]) -> list[_Run]:
    """The page's prose as far as the readers' comments, without the links to other stories."""
    runs, among_links, has_story = [_Run([], [])], False, False
    for line in lines:
        plain = " ".join(tokenize(line))
        if has_story and _COMMENTS.fullmatch(plain):
            break
        is_prose = _is_prose(plain)
        if is_prose and plain.count(" ") >= TEASER:
            among_links = False
        elif not is_prose:
            among_links = has_story and bool(_LINKS.fullmatch(plain))
        # After this mark the story may go on, or an advertisement may ask and exclaim.
        is_marked = bool(runs[-1].before) and _ADVERTISEMENT.fullmatch(runs[-1].before[-1])
        if is_marked and not runs[-1].paragraphs and not QUOTES & set(plain):
            is_prose = is_prose and not {"?", "!"} & set(plain)
        if is_prose and not among_links:
            runs[-1].paragraphs.append(line)
            has_story = has_story or len(runs[-1].paragraphs) >= 2
        elif runs[-1].paragraphs:
            runs.append(_Run([plain], []))
        else:
            runs[-1].before.append(plain)
    return [run for run in runs if run.paragraphs]


def _is_prose(plain: str) -> bool:
    return bool(plain) and last_mark(plain.split()) in STOPS and not FURNITURE.search(plain)


def _tells(paragraph: str) -> bool:
    """False for an appeal or an advertisement, which speaks to the reader outside any quotation."""
    tokens = set(tokenize(paragraph))
    return tokens.isdisjoint(_READER) or not tokens.isdisjoint(QUOTES)
