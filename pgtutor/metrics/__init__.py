"""Measures of summaries. Most take a summary as a list of sentences, each a list of tokens."""
