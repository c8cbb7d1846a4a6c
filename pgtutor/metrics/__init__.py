"""Measures of a summary. Each takes it as a list of sentences, each a list of tokens."""
