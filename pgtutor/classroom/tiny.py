"""The worked example that all lessons share: six words from the ferry story."""

import torch

from pgtutor.text import ExtendedVocabulary, Vocabulary

ARTICLE = ["the", "skipper", "brekkenshaw", "reached", "the", "rafts"]
SUMMARY = ["brekkenshaw", "found", "the", "rafts"]
# The vocabulary lacks the name "brekkenshaw", and has "found", which the article lacks.
VOCABULARY = Vocabulary({"the": 50, "found": 4, "reached": 3, "skipper": 2, "rafts": 1}, total=1000)
EXTENDED = ExtendedVocabulary(VOCABULARY, ARTICLE)
WORDS = [*VOCABULARY.words, *EXTENDED.extra_words]
SOURCE = torch.tensor([EXTENDED.encode(ARTICLE)])  # [batch, src]
TARGETS = torch.tensor([EXTENDED.encode(SUMMARY)])  # [batch, tgt]

# What a model might do while it writes the summary. These numbers are made up to be easy to add.
ATTENTION = torch.tensor(  # [batch, tgt, src]
    [
        [
            [0.0, 0.1, 0.8, 0.1, 0.0, 0.0],
            [0.0, 0.0, 0.2, 0.7, 0.1, 0.0],
            [0.3, 0.0, 0.0, 0.1, 0.5, 0.1],
            [0.0, 0.0, 0.0, 0.0, 0.1, 0.9],
        ]
    ]
)
P_VOCAB = torch.tensor(  # [batch, tgt, vocab]
    [
        [
            [0.0, 0.6, 0.0, 0.0, 0.2, 0.0, 0.0, 0.2, 0.0],
            [0.0, 0.0, 0.0, 0.0, 0.0, 0.7, 0.3, 0.0, 0.0],
            [0.0, 0.1, 0.0, 0.0, 0.6, 0.0, 0.0, 0.1, 0.2],
            [0.0, 0.3, 0.0, 0.0, 0.0, 0.0, 0.0, 0.2, 0.5],
        ]
    ]
)
P_GEN = torch.tensor([[0.1, 0.9, 0.4, 0.2]])  # [batch, tgt]
