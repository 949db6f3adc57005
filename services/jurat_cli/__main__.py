"""Runs the command as `python -m jurat_cli`."""

from jurat_cli.main import main

main()
