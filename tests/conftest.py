import atexit
import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

import par_ppl as pp

# Workers, commands and notebooks share one compilation cache, which is not the user's. JAX reads this when imported.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache = tempfile.mkdtemp(prefix="par-ppl-tests-")
    os.environ["MPLBACKEND"] = "agg"
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the workers already fill the cores
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # they share a GPU too, if there is one
    os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=1"  # the tests' time goes on compiling
    atexit.register(shutil.rmtree, cache, ignore_errors=True)

import jax

jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_default_device", "cpu")  # but for the tests that ask for a GPU
gc.set_threshold(200_000)  # as the command does


def pytest_collection_modifyitems(items):
    """The longest files first, so that the workers finish together; the notebooks once their code is compiled."""
    longest = [
        "test_trust",
        "test_examples",
        "test_cli",
        "test_parity",
        "test_notebooks",
        "test_posteriors",
        "test_scorecards",
    ]
    items.sort(key=lambda item: [*longest, item.path.stem].index(item.path.stem))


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
def varied(corpus):
    """By SVI, once for all the workers."""
    path = Path(os.environ["JAX_COMPILATION_CACHE_DIR"], "varied.fit")
    with FileLock(f"{path}.lock"):
        if not path.exists():
            pp.fit(pp.models.par, corpus, "svi", properties=5, aspects=6, progress=False).save(path)
    return pp.load(path)


@pytest.fixture(scope="session")
def small_fit():
    """Of SPAR, with dates, names, groups and named aspects. It needs no compiling."""
    return pp.load(Path(__file__).with_name("format_1.fit"))


@pytest.fixture
def float64():
    with jax.enable_x64():
        yield
