"""The `jaxbg` command line: one module for each command."""

lazy from jaxbg.cli import main

__all__ = ["main"]
