import jax
import pytest

import par_ppl as pp

jax.config.update("jax_num_cpu_devices", 2)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Commands under test share a compilation cache of their own, not the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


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
