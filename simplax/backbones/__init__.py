"""A pretrained T5 under either model: its files, its layers, and low-rank updates to its weights."""
