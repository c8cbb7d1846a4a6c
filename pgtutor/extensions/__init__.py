"""Ideas from beyond the two papers. Each one builds on the core, which does not import them."""
