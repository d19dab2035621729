"""An edited model's step against PAR's, on a GPU if there is one."""

import runpy
import statistics
import time
from pathlib import Path

import jax

import par_ppl as pp
from par_ppl import data as data_module
from par_ppl.devices import choose_device
from par_ppl.encoding import Encoding
from par_ppl.inference import map as map_inference
from par_ppl.inspection import inspect
from par_ppl.start import start

EXAMPLES = Path(__file__).parent.parent / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))[name]


def median_ms(function, *arguments, runs=5):
    seconds = []
    for _ in range(runs + 1):
        began = time.perf_counter()
        jax.block_until_ready(function(*arguments))
        seconds.append(time.perf_counter() - began)
    return 1000 * statistics.median(seconds[1:])


def edits(folder):
    """On the hotels with 10 properties and 20 aspects; a tenth of a round of ten steps and a scale update."""
    corpus = pp.Corpus.from_frame(pp.read_reviews(folder / "hotels.parquet"))
    baseline = None
    for name in "par", "background", "polarity", "ordinal", "trend":
        model = pp.models.par if name == "par" else example(name)
        program, encoding = inspect(model, {"properties": 10, "aspects": 20}, Encoding.of(corpus), corpus.reviews)
        rows = encoding.encode(corpus.reviews, corpus.counts)
        data = jax.device_put(data_module.build(encoding, rows, lowering=choose_device()[1]))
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
