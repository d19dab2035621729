"""The kernel against plain JAX, and an edited model's step against PAR's. Both use a GPU if there is one."""

import runpy
import statistics
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import coo_array

import par_ppl as pp
from par_ppl import data as data_module
from par_ppl.encoding import Encoding
from par_ppl.inference import map as map_inference
from par_ppl.inspection import inspect
from par_ppl.kernel import Bag, log_likelihood
from par_ppl.start import start

EXAMPLES = Path(__file__).parent.parent / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))[name]


def lowerings():
    return ["numba", "xla"] if jax.default_backend() == "cpu" else ["xla"]


def median_ms(function, *arguments, runs=7):
    seconds = []
    for _ in range(runs + 1):
        began = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds[1:])


def kernel(_):
    """Value and both gradients at the size of the paper's largest corpus."""
    rng = np.random.default_rng(0)
    documents, vocabulary, n_topics, length = 88_865, 21_320, 32, 86
    zipf = rng.permutation(1 / (np.arange(vocabulary) + 10))
    tokens = np.repeat(np.arange(documents), length), rng.choice(vocabulary, documents * length, p=zipf / zipf.sum())
    counts = coo_array((np.ones(documents * length, np.float32), tokens)).tocsr()
    weights = jnp.asarray(rng.dirichlet(np.ones(n_topics), documents))
    topics = jnp.asarray(rng.dirichlet(np.ones(vocabulary), n_topics))
    ends, rows, words, values = map(jnp.asarray, (counts.indptr[1:], counts.tocoo().row, counts.indices, counts.data))

    def plain(weights, by_word, rows, words, values):
        return jnp.sum(values * jnp.log(jnp.sum(weights[rows] * by_word[words], -1)))

    baseline = median_ms(jax.jit(jax.value_and_grad(plain, (0, 1))), weights, topics.T, rows, words, values)
    yield {"how": "plain JAX", "ms": round(baseline), "times as fast": 1}
    for lowering in lowerings():
        ours = jax.jit(jax.value_and_grad(lambda *arguments: log_likelihood(*arguments).sum(), (0, 1)))
        ms = median_ms(ours, weights, topics, Bag(ends, words, values, lowering))
        yield {"how": lowering, "ms": round(ms), "times as fast": round(baseline / ms, 1)}


def edits(folder):
    """On the hotels with 10 properties and 20 aspects; a tenth of a round of ten steps and a scale update."""
    corpus = pp.Corpus.from_frame(pp.read_reviews(folder / "hotels.parquet"))
    baseline = None
    for name in "par", "background", "polarity", "ordinal", "trend":
        model = pp.models.par if name == "par" else example(name)
        program, encoding = inspect(model, {"properties": 10, "aspects": 20}, Encoding.of(corpus), corpus.reviews)
        rows = encoding.encode(corpus.reviews, corpus.counts)
        data = jax.device_put(data_module.build(encoding, rows, lowering=lowerings()[0]))
        carried = list(map_inference.init(program, None, start(program, data, 0)))
        topics = sum(x[..., 0].size for site, x in carried[0].free.items() if site.endswith("_words"))

        def one_round(program, carried, data):
            carried[0], _ = map_inference.take_steps(program, None, carried[0], carried[1].free, data, 10)
            carried[1], _ = map_inference.step_scales(program, *carried, data)
            return carried

        ms = median_ms(one_round, program, carried, data) / 10
        baseline = baseline or ms / topics
        yield {
            "model": name,
            "topics": topics,
            "ms a step": round(ms),
            "per topic, over PAR's": round(ms / topics / baseline, 2),
        }
