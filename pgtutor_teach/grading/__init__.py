"""Grade a folder or a zip of submitted notebooks, and write marks and feedback."""
