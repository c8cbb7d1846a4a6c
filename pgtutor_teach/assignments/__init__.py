"""From an assignment's private source to its handout."""
