"""Copy the models that the lessons use from the study into data/models/, each with its card.

    python tools/ship_models.py

A model that is already shipped keeps its weights: delete its folder to replace them, and then run
tools/record_shipped_rows.py.
"""

from describe_shipped import STUDIED, describe_studied, write

import pgtutor
from pgtutor import resources
from pgtutor.classroom import score_live, set_up, train_live
from pgtutor.classroom.comparisons import JOB_OF
from pgtutor_study.folder import StudyFolder


def ship_newswire_base() -> None:
    """The base phase that the lessons' live late phases start from."""
    folder = resources.MODELS / "newswire-base"
    if not folder.exists():
        set_up()
        train_live(steps=400).export(folder)
    scores = score_live(pgtutor.load(folder))
    listed = ", ".join(f"{name} {value:.2f}" for name, value in scores.items())
    write(folder / "README.md", "newswire-base", scores=listed)


if __name__ == "__main__":
    ship_newswire_base()
    study = StudyFolder(resources.RESULTS / "study")
    for name in STUDIED:
        job = JOB_OF.get(name, name)
        if not study.has(job):
            print(f"{name}: the study has not scored {job} yet.")
            continue
        if not (resources.MODELS / name).exists():
            pgtutor.load(study.run(job)).export(resources.MODELS / name)
        describe_studied(name)
        print(f"{name}: shipped.")
