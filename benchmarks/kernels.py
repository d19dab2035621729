"""The kernel against plain JAX and against C, at the size of the paper's largest corpus. Needs gcc."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import coo_array
from simulated import PAPER_REVIEWS, TYPES
from steps import median_ms

from par_ppl.kernel import Bag, log_likelihood

LENGTH = 86
# For each, the flags of the C compiler and the environment of numba and XLA.
PROCESSORS = {
    "native": ("-march=native", {}),
    "AVX2": (
        "-march=haswell",
        {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2"},
    ),
}


@cache
def counts():
    rng, size = np.random.default_rng(0), PAPER_REVIEWS * LENGTH
    zipf = rng.permutation(1 / (np.arange(TYPES) + 10))
    tokens = np.arange(size, dtype=np.int32) // LENGTH, rng.choice(TYPES, size, p=zipf / zipf.sum()).astype(np.int32)
    return coo_array((np.ones(size, np.float32), tokens)).tocsr()


def point(n_topics):
    """The weights, and the topics by word."""
    return [jnp.asarray(np.random.default_rng(0).random((n, n_topics), np.float32)) for n in (PAPER_REVIEWS, TYPES)]


def ours(lowering, weights, by_word):
    bag = jax.device_put(Bag(counts().indptr[1:], counts().indices, counts().data, lowering))
    function = jax.jit(jax.value_and_grad(lambda *arguments: log_likelihood(*arguments).sum(), (0, 1)))
    return median_ms(function, weights, by_word.T, bag), float(function(weights, by_word.T, bag)[0])


def in_c(flags, weights, by_word):
    """Its rows are padded to whole vectors beforehand, which is not timed."""
    spare = -weights.shape[1] % (8 if weights.shape[1] <= 8 else 16)
    given = [np.asarray(jnp.pad(x, ((0, 0), (0, spare)))) for x in (weights, by_word)]
    arrays = [counts().indptr, counts().indices, counts().data, *given, np.zeros(PAPER_REVIEWS, np.float32)]
    arrays += [np.asarray(jnp.zeros_like(x)) for x in given]  # through JAX, to be aligned as ours are
    with tempfile.TemporaryDirectory() as scratch:
        options = f"-Ofast {flags} -fopenmp -shared -fPIC -DK={given[0].shape[1]} -o {scratch}/c.so -lm".split()
        options += ["-mprefer-vector-width=512"] * (os.uname().machine == "x86_64")
        subprocess.run(["gcc", Path(__file__).with_name("one_pass.c"), *options], check=True)
        function = ctypes.CDLL(f"{scratch}/c.so").one_pass
    ms = median_ms(function, PAPER_REVIEWS, TYPES, *(ctypes.c_void_p(x.ctypes.data) for x in arrays))
    return ms, arrays[5].sum(dtype=float)


def against_c(_):
    """Each in a process of its own, since numba and XLA choose their instructions on starting."""
    for n_topics in 8, 32, 50, 100, 250:
        row = {"topics": n_topics}
        for name, (flags, settings) in list(PROCESSORS.items())[: 1 + (os.uname().machine == "x86_64")]:
            arguments = [sys.executable, __file__, str(n_topics), flags]
            done = subprocess.run(arguments, env=os.environ | settings, stdout=subprocess.PIPE, check=True)
            ms, theirs = json.loads(done.stdout)
            row |= {f"{name}: ms": round(ms), f"{name}: C's": round(theirs), f"{name}: ratio": round(ms / theirs, 2)}
        yield row


def against_jax(_):
    def plain(weights, by_word, rows, words, values):
        return jnp.sum(values * jnp.log(jnp.sum(weights[rows] * by_word[words], -1)))

    entries = jax.device_put((counts().tocoo().row, counts().indices, counts().data))
    yield {"how": "plain JAX", "ms": round(median_ms(jax.jit(jax.value_and_grad(plain, (0, 1))), *point(32), *entries))}
    for lowering in "xla", "numba":
        yield {"how": lowering, "ms": round(ours(lowering, *point(32))[0])}


if __name__ == "__main__":
    ms, value = ours("numba", *point(int(sys.argv[1])))
    theirs, expected = in_c(sys.argv[2], *point(int(sys.argv[1])))
    np.testing.assert_allclose(value, expected, rtol=1e-4)
    print(json.dumps([ms, theirs]))
