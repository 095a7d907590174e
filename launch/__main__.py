"""Lets `python -m simplax_launch` stand in for `simplax`."""

from .main import main

raise SystemExit(main())
