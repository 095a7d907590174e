"""TFDS builders that store text, and the step that annotates it for training."""
