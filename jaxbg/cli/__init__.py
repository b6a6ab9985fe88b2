"""The `jaxbg` command line: one module for each command."""
