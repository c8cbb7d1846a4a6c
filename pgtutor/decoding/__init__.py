"""What the model did for each word of a summary."""
