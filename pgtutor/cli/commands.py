"""One function a command. Results go to standard output, and all else to standard error."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pgtutor
from pgtutor.config import parse_setting
from pgtutor.errors import UserError
from pgtutor.files import MAX_ARTICLE_BYTES, reading, write_text


def summarize(
    file: str,
    model: str | None = None,
    as_json: bool = False,
    html: str | None = None,
    **decoding: Any,
) -> None:
    """Summarise one article."""
    if html and Path(html).resolve() == Path(file).resolve():
        raise UserError(f"--html {html} would overwrite the article. Choose another name.")
    article = _read_article(file)
    summary = pgtutor.load(model).summarize(article, **decoding)
    if html:
        from pgtutor.show.viewer import summary_page

        write_text(Path(html), summary_page(summary))
    per_token = {
        name: getattr(summary, name) for name in ("tokens", "p_gen", "copied", "log_probs")
    }
    print(
        json.dumps({"summary": summary.text, **per_token}, ensure_ascii=False)
        if as_json
        else summary
    )


def train(out: str, assignments: Sequence[str] = (), **options: Any) -> None:
    """Train a model, or resume its training."""
    for key, value in map(parse_setting, assignments):
        if key in options and options[key] != value:
            raise UserError(f"{key} is given twice, as {options[key]} and as {value}.")
        options[key] = value
    pgtutor.train(out, **options)
    print(out)


def evaluate(as_json: bool = False, **options: Any) -> None:
    """Score a model or a file of summaries, beside lead-3."""
    evaluation = pgtutor.evaluate(**options)
    print(json.dumps(evaluation.report, indent=2, ensure_ascii=False) if as_json else evaluation)


def compare(first: str, second: str, as_json: bool = False) -> None:
    """Test whether two evaluations differ."""
    comparison = pgtutor.compare(first, second)
    print(json.dumps(asdict(comparison), indent=2) if as_json else comparison)


def study(
    out: str,
    assignments: Sequence[str] = (),
    list_jobs: bool = False,
    report: bool = False,
    **options: Any,
) -> None:
    """Train and score the models of the Point-less study, and write its report."""
    from pgtutor.study import jobs_left, run_study, write_report

    if list_jobs:
        print(*jobs_left(out), sep="\n")
    elif report:
        print(write_report(out))
    else:
        print(run_study(out, settings=dict(map(parse_setting, assignments)), **options))


def lab(folder: str = "pgtutor-lessons", browser: bool = True) -> None:
    """Copy the lessons into a folder, keeping any that you have edited, and open them."""
    from pgtutor.classroom.lab import lay_out, open_lab

    first, *_ = lay_out(Path(folder))
    print(folder, flush=True)
    if browser:
        open_lab(first)


def doctor(device: str | None = None, threads: int | None = None) -> None:
    """Check the set-up, and estimate how long each preset would train on this machine."""
    from pgtutor.classroom.doctor import findings
    from pgtutor.devices import choose_device, using_threads

    problems = 0
    with using_threads(threads):
        for fine, line in findings(choose_device(device)):
            print("ok     " if fine else "PROBLEM", line, flush=True)
            problems += not fine
    if problems:
        raise UserError(f"{problems} of the checks above found a problem.")


def _read_article(file: str) -> str:
    name = "Standard input" if file == "-" else file
    with reading(name):
        if file != "-":
            with Path(file).open("rb") as stream:
                content = stream.read(MAX_ARTICLE_BYTES + 1)
        else:
            if sys.stdin.isatty():
                print(
                    "Paste an article, then press Ctrl-D (Windows: Ctrl-Z, Enter).", file=sys.stderr
                )
            content = sys.stdin.buffer.read(MAX_ARTICLE_BYTES + 1)
        if len(content) > MAX_ARTICLE_BYTES:
            raise UserError(f"{name} is over the limit of 1 MB for one article.")
        text = content.decode("utf-8-sig")
    if "\0" in text:
        raise UserError(f"{name} is not UTF-8 text: it holds NUL bytes.")
    if not text.strip():
        raise UserError(f"{name} is empty: there is no article to summarise.")
    return text
