"""From articles to summaries, and what the model did for each of their words."""

from typing import Any

# The settings that turn off every aid to decoding which the two papers do without.
AS_IN_PAPERS: dict[str, Any] = {
    "min_length": 35,
    "block_trigrams": False,
    "unk": True,
    "select": 0,
    "splice_penalty": 0.0,
    "start_penalty": 0.0,
}
