"""Write the cards of `pointer-generator` and `afternoon`, and the page of ideas, from results.

python tools/describe_shipped.py
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tabulate import tabulate

import pgtutor
from pgtutor import resources
from pgtutor.classroom import recorded
from pgtutor.metrics.rouge import ROUGE_TITLES
from pgtutor.support.files import write_text

SEE = {"See et al. with coverage, their released summaries": "see2017"}
TESTED = {
    "pointer-generator": {
        "This model": "pointer-generator",
        "This model with trigram blocking": "pointer-generator-blocked",
    },
    "afternoon": {
        "This model": "afternoon-blocked",
        "This model without trigram blocking": "afternoon",
        "Its selected sentences alone, with no decoder": "selected-sentences",
    },
}
RULES = {
    "Decoded as in the papers": "as-in-papers",
    "+ at least 50 tokens, no UNK": "longer",
    "+ trigram blocking": "blocked",
    "+ only the best sentences, 50 tokens of them": "selected",
    "+ a splice penalty of 2": "splices-charged",
    "+ a start penalty of 2 (**the defaults**)": "all-rules",
    "The selected sentences alone, with no decoder": "selected-sentences",
}
OTHER_RULES = {
    "60 tokens selected": "select-60",
    "60 selected, and at least 60 written": "min-length-60",
    "The length penalty of Wu et al. (2016)": "length-penalty",
    "The coverage penalty of Gehrmann et al. (2018)": "coverage-penalty",
}
UNBLOCKED = {
    "The defaults, without blocking": "unblocked",
    "No blocking, and at least 35 tokens": "unblocked-shorter",
    "No blocking, and no splice or start penalty": "unblocked-no-penalties",
    "No blocking, neither penalty, and the whole article": "longer",
}
TRAINING = {
    "Control": "control",
    "Control, with another seed": "second-seed",
    "No selector": "no-selector",
    "All stories equally often": "no-favour",
    "No length curriculum": "no-curriculum",
    "Coverage for half of the steps": "longer-coverage",
    "Coverage from the first step": "coverage-from-start",
    "The mean of the late phase's weights": "averaged-weights",
    "A vocabulary of 20,000": "vocabulary-20000",
    "LSTMs of 256": "wider",
    "LSTMs of 256, with the control's steps": "wider-same-steps",
    "**`afternoon`** (two threads)": "afternoon",
    "Its recipe, for longer (two threads)": "afternoon-longer",
}
DATA = """## Data

103k of the 287k training articles of CNN/DailyMail (Hermann et al. 2015): see
[the copy we used](../../../docs/learners/data.md#the-copy-of-cnndailymail-behind-our-figures). It was
trained from scratch, and holds word counts of that data but none of its text."""
LIMITS = """- It reads English news only, and only an article's first 400 tokens.
- It carries the subjects and the slant of two outlets' reporting up to 2015."""


def rouges(scores: dict[str, Any]) -> dict[str, str]:
    return {title: f"{scores[name]:.2f}" for name, title in ROUGE_TITLES.items()}


def wording(scores: dict[str, Any]) -> dict[str, str]:
    return {
        "Novel 2-grams": f"{scores['novel_ngrams']['2']:.1f}%",
        "3-grams from lead-3": f"{scores['from_lead3']:.0f}%",
        "Tokens": f"{scores['length']:.0f}",
    }


def repetition(scores: dict[str, Any]) -> dict[str, str]:
    return {"Repeated 3-grams": f"{scores['duplicate_ngrams']['3']:.0f}%"}


def effort(scores: dict[str, Any]) -> dict[str, str]:
    return {"Steps": str(scores["settings"]["steps"]), "Minutes": f"{scores['minutes']:.1f}"}


def table(
    folder: str,
    names: dict[str, str],
    more: Callable[[dict[str, Any]], dict[str, str]] = wording,
    lead3: bool = False,
) -> str:
    """A Markdown table of the results that `names` labels. `more` gives the columns after ROUGE."""
    results = {label: recorded(f"{folder}/{name}") for label, name in names.items()}
    rows = [{"": label} | rouges(scores) | more(scores) for label, scores in results.items()]
    if lead3:
        rows.append({"": "Lead-3"} | rouges(next(iter(results.values()))["lead3"]))
    return tabulate(rows, "keys", "github", disable_numparse=True)


def write(path: Path, template: str, **fields: Any) -> None:
    text = (resources.ROOT / "tools" / "templates" / f"{template}.md").read_text(encoding="utf-8")
    write_text(path, text.format(**fields))


def main() -> None:
    tuning = recorded("decoding/pointer-generator")["searches"]
    lengths = [{"": name} | rouges(own) | wording(own) for name, own in tuning.items()]
    for name, systems in TESTED.items():
        timing = recorded(f"shipped/{name}-training")
        parts = timing.get("parts", {}).items()
        write(
            resources.MODELS / name / "README.md",
            name,
            parameters=sum(weight.numel() for weight in pgtutor.load(name).model.parameters()),
            tested=table("shipped", systems | SEE, lead3=True),
            lengths=tabulate(lengths, "keys", "github", disable_numparse=True),
            tuned_on=next(iter(tuning.values()))["n"],
            data=DATA,
            limits=LIMITS,
            spent=", and ".join(f"{minutes:.0f} minutes on {where}" for where, minutes in parts),
            **timing,
        )
    write(
        resources.ROOT / "docs" / "researchers" / "ideas.md",
        "ideas",
        rules=table("ideas/decode", RULES, lead3=True),
        other_rules=table("ideas/decode", OTHER_RULES),
        unblocked=table("ideas/decode", UNBLOCKED, repetition),
        decoded_on=recorded("ideas/decode/all-rules")["machine"],
        training=table("ideas/train", TRAINING, effort),
    )


if __name__ == "__main__":
    main()
