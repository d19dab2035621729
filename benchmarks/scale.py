"""Ten times the paper's largest corpus in memory, and five million reviews streamed."""

import json
import resource
import subprocess
import sys
import tempfile
import time

import simulated
from accuracy import splits
from commands import OURS, run

import par_ppl as pp

COUNTS = {"properties": 10, "aspects": 20}


def each_step(file):
    """In this process, which holds the reviews throughout. Writes each step's seconds, and the peak memory so far."""

    def step(name, function, *arguments, **options):
        began = time.perf_counter()
        result = function(*arguments, **options)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(json.dumps([name, time.perf_counter() - began, peak]), flush=True)
        return result

    reviews = step("`read_reviews`", pp.read_reviews, file)
    corpus = step("`Corpus.from_frame`", pp.Corpus.from_frame, reviews)
    for name in "par", "spar":
        fit = None
        fit = step(f"`fit`, {name.upper()}", pp.fit, getattr(pp.models, name), corpus, progress=False, **COUNTS)
    step("`save`", fit.save, f"{file}.fit")
    del fit, corpus
    fit = step("`load`", pp.load, f"{file}.fit")
    step("`scores`", fit.scores)
    step("`scorecard`", fit.scorecard, reviews["item"][0])
    step("`predict`", fit.predict, reviews)
    del reviews
    step("`report`", fit.report, f"{file}.html", progress=False)


def tenfold(_):
    """Each size once, with compiled code not cached."""
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        for reviews in simulated.PAPER_REVIEWS, 900_000:
            simulated.write(file := f"{scratch}/reviews.parquet", reviews)
            done = subprocess.run([sys.executable, __file__, file], stdout=subprocess.PIPE, check=True)
            found.append(map(json.loads, done.stdout.splitlines()))
    for (name, small, _), (_, large, peak) in zip(*found, strict=True):
        times = {"88,865 reviews, s": small, "900,000, s": large, "times as long": large / small, "peak GB": peak}
        yield {"step": name} | {key: round(x, 2 if x < 10 else 1) for key, x in times.items()}


def streamed(_):
    """The whole command."""
    with tempfile.TemporaryDirectory() as scratch:
        simulated.write(file := f"{scratch}/reviews.parquet", 5_000_000)
        options = ["--properties", 10, "--aspects", 20, "--batch-size", 65536]
        seconds, peak = run([*OURS, "fit", file, "--out", f"{file}.fit", *options], scratch)
        fit = pp.load(f"{file}.fit")
        yield {"words": fit.encoding.n_tokens, fit.status: fit.steps[-1], "s": seconds, "peak GB": peak}


def minibatches(folder):
    """On the hotels in eight batches, against MAP on them all."""
    train, test = splits(folder, "hotels")
    with tempfile.TemporaryDirectory() as scratch:
        train.to_parquet(file := f"{scratch}/train.parquet")
        corpora = {"whole": pp.Corpus.from_frame(train), "streamed": pp.Corpus.stream(file, batch_size=8192)}
    for model in "par", "spar", "hft", "lda":
        row = {"model": model}
        for name, corpus in corpora.items():
            found = pp.fit(getattr(pp.models, model), corpus, progress=False).evaluate(test)["value"]
            row |= {
                f"perplexity, {name}": round(found["perplexity"]),
                f"RMSE, {name}": round(found.get("rmse", 0), 4) or "",
            }
        yield row


if __name__ == "__main__":
    each_step(sys.argv[1])
