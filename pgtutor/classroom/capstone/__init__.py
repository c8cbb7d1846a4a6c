"""What the handouts of the `whole-model` assignment import."""
