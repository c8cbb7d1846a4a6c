"""Beam search, and the trace of what the model did for each word."""
