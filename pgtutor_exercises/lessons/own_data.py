"""Exercises of lesson 14: cleaning and splitting rows, a baseline, and a fair experiment."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from pgtutor.classroom.exercise import Draw, Exercise, Trial
from pgtutor.text import tokenize
from pgtutor_exercises.trials import Found, swapping

Rows = list[dict[str, str]]


def usable_rows(rows: Rows) -> Rows:
    """The rows that have both texts, without those that repeat an earlier message."""
    kept: dict[str, dict[str, str]] = {}
    for row in rows:
        if _has_text(row["message"]) and _has_text(row["title"]):
            kept.setdefault(row["message"], row)
    return list(kept.values())


def _has_text(text: str) -> bool:
    return bool(text.strip())


def _one_of_each_title(rows: Rows) -> Rows:
    exchanged = [row | {"message": row["title"], "title": row["message"]} for row in rows]
    return [rows[exchanged.index(row)] for row in usable_rows(exchanged)]


def nearest_title(message: str, rows: Rows) -> str:
    """The title of the first row whose message is most similar to this one."""
    words = set(tokenize(message))
    return max(rows, key=lambda row: _similarity(words, set(tokenize(row["message"]))))["title"]


def _similarity(words: set[str], theirs: set[str]) -> float:
    return len(words & theirs) / len(words | theirs)


def split_by_job(rows: Rows) -> dict[str, Rows]:
    """Split the rows 70 : 15 : 15, so that all of a job's rows stay together."""
    splits: dict[str, Rows] = {"train": [], "validation": [], "test": []}
    for row in rows:
        bucket = zlib.crc32(_group(row).encode()) % 100
        splits["test" if bucket < 15 else "validation" if bucket < 30 else "train"].append(row)
    return splits


def _group(row: dict[str, str]) -> str:
    return row["job"]


def experiment(rows: Rows, recipes: dict[str, Any], score: Any) -> dict[str, Any]:
    """Fit each recipe, choose one on validation, and score only that one on test."""
    splits = split_by_job(usable_rows(rows))
    systems = {name: fit(splits["train"], splits["validation"]) for name, fit in recipes.items()}
    validation = {name: score(system, splits["validation"]) for name, system in systems.items()}
    chosen = max(validation, key=lambda name: validation[name])
    test = score(systems[chosen], splits["test"])
    return {"systems": systems, "validation": validation, "chosen": chosen, "test": test}


def _chosen_on_test(rows: Rows, recipes: dict[str, Any], score: Any) -> dict[str, Any]:
    test = split_by_job(usable_rows(rows))["test"]
    return experiment(rows, recipes, lambda system, _: score(system, test))


def _rows(draw: Draw, messy: bool = True) -> Rows:
    """Jobs of two messages each. Four of them fall on both sides of each boundary."""
    jobs = [f"J{draw.rng.randrange(10**4)}" for _ in range(4)]
    for bucket in (14, 15, 29, 30):
        jobs.append(next(f"K{n}" for n in range(9999) if zlib.crc32(b"K%d" % n) % 100 == bucket))
    rows = [
        {"job": job, "message": f"{job} {word}", "title": f"Repair {job}."}
        for word in ("leaks", "drips")
        for job in jobs
    ]
    if messy:
        blanks = [{"title": ""}, {"message": " "}, {"message": "J1 sticks", "title": " "}]
        rows = [rows[3] | blanks[0], *rows, *(rows[0] | blank for blank in blanks[1:])]
        rows += [dict(rows[2]), rows[5] | {"title": "Clear it.", "job": jobs[6]}]
        rows.append(rows[1] | {"message": rows[1]["message"].upper()})  # not exactly the same
    return rows


def _neighbours(draw: Draw) -> tuple[str, Rows]:
    """Neither the message that shares most words nor the one wholly shared is the most similar."""
    a, b, c, *others = draw.rng.sample([f"word{letter}" for letter in "abcdefghijkl"], 12)
    messages = [f"{a} {b} {c} {' '.join(others)}", f"{b.title()}, {a.title()}", f"{c} {others[0]}"]
    # The first of these ties with the second message.
    messages += [f"{a}, {b} {b} {b} {b}", a, others[1], others[2]]
    order = draw.one_of((0, 4, 1, 2, 3), (2, 3, 4, 0, 1), (1, 0), (5, 6))
    return f"{a} {b}, {c}", [{"message": messages[n], "title": f"Title {n}."} for n in order]


def _experiments(draw: Draw, finding: str, messy: bool = False) -> tuple[Trial]:
    rows = _rows(draw, messy)
    names = draw.rng.sample(["first", "second", "third"], 3)

    def run(answer: Callable[..., dict[str, Any]]) -> Found:
        fitted, tested, splits = [], [], split_by_job(usable_rows(rows))

        def fit(name: str, train: Rows, validation: Rows) -> str:
            fitted.append([name, *([row["message"] for row in r] for r in (train, validation))])
            return f"the {name} system"

        def score(system: str, rows: Rows) -> float:
            rank = names.index(system.split()[1])
            if rows == splits["test"]:  # The best on validation is the worst on test.
                tested.append(system)
                return 10.0 - rank
            return float(len(rows) + rank)

        recipes = {name: partial(fit, name) for name in sorted(names)}
        result = answer([dict(row) for row in rows], recipes, score)
        if finding == "result" and result.get("systems") is recipes:
            return {"`systems` holds what the recipes returned, and not the recipes": False}
        return {
            "fitted": {"what each recipe was given": fitted},
            "result": result,
            "tested": {"the systems that were scored on test": tested},
        }[finding]

    return (Trial(f"{len(rows)} rows, and three recipes that only note their rows", run),)


EXERCISES = (
    Exercise(
        usable_rows,
        lambda draw: (_rows(draw),),
        {
            "a text of nothing but spaces is kept. It counts as blank.": (
                swapping(usable_rows, _has_text=bool)
            ),
            "rows with the same title were dropped. Only a repeated message is a duplicate.": (
                _one_of_each_title
            ),
        },
    ),
    Exercise(
        nearest_title,
        _neighbours,
        {
            "the shared words are counted, so a long message wins. Divide by the size of the "
            "union.": swapping(nearest_title, _similarity=lambda a, b: len(a & b)),
            "the shared words are divided by the row's words alone, and not by the union.": (
                swapping(nearest_title, _similarity=lambda a, b: len(a & b) / len(b))
            ),
            "of two equally similar rows, the later one wins.": (
                lambda message, rows: nearest_title(message, rows[::-1])
            ),
        },
    ),
    Exercise(
        split_by_job,
        lambda draw: (_rows(draw, messy=False),),
        {
            "the message is hashed, so one job's rows part.": (
                swapping(split_by_job, _group=lambda row: row["message"])
            )
        },
    ),
    Exercise.in_stages(
        experiment,
        {
            "fitting each recipe once": partial(_experiments, finding="fitted"),
            "choosing on validation": partial(_experiments, finding="result"),
            "using the test split once": partial(_experiments, finding="tested"),
            "rows that need cleaning": partial(_experiments, finding="fitted", messy=True),
        },
        {
            "the systems are compared on the test split.": _chosen_on_test,
            "the rows are not cleaned first.": swapping(experiment, usable_rows=list),
        },
    ),
)
