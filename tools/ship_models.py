"""Copy the models that the lessons use from the study into data/models/, each with its card.

    python tools/ship_models.py

A model that is already shipped keeps its weights: delete its folder to replace them, and then run
tools/record_shipped_rows.py.
"""

from typing import Any

import pgtutor
from pgtutor import resources
from pgtutor.classroom import score_live, set_up, train_live
from pgtutor.support.files import write_text
from pgtutor_study.folder import StudyFolder
from pgtutor_study.plan import RECIPES

STUDY = StudyFolder(resources.RESULTS / "study")
# shipped name: (the study's name, what it is, the flags that train it)
SHIPPED = {
    "no-pointer": ("no-pointer", "Attention alone: it cannot copy", "--no-pointer --no-coverage"),
    "pointer": ("1h", "A pointer-generator without coverage", "--no-coverage"),
    "coverage": ("1h-coverage", "A pointer-generator with coverage", ""),
    "four-heads": ("4h-coverage", "Coverage and four heads", "--heads 4"),
    "pointer-dropout": (
        "1h-dropout-coverage",
        "Coverage and pointer dropout",
        "--pointer-dropout 0.2",
    ),
    "naive-loss": (
        "1h-naive-coverage",
        "Coverage and the naive pointing loss",
        "--pointing-loss naive",
    ),
    "word-prior-loss": (
        "1h-prior-coverage",
        "Coverage and the word-prior loss",
        "--pointing-loss word-prior",
    ),
}
CARD = """# {name}

{about}. {parameters:,} parameters, in half precision. Use it with `--model {name}`.

## Data

103k of the 287k training articles of CNN/DailyMail (Hermann et al. 2015): see
[the copy we used](../../../docs/learners/data.md#the-copy-of-cnndailymail-behind-our-figures). It was
trained from scratch, and holds word counts of that data but none of its text.

## Command

```
{command}
```
{branch}
Hardware: {machine}.

## Scores

On all {n:,} test articles, decoded as in the papers: beam 4, at least 35 tokens, UNK allowed, no
trigram blocking. From `pgtutor study`, whose [report](../../results/study/report.md) calls this
model `{job}`.

| | ROUGE-1 | ROUGE-2 | ROUGE-L | Novel 2-grams | Duplicate 3-grams | p_gen | Tokens |
|---|---|---|---|---|---|---|---|
| This model | {rouge1:.2f} | {rouge2:.2f} | {rougeLsum:.2f} | {novel:.1f}% | {duplicate:.1f}% | {p_gen:.2f} | {length:.0f} |
| Lead-3 | {lead3[rouge1]:.2f} | {lead3[rouge2]:.2f} | {lead3[rougeLsum]:.2f} | | | | |

Its own defaults differ from that: at least 50 tokens, no UNK, and trigram blocking.

## Limits

- **It can misstate facts.** It joins parts of different sentences, which can give one person's
  deeds to another. Check a summary against its article.
- English news only, and only an article's first 400 tokens.
- It carries the subjects and the slant of two outlets' reporting up to 2015.
"""  # noqa: E501
NEWSWIRE_CARD = """# newswire-base

A tiny pointer-generator without coverage, on which the lessons train late phases in seconds. It
knows only the generated `newswire` reports, and **cannot summarise real text**.

`python tools/ship_models.py` trains it as `pgtutor.classroom.train_live(steps=400)` does, on 4,000
reports and one thread of an AMD EPYC CPU. On 100 validation reports: {scores}.
"""


def card(name: str, scores: dict[str, Any]) -> str:
    job, about, flags = SHIPPED[name]
    command = f"pgtutor train --data cnn_dailymail --preset laptop --threads 1 --out runs/{name}"
    branch = (
        "\nThat is its recipe. These very weights come from `pgtutor study`, which runs the late "
        "phase\nfrom a half-precision copy of the base phase.\n"
    )
    return CARD.format(
        name=name,
        job=job,
        about=about,
        command=f"{command} {flags}".strip(),
        branch=branch if RECIPES[job].base else "",
        novel=scores["novel_ngrams"]["2"],
        duplicate=scores["duplicate_ngrams"]["3"],
        **scores,
    )


def ship_newswire_base() -> None:
    """The base phase that the lessons' live late phases start from."""
    folder = resources.MODELS / "newswire-base"
    if not folder.exists():
        set_up()
        train_live(steps=400).export(folder)
    scores = score_live(pgtutor.load(folder))
    listed = ", ".join(f"{name} {value:.2f}" for name, value in scores.items())
    write_text(folder / "README.md", NEWSWIRE_CARD.format(scores=listed))


def main() -> None:
    ship_newswire_base()
    for name, (job, _, _) in SHIPPED.items():
        folder = resources.MODELS / name
        if not STUDY.has(job):
            print(f"{name}: the study has not scored {job} yet.")
            continue
        if not folder.exists():
            pgtutor.load(STUDY.run(job)).export(folder)
        write_text(folder / "README.md", card(name, STUDY.scores(job)))
        print(f"{name}: shipped.")


if __name__ == "__main__":
    main()
