"""Build the course as a static site, offline, from the lessons' stored outputs.

python tools/build_site.py [FOLDER]        (default: build/site)
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from sphinx.cmd.build import build_main

from pgtutor import resources

# They keep their places, so that a link which works on GitHub works on the site.
PAGES = (
    "README.md",
    "LICENSE",
    "docs/*.md",
    "docs/*.png",
    "notebooks/*.ipynb",
    "data/articles/README.md",
    "data/assignments/project.md",
    "data/tickets/README.md",
    "examples/*.py",
    "data/models/*/README.md",
    "data/results/study/report.md",
    "data/results/study/figures/*.png",
)


def build(out: Path) -> int:
    """Sphinx's exit status. A warning counts as a failure."""
    settings = resources.ROOT / "docs" / "site"
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(shutil.copytree(settings, Path(scratch, "source")))
        for path in (path for pattern in PAGES for path in resources.ROOT.glob(pattern)):
            copy = source / path.relative_to(resources.ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
        status = build_main(
            ["-W", "-q", "-d", f"{scratch}/doctrees", str(source), f"{scratch}/html"]
        )
        if status == 0:
            shutil.copytree(Path(scratch, "html"), out, dirs_exist_ok=True)
        return status


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=resources.ROOT / "build" / "site")
    folder = parser.parse_args().folder
    if status := build(folder):
        sys.exit(status)
    print(folder / "index.html")
