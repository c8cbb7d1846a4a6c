"""Plumbing that has nothing to do with summarising: files, logs, devices, processes, hashes."""
