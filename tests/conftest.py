import atexit
import os
import shutil
import tempfile

import pytest

import par_ppl as pp

# Workers, commands and notebooks share one compilation cache, which is not the user's. JAX reads this when imported.
if "PYTEST_XDIST_WORKER" not in os.environ:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache = tempfile.mkdtemp(prefix="par-ppl-tests-")
    os.environ["JAX_COMPILATION_CACHE_MAX_SIZE"] = str(2**31)  # which also makes it lock its files
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
    atexit.register(shutil.rmtree, cache, ignore_errors=True)

import jax

jax.config.update("jax_num_cpu_devices", 2)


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
    """By SVI."""
    return pp.fit(pp.models.par, corpus, "svi", properties=5, aspects=6, progress=False)


@pytest.fixture
def float64():
    with jax.enable_x64():
        yield
