import gc
import os
import tempfile
from pathlib import Path

import jax
import pytest

import jaxbg


def pytest_configure(config):
    """Give all workers, and the programs that they start, one new cache of compiled programs."""
    # Tracing makes so many small objects that the collector would run all the time.
    gc.set_threshold(200_000, 20, 20)
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache.name
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.2"
        jax.config.update("jax_compilation_cache_dir", cache.name)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        kept = item.get_closest_marker("slow_but_for")
        if kept and not set(kept.args) & set(item.callspec.id.split("-")):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def data():
    """The folder of real clips, which are not part of the project."""
    folder = os.environ.get("JAXBG_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("JAXBG_DATA does not name the folder of real clips")
    return Path(folder)


@pytest.fixture
def quick_compilation(monkeypatch):
    """For tests on frames so small that compiling takes nearly all of the time."""
    if jax.default_backend() == "cpu":
        monkeypatch.setitem(jaxbg.COMPILER_OPTIONS, "xla_backend_optimization_level", 0)
        monkeypatch.setitem(jaxbg.COMPILER_OPTIONS, "xla_cpu_parallel_codegen_split_count", 1)
