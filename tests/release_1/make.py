"""Make artefacts.zip with the first release.

git worktree add ../release-1 19bf798
PYTHONPATH=../release-1 python tests/release_1/make.py
"""

import csv
import json
import shutil
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import recipes

import pgtutor
from pgtutor import resources
from pgtutor.classroom.assignments.handout import assign
from pgtutor.classroom.grading.run import grade
from pgtutor.classroom.lab import lay_out
from pgtutor.corpora import Newswire
from pgtutor.study import run_study

HERE = Path(__file__).parent


class Stop(Exception):
    pass


def make_runs(folder):
    with (folder / "pairs.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(story.article, story.summary) for story in Newswire(60, 1).stories("train")]
        csv.writer(file).writerows([("Body", "Teaser"), *rows])
    (folder / "news").mkdir()
    for split in ("train", "validation", "test"):
        stories = Newswire(40, 8).stories(split)
        rows = ({"id": s.id, "article": s.article, "summary": s.summary} for s in stories)
        (folder / "news" / f"{split}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    histories = {}
    for name, (data, options) in recipes.runs(folder).items():

        def stop(history, step=recipes.STOPS[name]):
            if history[-1]["step"] == step:
                raise Stop

        with suppress(Stop):
            pgtutor.train(folder / name, data, watch=stop, save_every=1, **options)
        histories[name] = pgtutor.train(folder / "scratch" / name, data, **options).history
    (folder / "histories.json").write_text(json.dumps(histories))
    columns = {"article_column": "Body", "summary_column": "Teaser"}
    pgtutor.evaluate(folder / "pairs.csv", folder / "plain", out=folder / "evaluation", **columns)


def make_grading(folder):
    handout, worked = assign("coverage", folder / "handouts", recipes.CLASS_SEED, solutions=True)
    (folder / "submissions").mkdir()
    shutil.copy(worked, folder / "submissions" / "ada.ipynb")
    shutil.copy(handout, folder / "submissions" / "ben.ipynb")
    where = folder / "submissions", folder / "grading"
    grade("coverage", *where, seed=recipes.CLASS_SEED)
    with (folder / "grading" / "marks.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        if row[0] == "ada":
            row[3:5] = "1.5", "Say why."
    with (folder / "grading" / "marks.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    grade("coverage", *where, seed=recipes.CLASS_SEED)


def make_lab(folder):
    """Its learner has edited the first of four lessons, and deleted the other nine."""
    for lesson in lay_out(folder):
        if lesson.stem not in recipes.LESSONS:
            lesson.unlink()
    edited = folder / f"{recipes.LESSONS[0]}.ipynb"
    edited.write_bytes(edited.read_bytes().replace(b"## Recap", b"## My recap"))


def summaries():
    articles = {name: resources.sample_article(name) for name in resources.sample_names()}
    models = {name: pgtutor.load(name) for name in resources.shipped_models()}
    return {
        name: {sample: model.summarize(text).text for sample, text in articles.items()}
        for name, model in models.items()
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        make_runs(folder)
        run_study(folder / "study", Newswire(40, 8), only=["1h"], **recipes.STUDY)
        make_grading(folder)
        make_lab(folder / "lab")
        (folder / "summaries.json").write_text(json.dumps(summaries()))
        shutil.rmtree(folder / "scratch")
        with zipfile.ZipFile(HERE / "artefacts.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(folder.rglob("*")):
                if path.is_file() and not path.name.endswith(".lock"):
                    archive.write(path, path.relative_to(folder))


if __name__ == "__main__":
    main()
