"""Keeping the rows that a model was trained on out of its scores."""

import copy

import numpy as np

from pgtutor import UserError
from pgtutor.corpora import BUILT_IN, Corpus, LocalCorpus, Story
from pgtutor.corpora.cache import survey
from pgtutor.corpora.columns import Columns
from pgtutor.corpora.splitting import MOST_REPEATS, SEEDED, SeededSplits, SeenRows
from pgtutor.training.run_folder import RunFolder
from pgtutor.training.shipped_rows import shipped_rows_of


class Leakage:
    """What is known of a model's training rows, for scoring it on `corpus`."""

    def __init__(self, run: RunFolder, corpus: Corpus) -> None:
        self.name, self.data = run.path.resolve().name, run.read_config().data
        self.seeded = SEEDED in self.data["fingerprint"]
        self.seen = run.read_rows()
        self.shipped = shipped_rows_of(run.read_vocabulary(), self.data["fingerprint"])
        self.known = bool(self.seen) or any(
            rows.fingerprint == self.data["fingerprint"] for rows in self.shipped
        )
        # Reading all of CNN/DailyMail would only show that its splits are apart.
        if not self.known and corpus.name not in BUILT_IN:
            self.seen = self._recover(corpus)
            self.known = bool(self.seen)
        self.left_out = 0

    @property
    def own_splits(self) -> SeenRows | None:
        """The run's rows, if it was given data without splits and made its own."""
        return self.seen if self.seeded else None

    def trained_on(self, story: Story) -> bool:
        """Whether the model, or one that it started from, is known to have trained on this row."""
        if self.seen and self.seen.split_of(story) == "train":
            return True
        return any(story in rows for rows in self.shipped)

    def held_out(
        self, corpus: Corpus, split: str, stories: list[Story], rows: list[int]
    ) -> list[int]:
        """Those of the split's `rows` that the model was not trained on. The rest are counted."""
        if not self.known and not self._is_apart_by_name(corpus, split):
            raise UserError(
                f"{self.name} keeps no record of its training rows, which came from "
                f"{self.data['name']}, so {corpus.name} may hold some. Repeat its train command, "
                "which adds the record, or give --include-training-rows to score every row."
            )
        kept = [row for row in rows if not self.trained_on(stories[row])]
        if not kept:
            raise UserError(
                f"{self.name} was trained on all {len(rows):,} of these articles of {corpus.name}, "
                "so its scores would be too high. Score it on other articles, or give "
                "--include-training-rows."
            )
        # The benchmark's own splits share a few articles, and every published score includes them.
        is_benchmark = corpus.name == "cnn_dailymail" and split != "train"
        if is_benchmark and len(rows) - len(kept) <= MOST_REPEATS * len(rows):
            return rows
        self.left_out = len(rows) - len(kept)
        return kept

    def _is_apart_by_name(self, corpus: Corpus, split: str) -> bool:
        """Whether this is a split of the kind that training leaves alone."""
        if isinstance(corpus, SeededSplits):
            return self.seeded and split != "train"
        if self.seeded and not corpus.has_own("train"):
            return False  # The file that it split up may be called test-cricket.csv.
        return split != "train" and corpus.has_own(split)

    def _recover(self, corpus: Corpus) -> SeenRows | None:
        """The first release recorded only a fingerprint. If it is this data's, read the rows."""
        candidates = [corpus]
        if isinstance(corpus, LocalCorpus):
            candidates.append(usual := copy.copy(corpus))
            usual.columns = Columns(summary_list=corpus.columns.summary_list)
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
