"""Text to arrays: readers, tokens, vocabularies, graphs, datasets and batches."""
