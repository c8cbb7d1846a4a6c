"""Plumbing that has nothing to do with summarising: files, logging and devices."""
