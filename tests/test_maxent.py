import arviz as az
import jax
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from support import prepare

import par_ppl as pp

SCALES = {"strong": 1.5, "weak": 0.25}


def planted(n=1000, seed=0):
    """Each weak feature comes in three copies, whose shared evidence a diagonal curvature would count thrice."""
    rng = np.random.default_rng(seed)
    names = [f"strong: {j}" for j in range(30)] + [f"weak: {j} {copy}" for j in range(70) for copy in "abc"]
    x = np.hstack([rng.random((n, 30)) < 0.1, np.repeat(rng.random((n, 70)) < 0.1, 3, 1)])
    weights = np.concatenate([rng.normal(0, SCALES["strong"], 30), rng.normal(0, SCALES["weak"], 210)])
    labels = np.where(rng.random(n) < expit(x @ weights - 0.5), "yes", "no")
    return pp.Corpus.from_tokens(pd.DataFrame({"label": labels}), [np.array(names)[row].tolist() for row in x])


CORPUS = planted()
X = np.hstack([CORPUS.counts.toarray(), np.ones((len(CORPUS), 1))]).astype(float)
Y = (CORPUS.reviews["label"] == "yes").to_numpy()


def dense_laplace(scales):
    """The mode, and the Hessian there, with the bias last."""
    sd = np.append([scales[name.split(":")[0]] for name in CORPUS.vocabulary], 3)
    mode = np.zeros(len(sd))
    for _ in range(12):
        p = expit(X @ mode)
        hessian = X.T * (p * (1 - p)) @ X + np.diag(sd**-2.0)
        mode += np.linalg.solve(hessian, X.T @ (Y - p) - mode / sd**2)
    evidence = -np.logaddexp(0, np.where(Y, -1, 1) * (X @ mode)).sum() - ((mode / sd) ** 2).sum() / 2
    return mode, hessian, evidence - np.log(sd).sum() - np.linalg.slogdet(hessian)[1] / 2


@pytest.fixture(scope="module")
def mode():
    return pp.fit(pp.models.maxent, CORPUS, tolerance=2e-6, progress=False)


def scales_of(fit):
    return fit.table("weight_scale").set_index("family")["value"]


def test_the_density_of_many_classes_is_the_dense_one():
    frame = pd.DataFrame({"kind": list("abcab"), "first": 0.0, "second": [3.0, -1, 0, 2, 5], "third": 1.0})
    corpus = pp.Corpus.from_tokens(frame, [["p", "q", "q"], [], ["r"], ["p", "r"], ["q"]])
    offsets = ["first", "second", "third"]
    program, _, data, free = prepare(pp.models.maxent, corpus, label="kind", offsets=offsets)
    logits = corpus.counts.toarray() @ free["weights"][:3] + free["bias"] + frame[offsets].to_numpy()
    expected = log_softmax(logits, 1)[range(5), [0, 1, 2, 0, 1]]
    np.testing.assert_allclose(jax.jit(program.log_terms)(free, data)["label"][:5], expected, rtol=1e-5)


def test_the_mode_and_its_curvature_are_those_of_newtons_method(mode):
    expected, hessian, _ = dense_laplace(scales_of(mode))
    weights = mode.table("weights")
    assert mode.converged
    assert set(weights["label"]) == {"yes"}
    np.testing.assert_allclose(weights["value"], expected[:-1], atol=0.03)
    errors = np.log(mode.tables["weights"].spread[:, 0] * np.diag(hessian)[:-1] ** 0.5)  # they are from random probes
    assert abs(errors.mean()) < 0.02
    assert errors.std() < 0.08


def test_the_scales_maximise_the_dense_evidence(mode):
    def loss(logs):
        return np.exp(2 * logs).sum() / 2 - logs.sum() - dense_laplace(dict(zip(SCALES, np.exp(logs), strict=True)))[2]

    best = np.exp(minimize(loss, np.log(list(SCALES.values())), method="Nelder-Mead", options={"xatol": 0.01}).x)
    np.testing.assert_allclose(scales_of(mode)[list(SCALES)], best, rtol=0.15)
    np.testing.assert_allclose(best, list(SCALES.values()), rtol=0.3)


@pytest.mark.parametrize(("method", "options"), [("svi", {}), ("nuts", {"chains": 1, "warmup": 100, "draws": 150})])
def test_the_other_methods_agree_with_the_mode(mode, method, options):
    fit = pp.fit(pp.models.maxent, CORPUS, method, progress=False, **options)
    logits = [X[:, :-1] @ each.tables["weights"].value[:, 0] + each.tables["bias"].value for each in (mode, fit)]
    assert np.corrcoef(*logits)[0, 1] > 0.98
    assert scales_of(fit)["strong"] == pytest.approx(scales_of(mode)["strong"], rel=0.3)


def test_arviz_gets_the_labels_and_their_likelihood(mode):
    tree = mode.to_arviz(draws=50)
    drawn = tree.posterior.isel(chain=0, draw=0)
    logits = X[:, :-1] @ drawn["weights"].to_numpy()[:, 0] + drawn["bias"].to_numpy()
    np.testing.assert_array_equal(tree.observed_data["label"], Y)
    np.testing.assert_allclose(
        tree.log_likelihood["label"][0, 0], np.log(expit(np.where(Y, logits, -logits))), atol=1e-4
    )
    assert np.corrcoef(tree.posterior_predictive["label"].mean(("chain", "draw")), Y)[0, 1] > 0.5
    assert "weight_scale[weak]" in az.summary(tree, var_names="weight_scale", kind="stats").index


def test_cross_validation_scores_the_labels(mode):
    found = pp.compare([mode], folds=2, progress=False)["label_lpd"].item()
    logits = X @ dense_laplace(scales_of(mode))[0]
    fitted = np.log(expit(np.where(Y, logits, -logits))).mean()
    assert np.log(0.5) + 0.05 < found < fitted - 0.03
