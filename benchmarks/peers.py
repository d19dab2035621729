"""Held-out quality for the time taken, beside other libraries. All are given the same words, already counted."""

import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import optax
from accuracy import splits
from methods import timed
from scipy.sparse import save_npz

import par_ppl as pp

TOPICS = 32
CLOSE = 1.015


class Task:
    """One scorer for all: half of each test review is folded in by EM, under the library's own topics and α."""

    def __init__(self, folder, name):
        self.train, self.test = splits(folder, name)
        self.corpus = pp.Corpus.from_frame(self.train)
        counts = self.corpus.reader.read(self.test["text"]).known_to(self.corpus.vocabulary).counts()
        self.first = counts.copy()
        self.first.data = np.random.default_rng(0).binomial(counts.data.astype(int), 0.5).astype(np.float32)
        self.second = counts - self.first

    def perplexity(self, topics, alpha):
        by_word = np.ascontiguousarray((topics / topics.sum(1, keepdims=True)).T, np.float32)

        def probabilities(counts):
            return np.einsum("nk,nk->n", shares[counts.tocoo().row], by_word[counts.indices])

        shares, ratios = np.ones((len(self.test), len(topics)), np.float32), self.first.copy()
        for _ in range(40):
            ratios.data = self.first.data / probabilities(self.first)
            shares = shares * (ratios @ by_word) + np.float32(alpha)
            shares /= shares.sum(1, keepdims=True)
        return float(np.exp(-(self.second.data @ np.log(probabilities(self.second), dtype=float)) / self.second.sum()))

    def ours(self, steps=None):
        with warnings.catch_warnings(action="ignore", category=pp.ConvergenceWarning):
            fit, seconds = timed(pp.fit, pp.models.lda, self.corpus, topics=TOPICS, max_steps=steps, progress=False)
        return fit.steps[-1], seconds, self.perplexity(fit.tables["topic_words"].value, fit.tables["alpha"].value)

    def tomotopy(self):
        """Its sweeps, seconds and perplexity, on the way to 1,000. It learns α."""
        import tomotopy

        model, tokens, seconds = tomotopy.LDAModel(k=TOPICS, seed=0), self.corpus.tokens, 0
        for words in np.split(tokens.words.astype(str), tokens.text_offsets[1:-1]):
            model.add_doc(words.tolist(), ignore_empty_words=True)
        for sweeps in *range(25, 501, 25), 1000:
            with warnings.catch_warnings(action="ignore"):
                seconds += timed(model.train, sweeps - model.global_step, workers=0)[1]
            topics = np.array([model.get_topic_word_dist(k) for k in range(TOPICS)])
            yield (
                sweeps,
                seconds,
                self.perplexity(topics[:, np.argsort(list(map(int, model.used_vocabs)))], model.alpha),
            )

    def gensim(self, passes=10):
        with tempfile.TemporaryDirectory() as scratch:
            save_npz(counts := f"{scratch}/counts.npz", self.corpus.counts)
            script, out = Path(__file__).with_name("peer_gensim.py"), f"{scratch}/out.npz"
            uv = [os.environ.get("UV", "uv"), "run", "--quiet", "--python", "3.13"]
            subprocess.run([*uv, script, counts, str(TOPICS), str(passes), out], check=True)
            with np.load(out) as found:
                return passes, float(found["seconds"]), self.perplexity(found["topics"], found["alpha"])

    def scikit_learn(self, passes=20):
        from sklearn.decomposition import LatentDirichletAllocation

        model = LatentDirichletAllocation(TOPICS, doc_topic_prior=0.2, max_iter=passes, n_jobs=-1, random_state=0)
        return passes, timed(model.fit, self.corpus.counts)[1], self.perplexity(model.components_, 0.2)


