"""CNN/DailyMail from the Hugging Face Hub, or from a local copy of its files."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pgtutor.corpora.corpus import Corpus, Story
from pgtutor.corpora.local import LocalCorpus
from pgtutor.errors import UserError

REPOSITORY, VERSION = "abisee/cnn_dailymail", "3.0.0"


def cnn_dailymail() -> Corpus:
    folder = os.environ.get("PGTUTOR_CNNDM")
    if not folder:
        return HubCorpus()
    if not Path(folder).is_dir():
        raise UserError(f"PGTUTOR_CNNDM is set to '{folder}', which is not a folder.")
    return LocalCorpus(Path(folder), name="cnn_dailymail")


class HubCorpus(Corpus):
    name = "cnn_dailymail"

    @cached_property
    def _splits(self) -> Any:
        import datasets

        try:
            return datasets.load_dataset(REPOSITORY, VERSION)
        except Exception as error:  # Each layer under `datasets` has exceptions of its own.
            raise UserError(
                f"Cannot download {REPOSITORY} from the Hugging Face Hub ({error}). To work "
                f"offline, put the parquet files of its version {VERSION} in a folder, and give "
                "that folder as --data or in the environment variable PGTUTOR_CNNDM."
            ) from error

    def stories(self, split: str) -> Iterator[Story]:
        for row in self._splits[split]:
            yield Story(row["id"], row["article"], row["highlights"])

    def fingerprint(self, split: str) -> str:
        return f"{REPOSITORY}/{VERSION}/{split}/{len(self._splits[split])}"
