import gc
import os
import tempfile
from importlib import metadata
from pathlib import Path

import pytest
from hypothesis import settings

# One cache serves this process and the commands that it starts, so nothing compiles twice.
_CACHE = tempfile.TemporaryDirectory()
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", _CACHE.name)
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.3")
# Tests run small arrays, where compiling costs more than optimised code saves.
_FLAGS = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
if metadata.version("jaxlib").startswith("0.10."):  # its older emitters compile in a third the time
    _FLAGS += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", _FLAGS)
# Tracing makes many small objects, and would record a traceback for each step.
os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")
gc.set_threshold(100_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")

SLOW_FILES = {"test_operators", "test_training", "test_own_parts", "test_losses", "test_devices"}


def pytest_collection_modifyitems(items):
    """Slow files go first, so that at the end no worker is left alone with one."""
    items.sort(key=lambda item: item.path.stem not in SLOW_FILES)


@pytest.fixture(scope="session")
def reference():
    """Reference images and scores that cannot be shipped."""
    folder = os.environ.get("HDRJAX_REFERENCE")
    if not folder:
        pytest.skip("HDRJAX_REFERENCE is not set")
    return Path(folder)


@pytest.fixture
def command(capfd):
    """Run `hdrjax` in this process; give its exit status, its output and its errors."""
    from hdrjax.cli import main

    def run(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return run
