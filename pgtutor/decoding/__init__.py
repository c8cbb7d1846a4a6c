"""From articles to summaries, and what the model did for each of their words."""
