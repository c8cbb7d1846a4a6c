"""Two files with a story a line: NAME.source and NAME.target, or NAME.src and NAME.tgt."""

import re
from itertools import zip_longest
from pathlib import Path

from pgtutor import UserError
from pgtutor.corpora.columns import Rows, Wanted, untagged
from pgtutor.corpora.encodings import open_text

_PARTNERS = {
    ".source": [".target"],
    ".src": [".tgt", ".tgt.tagged"],
    ".target": [".source"],
    ".tgt": [".src"],
    ".tgt.tagged": [".src"],
}
_NAME = re.compile(r"(.*?)(\.source|\.src|\.target|\.tgt(?:\.tagged)?)(\.gz)?", re.IGNORECASE)


def partner_of(path: Path) -> Path | None:
    """The other half of a pair, if this is one half and the other exists."""
    if not (name := _NAME.fullmatch(path.name)):
        return None
    ends = (end + zipped for end in _PARTNERS[name[2].lower()] for zipped in ("", ".gz"))
    return next(filter(Path.is_file, (path.with_name(name[1] + end) for end in ends)), None)


def read_parallel(path: Path, wanted: Wanted) -> Rows:
    if not (partner := partner_of(path) if len(wanted) > 1 else path):
        raise UserError(f"{path} has no file of summaries beside it, ending in .target or .tgt.")
    with open_text(path) as articles, open_text(partner) as summaries:
        for number, (article, summary) in enumerate(zip_longest(articles, summaries), 1):
            if article is not None and summary is not None:
                texts = article.strip(), untagged(summary).strip()
                yield (
                    f"{path}, line {number}",
                    {n[0]: t for n, t in zip(wanted, texts, strict=False)},
                )
            elif (article or summary).strip():
                short, long = (partner, path) if summary is None else (path, partner)
                raise UserError(f"{long} has a line {number}, but {short} ends before it.")
