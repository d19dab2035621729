"""Whole commands, each in a process of its own, from start to exit. Needs Linux and GNU time."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import par_ppl as pp

OURS = ["-m", "par_ppl"]


def run(arguments, cache):
    """Seconds and peak gigabytes. `cache` holds both JAX's and numba's compiled code."""
    caches = {"JAX_COMPILATION_CACHE_DIR": f"{cache}/jax", "NUMBA_CACHE_DIR": f"{cache}/numba"}
    done = subprocess.run(
        ["/usr/bin/time", "--format=\n%e %M", sys.executable, *map(str, arguments)],
        env=os.environ | caches,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
    )
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return round(seconds, 1), round(kilobytes * 1024 / 1e9, 2)


def against_the_peer(folder):
    models = {
        "par 10+20": ["--model", "par", "--properties", 10, "--aspects", 20],
        "hft 30": ["--model", "hft", "--topics", 30],
    }
    for corpus in "hotels", "beer":
        file = folder / f"{corpus}.parquet"
        with tempfile.TemporaryDirectory() as scratch:
            peer, _ = run([Path(__file__).with_name("peer.py"), file], scratch)
            for name, options in models.items():
                arguments = [*OURS, "fit", file, "--out", f"{scratch}/a.fit", *options]
                (first, peak), *later = (run(arguments, f"{scratch}/{name}") for _ in range(4))
                again, later_peak = sorted(later)[1]
                yield {
                    "corpus": corpus,
                    "model": name,
                    "peer, s": peer,
                    "first run, s": first,
                    "cached, s": again,
                    "times as fast": round(peer / again, 2),
                    "peak GB": max(peak, later_peak),
                }


def features(folder):
    """Each feature on 2,000 reviews and on the hotels, with compiled code cached."""
    with tempfile.TemporaryDirectory() as scratch:
        hotels = pd.read_parquet(folder / "hotels.parquet")
        files = {"2,000 reviews": f"{scratch}/small.csv", "hotels": f"{scratch}/large.csv"}
        for file, rows in zip(files.values(), (2000, len(hotels)), strict=True):
            hotels.head(rows).to_csv(file, index=False)
        for command in (
            "--help",
            "describe {0}",
            "fit {0} --out {0}.fit",
            "show {0}.fit scores --csv",
            "predict {0}.fit {0} --csv",
        ):
            row = {"feature": f"`par-ppl {command.split()[0]}`"}
            for name, file in files.items():
                row[f"{name}, s"] = [run([*OURS, *command.format(file).split()], scratch)[0] for _ in range(2)][1]
            yield row
        calls = {
            "read_reviews": lambda _, file: pp.read_reviews(file),
            "Corpus.from_frame": lambda made, _: pp.Corpus.from_frame(made["read_reviews"]),
            "fit": lambda made, _: pp.fit(pp.models.spar, made["Corpus.from_frame"], progress=False),
            "Fit.predict": lambda made, _: made["fit"].predict(made["read_reviews"]),
        }
        made = {name: {} for name in files}
        for feature, call in calls.items():
            row = {"feature": f"`{feature}`, second call"}
            for name, file in files.items():
                for _ in range(2):
                    began = time.perf_counter()
                    made[name][feature] = call(made[name], file)
                row[f"{name}, s"] = round(time.perf_counter() - began, 2)
            yield row


def predictions(folder):
    """A million pairs of the hotels' users and items, at random, a tenth of the users new."""
    corpus, rng = pp.Corpus.from_frame(pp.read_reviews(folder / "hotels.parquet")), np.random.default_rng(0)
    ids = {"user": corpus.users, "item": corpus.items}
    pairs = pd.DataFrame({side: known[rng.integers(len(known), size=10**6)] for side, known in ids.items()})
    pairs.loc[::10, "user"] = "new"
    with tempfile.TemporaryDirectory() as scratch:
        pairs.to_csv(f"{scratch}/pairs.csv", index=False)
        for model in "spar", "par", "hft":
            fit, seconds = pp.fit(getattr(pp.models, model), corpus, progress=False), []
            for _ in range(2):
                began = time.perf_counter()
                fit.predict(pairs)
                seconds.append(round(time.perf_counter() - began, 2))
            fit.save(f"{scratch}/a.fit")
            command = [
                run([*OURS, "predict", f"{scratch}/a.fit", f"{scratch}/pairs.csv", "--csv"], scratch) for _ in "ab"
            ]
            yield {"model": model, "first call, s": seconds[0], "second, s": seconds[1], "command, s": command[1][0]}


def demo(_):
    with tempfile.TemporaryDirectory() as scratch:
        yield {"first run, s": run([*OURS, "demo"], scratch)[0], "cached, s": run([*OURS, "demo"], scratch)[0]}
