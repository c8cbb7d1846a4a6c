"""Presets, the loss, the loop and run folders."""
