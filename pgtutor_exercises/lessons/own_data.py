"""Exercises of lesson 14: cleaning and splitting rows, a baseline, and a fair experiment."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from pgtutor.classroom.exercise import Draw, Exercise, Trial
from pgtutor.text import tokenize
from pgtutor_exercises.trials import Found, Inputs

Rows = list[dict[str, str]]


def usable_rows(rows: Rows) -> Rows:
    return _cleaned(rows)


def _cleaned(rows: Rows, slip: str = "") -> Rows:
    kept: dict[Any, dict[str, str]] = {}
    for row in rows:
        texts = [row[c] if slip == "spaces" else row[c].strip() for c in ("message", "title")]
        if all(texts):
            kept.setdefault(row["title" if slip == "titles" else "message"], row)
    return list(kept.values())


def nearest_title(message: str, rows: Rows) -> str:
    return _nearest(message, rows)


def _nearest(message: str, rows: Rows, slip: str = "") -> str:
    def similarity(row: dict[str, str]) -> float:
        words, theirs = set(tokenize(message)), set(tokenize(row["message"]))
        sizes = {"count": 1, "theirs": len(theirs)}
        return len(words & theirs) / sizes.get(slip, len(words | theirs))

    return max(rows[::-1] if slip == "last" else rows, key=similarity)["title"]


def split_by_job(rows: Rows) -> dict[str, Rows]:
    return _split(rows, "job")


def _split(rows: Rows, column: str) -> dict[str, Rows]:
    splits: dict[str, Rows] = {"train": [], "validation": [], "test": []}
    for row in rows:
        bucket = zlib.crc32(row[column].encode()) % 100
        splits["test" if bucket < 15 else "validation" if bucket < 30 else "train"].append(row)
    return splits


def experiment(rows: Rows, recipes: dict[str, Any], score: Any, slip: str = "") -> dict[str, Any]:
    splits = split_by_job(rows if slip == "unclean" else usable_rows(rows))
    systems = {name: fit(splits["train"], splits["validation"]) for name, fit in recipes.items()}
    judged_on = splits["test" if slip == "chosen on test" else "validation"]
    validation = {name: score(system, judged_on) for name, system in systems.items()}
    chosen = max(validation, key=lambda name: validation[name])
    test = score(systems[chosen], splits["test"])
    return {"systems": systems, "validation": validation, "chosen": chosen, "test": test}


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
    messages += [
        f"{a}, {b} {b} {b} {b}",
        a,
        others[1],
        others[2],
    ]  # The first ties with the second.
    order = draw.one_of((0, 4, 1, 2, 3), (2, 3, 4, 0, 1), (1, 0), (5, 6))
    return f"{a} {b}, {c}", [{"message": messages[n], "title": f"Title {n}."} for n in order]


def _experiments(finding: str, messy: bool = False) -> Inputs:
    def inputs(draw: Draw) -> tuple[Trial]:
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

    return inputs


EXERCISES = (
    Exercise(
        usable_rows,
        lambda draw: (_rows(draw),),
        {
            "a text of nothing but spaces is kept. It counts as blank.": partial(
                _cleaned, slip="spaces"
            ),
            "rows with the same title were dropped. Only a repeated message is a duplicate.": (
                partial(_cleaned, slip="titles")
            ),
        },
    ),
    Exercise(
        nearest_title,
        _neighbours,
        {
            "the shared words are counted, so a long message wins. Divide by the size of the "
            "union.": partial(_nearest, slip="count"),
            "the shared words are divided by the row's words alone, and not by the union.": partial(
                _nearest, slip="theirs"
            ),
            "of two equally similar rows, the later one wins.": partial(_nearest, slip="last"),
        },
    ),
    Exercise(
        split_by_job,
        lambda draw: (_rows(draw, messy=False),),
        {"the message is hashed, so one job's rows part.": partial(_split, column="message")},
    ),
    Exercise.in_stages(
        experiment,
        {
            "fitting each recipe once": _experiments("fitted"),
            "choosing on validation": _experiments("result"),
            "using the test split once": _experiments("tested"),
            "rows that need cleaning": _experiments("fitted", messy=True),
        },
        {
            "the systems are compared on the test split.": partial(
                experiment, slip="chosen on test"
            ),
            "the rows are not cleaned first.": partial(experiment, slip="unclean"),
        },
    ),
)
