"""The `simplax` command, one module a subcommand. Installed as `simplax_launch`."""
