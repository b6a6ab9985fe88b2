"""Background subtraction for scenes that never hold still."""

import lazy_loader

# Names load on first use, so that `jaxbg --help` does not pay for importing JAX.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
