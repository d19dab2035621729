import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pytest
from support import command, tiny_reviews

import par_ppl as pp
from par_ppl.fitting import pose
from par_ppl.settings import Settings
from par_ppl.start import start


def with_lengths(data):
    pp.models.lda(data, topics=3)
    with numpyro.plate("review", data.n_reviews):
        numpyro.sample("effort", dist.Normal(jax.numpy.diff(data.words.ends, prepend=0)))


@pytest.mark.parametrize(
    ("model", "kernel"),
    [(pp.models.spar, "numba"), (pp.models.spar, "xla"), (pp.models.hft, "xla"), (with_lengths, "numba")],
)
def test_two_devices_give_the_same_loss_and_gradients(model, kernel):
    reviews = tiny_reviews(n=50)
    corpus = pp.Corpus.from_frame(reviews.assign(text=reviews["text"].str.replace("w3", "w3.")))
    problem = pose(model, corpus, {}, Settings(device="all", kernel=kernel))
    assert problem.fastest.user.sharding.num_devices == 2
    free, function = start(problem.program, problem.padded, 0), jax.jit(jax.value_and_grad(problem.program.loss))
    found, expected = function(free, problem.fastest), function(free, replace(problem, devices=[]).padded)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-4), found, expected)


def test_two_processes_give_the_fit_of_one(restaurants, fitted, tmp_path):
    restaurants.reviews.to_parquet(tmp_path / "reviews.parquet")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def process(number):
        options = f"--model par --properties 5 --aspects 6 --coordinator {address} --processes 2 --process {number}"
        return command("fit", "reviews.parquet", "--out", f"{number}.fit", *options.split(), cwd=tmp_path)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(process, range(2)))
    assert not (tmp_path / "1.fit").exists()
    found = pp.load(tmp_path / "0.fit")
    assert found.losses[-1] == pytest.approx(fitted.losses[-1], rel=1e-5)
    assert found.losses != fitted.losses  # its sums were taken in two parts
    pd.testing.assert_frame_equal(found.scores(), fitted.scores(), atol=0.02)
