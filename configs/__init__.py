"""One ml_collections config an experiment. Installed as `simplax_configs`."""
