"""A fixture for modules whose frames are so small that compiling takes nearly all of the time."""

import jax
import pytest


@pytest.fixture(scope="module", autouse=True)
def quick_compilation():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
    # Later tests would otherwise be given these slow programs.
    jax.clear_caches()
