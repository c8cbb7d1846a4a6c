"""Store hashes of the rows that the shipped models were trained on, once for each data set.

    PGTUTOR_CNNDM=FOLDER python tools/record_shipped_rows.py

FOLDER is the copy of CNN/DailyMail that they were trained on. Run it after shipping a model.
"""

import numpy as np

from pgtutor import resources
from pgtutor.classroom.live import NEWSWIRE
from pgtutor.corpora import Corpus, open_corpus
from pgtutor.training.run_folder import RunFolder
from pgtutor.training.shipped_rows import ShippedRows, story_hashes, vocabulary_hash


def record(corpus: Corpus, models: list[RunFolder]) -> None:
    """Store the training split's hashes, and print how many rows of each split they match."""
    fingerprint = corpus.fingerprint("train")
    for model in models:
        if model.read_config().data["fingerprint"] != fingerprint:
            raise SystemExit(f"{model.path.name} was trained on another copy of {corpus.name}.")
    rows = ShippedRows(
        fingerprint,
        np.unique([vocabulary_hash(model.read_vocabulary()) for model in models]),
        np.unique([found for story in corpus.stories("train") for found in story_hashes(story)]),
    )
    resources.SHIPPED_ROWS.mkdir(exist_ok=True)
    np.savez_compressed(resources.SHIPPED_ROWS / f"{corpus.name}.npz", **vars(rows))
    for model in models:
        model.rows_file.unlink(missing_ok=True)  # An export brings a copy of its own.
    for split in ("train", "validation", "test"):
        known = [story in rows for story in corpus.stories(split)]
        print(f"{corpus.name}, {split}: {sum(known):,} of {len(known):,} rows are recognised.")


if __name__ == "__main__":
    models = [RunFolder(resources.MODELS / name) for name in resources.shipped_models()]
    for corpus in (NEWSWIRE, open_corpus("cnn_dailymail")):
        record(corpus, [m for m in models if m.read_config().data["name"] == corpus.name])