def lda(folder):
    """Our times are of a second `pp.fit`, intervals and all."""
    for name in "hotels", "beer", "yelp":
        task = Task(folder, name)
        theirs = list(task.tomotopy())
        task.ours(5)
        whole, goal = task.ours(), CLOSE * theirs[-1][2]
        ours = (task.ours(steps) for steps in range(40, whole[0], 20))
        rows = {
            "tomotopy": theirs[-1],
            "tomotopy, until within 1.5%": next(row for row in theirs if row[2] <= goal),
            "ours": whole,
            "ours, until within 1.5%": next((row for row in ours if row[2] <= goal), whole)
            if whole[2] <= goal
            else None,
        }
        rows |= {"gensim": task.gensim(), "scikit-learn": task.scikit_learn()} if name == "yelp" else {}
        for how, row in rows.items():
            cells = ("never", "", "") if row is None else (row[0], round(row[1], 1), round(row[2]))
            yield {"corpus": name, "how": how} | dict(zip(("steps", "s", "perplexity"), cells, strict=True))


def hft(folder):
    """Cornac's, with the whole vocabulary, and 5 of its usual 50 rounds."""
    from cornac.data import Dataset, TextModality
    from cornac.models import HFT

    train, test = splits(folder, "instruments")
    corpus, texts = pp.Corpus.from_frame(train), {}
    words = np.split(corpus.vocabulary.to_numpy()[corpus.tokens.words], corpus.tokens.text_offsets[1:-1])
    for item, own in zip(corpus.reviews["item"], words, strict=True):
        texts[item] = " ".join([texts.get(item, ""), *own])
    data = Dataset.from_uir(list(train[["user", "item", "rating"]].itertuples(index=False)), seed=0)
    data.add_modalities(item_text=TextModality(corpus=list(texts.values()), ids=list(texts)).build(data.iid_map))
    model, seconds = timed(HFT(k=10, vocab_size=data.item_text.vocab.size, max_iter=5, seed=0, verbose=False).fit, data)
    known = test[test["user"].isin(data.uid_map) & test["item"].isin(data.iid_map)]
    theirs = [model.rate(data.uid_map[u], data.iid_map[i]) for u, i in zip(known["user"], known["item"], strict=True)]
    fit, ours = [timed(pp.fit, pp.models.hft, corpus, topics=10, progress=False) for _ in range(2)][1]
    for how, took, found in ("Cornac", seconds, theirs), ("ours", ours, fit.predict(known)["prediction"]):
        yield {"how": how, "s": took, "RMSE": f"{np.sqrt(np.mean((known['rating'] - np.ravel(found)) ** 2)):.4f}"}


def enumeration(folder):
    """A step of LDA with z in a plate over tokens, summed out by numpyro, on 300 of the hotels' reviews."""
    corpus = pp.Corpus.from_frame(splits(folder, "hotels")[0][:300])
    review, words = np.repeat(np.arange(len(corpus)), corpus.tokens.lengths), corpus.tokens.words

    def model(review, words):
        topics = numpyro.param("topics", np.zeros((TOPICS, len(corpus.vocabulary)), np.float32))
        shares = numpyro.param("shares", np.zeros((len(corpus), TOPICS), np.float32))
        with numpyro.plate("token", len(words)):
            z = numpyro.sample("z", dist.Categorical(logits=shares[review]), infer={"enumerate": "parallel"})
            numpyro.sample("w", dist.Categorical(jax.nn.softmax(topics)[z]), obs=words)

    with numpyro.validation_enabled(False):
        svi = numpyro.infer.SVI(
            model, lambda *_: None, optax.adam(0.1), numpyro.infer.TraceEnum_ELBO(max_plate_nesting=1)
        )
        state, step = svi.init(jax.random.key(0), review[:50], words[:50]), jax.jit(svi.update)
        seconds = []
        for _ in range(3):
            began = time.perf_counter()
            state = jax.block_until_ready(step(state, review, words))[0]
            seconds.append(time.perf_counter() - began)
    yield {"words": len(words), "distinct": len(corpus.vocabulary), "ms a step": round(1000 * min(seconds), 1)}
