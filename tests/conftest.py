import atexit
import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from notebooks import run_notebook

import par_ppl as pp

# Workers, commands and notebooks share one compilation cache, which is not the user's. JAX reads this when imported.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache = tempfile.mkdtemp(prefix="par-ppl-tests-")
    os.environ["MPLBACKEND"] = "agg"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the workers already fill the cores
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # they share a GPU too, if there is one
    os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0"  # the tests' time goes on compiling
    atexit.register(shutil.rmtree, cache, ignore_errors=True)

import jax

jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_default_device", "cpu")  # but for the tests that ask for a GPU
gc.set_threshold(200_000)  # as the command does


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The longest first, so that the workers finish together. Files that trace the same programs share a worker."""
    together = ["test_notebooks", "test_trust", "test_parity", "test_docs", "test_choosing", "test_examples"]
    longest = [*together, "test_scales", "test_scorecards", "test_posteriors", "test_cli"]
    items.sort(key=lambda item: [*longest, item.path.stem].index(item.path.stem))
    for item in items:
        item.add_marker(pytest.mark.xdist_group("restaurants" if item.path.stem in together else item.path.stem))


@pytest.fixture(scope="session")
def restaurants():
    return pp.simulate_restaurants()


@pytest.fixture(scope="session")
def corpus(restaurants):
    return pp.Corpus.from_frame(restaurants.reviews)


@pytest.fixture(scope="session")
def fitted(corpus):
    return pp.fit(pp.models.par, corpus, properties=5, aspects=6, progress=False)


@pytest.fixture(scope="session")
def diagnose_notebook():
    """What it defines, for the tests to use and not make again."""
    return run_notebook("diagnose")


@pytest.fixture(scope="session")
def varied(diagnose_notebook):
    """As `fitted`, but by SVI."""
    return diagnose_notebook.fit


@pytest.fixture(scope="session")
def small_fit():
    """Of SPAR, with dates, names, groups and named aspects. It needs no compiling."""
    return pp.load(Path(__file__).with_name("format_1.fit"))


@pytest.fixture
def float64():
    with jax.enable_x64():
        yield
