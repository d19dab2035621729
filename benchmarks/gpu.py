"""Measure everything in docs/gpu.md. Run nothing else on the GPU meanwhile.

    python benchmarks/gpu.py DATA [PART ...]

DATA holds hotels.parquet, with the columns user, item, rating, text and split.
"""

import argparse
import os
import tempfile
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import jax
import numpy as np
from commands import OURS, run
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from simulated import PAPER_REVIEWS, tokenised, write
from steps import median_ms

import par_ppl as pp
from par_ppl.fitting import pose
from par_ppl.inference import loop
from par_ppl.inference import map as map_inference
from par_ppl.settings import Settings
from par_ppl.start import start

COUNTS = {"properties": 10, "aspects": 20}
OPTIONS = {"par": COUNTS, "spar": COUNTS, "hft": {"topics": 30}, "lda": {"topics": 30}}
CASES = [("spar", "map"), ("par", "map"), ("hft", "map"), ("lda", "map"), ("par", "svi")]


def hotels(folder):
    """The corpus to fit, and the reviews to test on."""
    reviews = pp.read_reviews(folder / "hotels.parquet")
    return pp.Corpus.from_frame(reviews.query("split == 'train'")), reviews.query("split == 'test'")


def fit_on(device, corpus, name="par", method="map", seed=0):
    return pp.fit(getattr(pp.models, name), corpus, method, seed=seed, device=device, progress=False, **OPTIONS[name])


def step(folder):
    yield {"corpus": "the paper's size"} | _step_times(tokenised(PAPER_REVIEWS))
    corpus = hotels(folder)[0]
    for name in "par", "spar":
        yield {"corpus": "hotels", "model": name} | _step_times(corpus, name)


def _step_times(corpus, name="par"):
    problem = pose(getattr(pp.models, name), corpus, COUNTS, Settings(device="gpu"))
    program, data = problem.program, jax.device_put(problem.padded)
    state, scales = map_inference.init(program, None, start(program, data, 0))

    def ten_steps():
        nonlocal state
        state, _ = map_inference.take_steps(program, None, state, scales.free, data, 10)
        return state

    steps = median_ms(ten_steps) / 10
    words = program.words(program.normalise(state.free | scales.free, data), data)["w"]
    kernel = jax.jit(lambda words, bag: words.expected_counts(bag))
    return {
        "step, ms": steps,
        "kernel alone, ms": median_ms(kernel, words, data.words),
        "update of the scales, ms": median_ms(map_inference.step_scales, program, state, scales, data),
    }


def _fit_times(*arguments):
    """The first call traces and compiles. The second is split into its loop of steps and the rest."""
    seconds = []

    def timed(function, *arguments, **options):
        began = time.perf_counter()
        result = function(*arguments, **options)
        seconds.append(time.perf_counter() - began)
        return result

    timed(fit_on, "gpu", *arguments)
    with mock.patch.object(loop, "run", partial(timed, loop.run)):
        fit = timed(fit_on, "gpu", *arguments)
    first, *loops, second = seconds
    return {fit.status: fit.steps[-1], "first call, s": first, "second call, s": second, "stepping, s": sum(loops)}


def fits(folder):
    corpus = hotels(folder)[0]
    for name, method in CASES:
        yield {"model": name, "method": method} | _fit_times(corpus, name, method)


def large(_, sizes=(1_000_000, 5_000_000)):
    for reviews in sizes:
        corpus = tokenised(reviews)
        row = {"reviews": reviews, "words": len(corpus.tokens.words)} | _fit_times(corpus)
        yield row | {"peak GPU GB": jax.devices()[0].memory_stats()["peak_bytes_in_use"] / 1e9}


def commands(folder):
    """`par-ppl fit`, from text to saved fit, on the GPU and on the same machine's CPU."""
    for name in "spar", "par":
        for device in "gpu", "cpu":
            yield {"corpus": "hotels", "model": name} | _command_times(folder / "hotels.parquet", name, device, runs=2)


def large_command(_):
    with tempfile.TemporaryDirectory() as scratch:
        write(file := Path(scratch, "reviews.parquet"), 5_000_000)
        yield {"corpus": "5 million", "model": "par"} | _command_times(file, "par", "gpu", runs=1)


def _command_times(file, name, device, runs):
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--model", name, "--properties", 10, "--aspects", 20, "--device", device]
        found = [run([*OURS, "fit", file, "--out", f"{scratch}/a.fit", *options], scratch) for _ in range(runs)]
    return {"device": device, "first and cached, s": [seconds for seconds, _ in found], "peak GB": found[0][1]}


def agreement(folder, cases=CASES):
    """A fit on the GPU against one on the CPU, a second on the GPU, and for scale one from another seed."""
    corpus, test = hotels(folder)
    for name, method in cases:
        first = _outcome("gpu", test, corpus, name, method)
        for device, seed in ("cpu", 0), ("gpu", 0), ("gpu", 1):
            other = _outcome(device, test, corpus, name, method, seed)
            row = {"model": name, "method": method, "against": f"{device}, seed {seed}"}
            row["steps"] = f"{first['steps']} and {other['steps']}"
            row |= {f"{key}, relative": abs(other[key] / first[key] - 1) for key in ("loss", "perplexity")}
            if "rmse" in first:
                row |= {"rmse": abs(other["rmse"] - first["rmse"])}
                row |= {"predictions, largest": np.abs(other["predictions"] - first["predictions"]).max()}
            distances = cdist(first["topics"], other["topics"], "cityblock") / 2
            yield row | {"topics, largest total variation": distances[linear_sum_assignment(distances)].max()}


def _outcome(device, test, *arguments):
    fit = fit_on(device, *arguments)
    with jax.default_device(device):
        found = fit.evaluate(test)["value"].to_dict()
        found |= {"predictions": fit.predict(test)["prediction"].to_numpy()} if "rmse" in found else {}
    topics = np.vstack([fit.tables[site].value for site in fit.topic_sites])
    return found | {"steps": fit.steps[-1], "loss": fit.losses[-1], "topics": topics}


def show(rows):
    for row in rows:
        cells = (f"{key}: {x:.3g}" if isinstance(x, float) else f"{key}: {x}" for key, x in row.items())
        print(" | ".join(cells), flush=True)


PARTS = {part.__name__: part for part in (step, fits, large, commands, large_command, agreement)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"default: all of {', '.join(PARTS)}")
    arguments = parser.parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the commands share the GPU with this process
    if jax.default_backend() != "gpu":
        parser.error("JAX sees no GPU.")
    show([{"device": jax.devices()[0].device_kind} | {name: version(name) for name in ("jax", "numpyro", "numba")}])
    for name in arguments.parts or PARTS:
        print(f"\n## {name}\n")
        show(PARTS[name](arguments.data))
