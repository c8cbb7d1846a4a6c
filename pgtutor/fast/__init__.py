"""The fast path: subclasses of the model and a batched beam that compute the core's values sooner.

`dispatch.py` decides whether they may be used.
"""
