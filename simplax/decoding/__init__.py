"""Greedy and beam search, and running them over padded batches."""
