"""Pages and sheets for people to read."""
