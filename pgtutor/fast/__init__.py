"""Kernels: compiled loops that compute the model's costliest formulas sooner, and in less memory.

They take tensors and return tensors, and know nothing of the model. Training reaches them through
`mechanisms/fused.py`, and decoding through `decoding/fast_decoder.py`.
"""
