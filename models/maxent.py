"""Bayesian maximum entropy (Berger, Della Pietra and Della Pietra, 1996): logistic regression on sparse features."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

from par_ppl import Data, dims


def maxent(data: Data, *, label: str = "label", offsets: Sequence[str] = ()) -> None:
    """Predict the column `label` from a corpus's words, which may be any features.

    Each family of features learns how far to shrink its weights λ. Two classes need just one
    column of weights, which speak for the second. `offsets` names a column of logits for each class,
    such as another classifier's, which this one then corrects. Their balance of classes is trusted,
    since the few labels that correct them are seldom a fair sample.
    """
    labels, classes = data.labels(label)
    columns = 1 if classes == 2 else classes

    with numpyro.plate("family", data.n_families):
        scale = numpyro.sample("weight_scale", dist.HalfNormal(1.0))  # σ
    balance = dist.Normal(jnp.zeros(columns), 0.1 if offsets else 3.0).to_event(1)
    bias = numpyro.sample("bias", balance, infer=dims(label))

    with numpyro.plate("word", data.n_words):
        prior = dist.Normal(jnp.zeros(columns), scale[data.family, None]).to_event(1)
        weights = numpyro.sample("weights", prior, infer=dims(label))  # λ

    with numpyro.plate("review", data.n_reviews):
        logits = jnp.pad(bias + data.linear(weights), ((0, 0), (classes - columns, 0)))
        if offsets:
            logits += jnp.stack([data.number(column, raw=True) for column in offsets], -1)
        numpyro.sample("label", dist.Categorical(logits=logits), obs=labels)
