"""The `jaxbg` command line: one module for each command."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["main"])
