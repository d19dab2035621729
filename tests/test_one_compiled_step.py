"""The corpus is an argument: one compiled step serves other corpora, minibatches and shards."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from support import biases, prepare, tiny_reviews

import par_ppl as pp
from par_ppl import data as data_module
from par_ppl.inference import map as map_inference

COUNTS = {"properties": 2, "aspects": 3}
CORPUS = pp.Corpus.from_frame(tiny_reviews())


@contextlib.contextmanager
def compilations():
    seen = []

    def note(event, *_, **__):
        if event.endswith("backend_compile_duration"):
            seen.append(event)

    jax.monitoring.register_event_duration_secs_listener(note)
    try:
        yield seen
    finally:
        jax.monitoring.unregister_event_duration_listener(note)


def rows(encoding, chosen, **options):
    return data_module.build(encoding, encoding.encode(CORPUS.reviews.iloc[chosen], CORPUS.counts[chosen]), **options)


def local(program, name):
    return program.sites[name].rows == "review"


@pytest.mark.filterwarnings("ignore::par_ppl.ConvergenceWarning")
def test_a_second_corpus_and_a_minibatch_compile_nothing():
    program, encoding, whole, free = prepare(pp.models.par, CORPUS, **COUNTS)
    other = pp.Corpus.from_frame(tiny_reviews(seed=1, n=20, users=7, items=3, words=12))
    with compilations() as first:
        pp.fit(pp.models.par, CORPUS, progress=False, max_steps=10, **COUNTS)
    state, scales = map_inference.init(program, None, free)
    batch = rows(encoding, np.arange(7), sizes={"token": whole.n_tokens}, weight=2.0)
    with compilations() as later:
        second = pp.fit(pp.models.par, other, progress=False, max_steps=10, **COUNTS)
        with jax.default_device(jax.devices()[0]):
            state, _ = map_inference.take_steps(program, None, state, scales.free, jax.device_put(batch), 1)
    assert first
    assert not later
    assert second.tables["aspect_words"].value.shape == (3, 12)
    assert state.steps == 1


def test_minibatch_losses_average_to_the_whole():
    program, encoding, whole, free = prepare(pp.models.par, CORPUS, **COUNTS)
    loss = jax.jit(program.loss)
    losses = [
        loss(
            {name: np.resize(x[half], x.shape) if local(program, name) else x for name, x in free.items()},
            rows(encoding, half, weight=2.0),
        )
        for half in (np.arange(0, 14, 2), np.arange(1, 14, 2))
    ]
    assert losses[0] != losses[1]
    np.testing.assert_allclose(np.mean(losses), loss(free, whole), rtol=1e-5)


def test_an_edit_to_what_a_model_reads_is_not_served_the_old_step():
    setting = {"scale": 1e-3}

    def model(data):
        biases(data, item_scale=setting["scale"])

    tight = pp.fit(model, CORPUS, progress=False)
    setting["scale"] = 2.0
    loose = pp.fit(model, CORPUS, progress=False)
    assert tight.table("item_bias")["value"].abs().max() < 1e-4
    assert loose.table("item_bias")["value"].abs().max() > 0.1


def test_programs_differ_by_one_number_in_an_array():
    def model(data, *, weights):
        biases(data, noise=jax.jit(lambda i: jnp.asarray(weights)[i])(data.item))

    weights = np.ones(5000)
    programs = [
        prepare(model, CORPUS, weights=w)[0] for w in (weights, weights.copy(), weights + np.eye(1, 5000, 2500)[0])
    ]
    assert programs[0] == programs[1] != programs[2]


def test_reviews_are_not_merged_if_their_lengths_matter():
    def model(data):
        pp.models.hft(data)
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("effort", dist.Normal(jnp.diff(data.words.ends, prepend=0)))

    assert prepare(model, CORPUS)[0].merge_by is None


def test_programs_differ_by_what_they_record():
    def model(data, *, which):
        x = numpyro.sample("x", dist.Normal())
        numpyro.deterministic("shown", [x + 1, x + 2][which])

    assert prepare(model, CORPUS, which=0)[0] != prepare(model, CORPUS, which=1)[0]


BRANCHING = """
from support import biases
def model(data):
    biases(data)
    if data.n_reviews == 3:
        return (lambda name: name[1:4] in {"a", "b", "c", "d"})("text")
"""


def test_programs_differ_by_a_branch_that_only_another_size_takes():
    def program(source):
        exec(source, names := {})
        return prepare(names["model"], CORPUS)[0]

    edits = [BRANCHING.replace(*edit) for edit in (("1:4", "1:3"), ('"d"', '"e"'), (" in ", " not in "))]
    assert program(BRANCHING) == program(BRANCHING)
    assert len(set(map(program, [BRANCHING, *edits]))) == 4


def test_a_models_code_reads_the_same_in_every_process():
    script = f"{BRANCHING}from par_ppl.inspection import _spelled; print(_spelled(model.__code__))"
    found = {
        subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent, env=os.environ | seed)
        for seed in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    }
    assert len(found) == 1


def test_annotations_may_name_what_only_a_type_checker_imports():
    def model(data: Unimported, *, topics: Unimported = 2):
        pp.models.lda(data, topics=topics)

    def guide(data: Unimported):
        numpyro.sample("bias", dist.Normal(numpyro.param("centre", 0.0), 0.1))

    def mean_rating(data):
        bias = numpyro.sample("bias", dist.Normal(0, 5))
        with numpyro.plate("review", data.n_reviews):
            numpyro.sample("rating", dist.Normal(bias), obs=data.rating)

    assert pp.outline(model, CORPUS, topics=3).sites.loc["topic_words", "shape"][0] == 3
    fit = pp.fit(mean_rating, CORPUS, "svi", guide=guide, progress=False)
    np.testing.assert_allclose(fit.tables["bias"].value, CORPUS.reviews["rating"].mean(), atol=0.1)
