"""A biaffine parser for DM semantic dependency graphs (Dozat and Manning 2018)."""
