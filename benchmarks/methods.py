"""The methods of inference against each other, and their intervals against the truth."""

import tempfile
import time

import numpy as np
from accuracy import splits
from commands import OURS, run
from scipy import stats
from steps import example

import par_ppl as pp
from par_ppl.evaluation import interval_score
from par_ppl.mixing import mixing
from par_ppl.tables import Z


def timed(function, *arguments, **options):
    began = time.perf_counter()
    return function(*arguments, **options), round(time.perf_counter() - began, 1)


def by_command(folder, name, methods):
    """PAR with no options on `train`, by the command with compiled code cached, and then in this process."""
    train, test = splits(folder, name)
    with tempfile.TemporaryDirectory() as scratch:
        train.to_parquet(file := f"{scratch}/train.parquet")
        for method in methods:
            arguments = [*OURS, "fit", file, "--model", "par", "--method", method, "--out", f"{scratch}/a.fit"]
            slow = method == "gibbs-em"  # so its first run takes one round, and it is not run in this process
            first, _ = run(arguments + ["--max-steps", 1] * slow, scratch)
            cached, peak = run(arguments, scratch)
            fit, corpus = pp.load(f"{scratch}/a.fit"), pp.Corpus.from_frame(train)
            warm = [timed(pp.fit, pp.models.par, corpus, method, progress=False)[1] for _ in range(2 * (not slow))]
            found = fit.evaluate(test)["value"]
            yield {
                "corpus": name,
                "method": method,
                "RMSE": f"{found['rmse']:.4f}",
                "perplexity": f"{found['perplexity']:,.0f}",
                "first run, s": "" if slow else first,
                "cached, s": cached,
                "second call, s": "" if slow else warm[1],
                "peak GB": peak,
            }


def parity(folder):
    for name in "instruments", "yelp":
        yield from by_command(folder, name, ["gibbs-em", "map", "svi"])


def hotels(folder):
    yield from by_command(folder, "hotels", ["map", "svi"])


def rating_intervals(folder):
    """On `test`. The constant interval runs from the 5% to the 95% quantile of `train`."""
    for name in "beer", "hotels":
        train, test = splits(folder, name)
        corpus = pp.Corpus.from_frame(train)
        constant = interval_score(test["rating"], *train["rating"].quantile([0.05, 0.95])).mean()
        for model, method in (pp.models.par, "map"), (pp.models.par, "svi"), (example("ordinal"), "map"):
            found = pp.fit(model, corpus, method, progress=False).evaluate(test.assign(text=""), by_review=True)
            score = interval_score(found["rating"], found["low"], found["high"]).mean()
            yield {
                "corpus": name,
                "fit": f"{model.__name__}, {method}",
                "inside": f"{found['rating'].between(found['low'], found['high']).mean():.1%}",
                "interval score": f"{score:.3f}",
                "constant's": f"{constant:.3f}",
                "better by": f"{1 - score / constant:.1%}",
                "PIT's distance from uniform": f"{stats.kstest(found['pit'], 'uniform').statistic:.3f}",
            }


def score_intervals(_):
    """The share of the planted scores that are inside their intervals."""
    ways = {"map": {}, "svi": {}, "nuts": {"chains": 2, "warmup": 150, "draws": 250}}
    covered = {method: [] for method in ways}
    for seed in range(200, 203):
        truth = pp.simulate_restaurants(2000, users=130, items=50, seed=seed)
        corpus = pp.Corpus.from_frame(truth.reviews)
        for method, settings in ways.items():
            fit = pp.fit(pp.models.par, corpus, method, properties=5, aspects=6, progress=False, **settings)
            scores = truth.beside(fit)
            covered[method].append(scores["planted"].between(scores["low"], scores["high"]).mean())
    for method, shares in covered.items():
        yield {"method": method, "inside": f"{np.mean(shares):.1%}", "each": ", ".join(f"{x:.0%}" for x in shares)}


def agreement(folder):
    """SVI against NUTS over every site, on the reviews of the ten most reviewed instruments."""
    train, _ = splits(folder, "instruments")
    reviews = train[train["item"].isin(train["item"].value_counts().index[:10])]
    corpus, counts = pp.Corpus.from_frame(reviews, min_reviews=10), {"properties": 2, "aspects": 3, "progress": False}
    ours = pp.fit(pp.models.par, corpus, "svi", **counts)
    theirs = pp.fit(pp.models.par, corpus, "nuts", chains=1, **counts)  # one, so that it keeps SVI's topics
    for site in "item_scores", "user_bias", "bias", "noise_scale", "user_scale", "strength_scale":
        a, b = ours.table(site), theirs.table(site)
        widths = a["high"] - a["low"], b["high"] - b["low"]
        gaps = (a["value"] - b["value"]) * 2 * Z / widths[1]
        yield {
            "site": site,
            "difference, in NUTS's sd": f"{np.sqrt(np.mean(gaps**2)):.2f}",
            "SVI's width over NUTS's": f"{(widths[0] / widths[1]).mean():.2f}",
        }
    print("\nSplit R-hat:", {name: round(site.r_hat, 2) for name, site in mixing(theirs.posterior).items()})


def checking(folder):
    """Each way of checking a MAP fit, on its first call, which compiles."""
    reviews = pp.read_reviews(folder / "hotels.parquet")
    rows = {}
    for name, part in ("2,000 reviews", reviews[:2200]), ("hotels", reviews):
        test = part[part["split"] == "test"]
        fit = pp.fit(pp.models.par, pp.Corpus.from_frame(part.drop(test.index)), progress=False)
        calls = {
            "evaluate": lambda fit=fit, test=test: fit.evaluate(test),
            "diagnose": lambda fit=fit: fit.diagnose(progress=False),
            "to_arviz": fit.to_arviz,
        }
        for feature, call in calls.items():
            found, seconds = timed(call)
            size = f" ({found.nbytes / 1e6:,.0f} MB)" if feature == "to_arviz" else ""
            rows.setdefault(feature, {"feature": f"`{feature}`"})[f"{name}, s"] = f"{seconds}{size}"
    yield from rows.values()
