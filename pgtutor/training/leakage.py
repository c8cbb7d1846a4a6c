"""Finding out whether the rows that a model is scored on are among those it was trained on."""

import copy
from collections.abc import Sequence

import numpy as np

from pgtutor.corpora import BUILT_IN, Corpus, LocalCorpus, Story
from pgtutor.corpora.cache import survey
from pgtutor.corpora.columns import Columns
from pgtutor.corpora.splitting import SEEDED, SeededSplits, SeenRows
from pgtutor.training.run_folder import RunFolder


class Leakage:
    def __init__(self, folder: RunFolder, corpus: Corpus, split: str | None) -> None:
        self.data, self.seen = folder.read_config().data, folder.read_rows()
        self.seeded = SEEDED in self.data["fingerprint"]
        # Reading all of CNN/DailyMail would only show that its splits are apart.
        if not self.seen and (corpus.name not in BUILT_IN or split == "train"):
            self.seen = self._recover(corpus)

    @property
    def own_splits(self) -> SeenRows | None:
        """The run's rows, if it was given data without splits and made its own."""
        return self.seen if self.seeded else None

    def warnings(self, stories: Sequence[Story]) -> list[str]:
        if self.seen is None:
            unknown = (
                f"This model keeps no record of its training rows. If these are rows of "
                f"{self.data['name']}, give --seeded-splits to score only those that it held out."
            )
            return [unknown] if self.seeded else []
        if not (count := sum(self.seen.split_of(story) == "train" for story in stories)):
            return []
        return [
            f"The model was trained on {count:,} of these {len(stories):,} articles, so its scores "
            "are higher than they would be on new ones."
        ]

    def _recover(self, corpus: Corpus) -> SeenRows | None:
        """The first release recorded only a fingerprint. If it is this data's, read the rows."""
        candidates = [corpus]
        if isinstance(corpus, LocalCorpus):
            candidates.append(usual := copy.copy(corpus))
            usual.columns = Columns()
        for candidate in candidates:
            if self.seeded and (whole := candidate.unsplit()):
                candidate = SeededSplits(whole)
            if (
                candidate.has_own("train")
                and candidate.fingerprint("train") == self.data["fingerprint"]
            ):
                train = np.unique(survey(candidate, "train")["article"])
                held_out = survey(candidate, "validation")["article"] if self.seeded else train[:0]
                return SeenRows(train, np.unique(held_out))
        return None
