"""Held-out ratings on real corpora, and planted factors on simulated ones."""

import numpy as np

import par_ppl as pp


def splits(folder, name):
    reviews = pp.read_reviews(folder / f"{name}.parquet")
    return [reviews[reviews["split"] == split] for split in ("train", "test")]


def rmse(folder):
    """With no options, fitted on `train` and scored on `test`."""
    for name in "instruments", "yelp", "beer", "hotels", "cafes_ko", "cosmetics_ko", "movies_ko":
        train, test = splits(folder, name)
        corpus = pp.Corpus.from_frame(train)

        def error(prediction, test=test):
            return f"{np.sqrt(np.mean((test['rating'] - prediction) ** 2)):.4f}"

        row = {"corpus": name, "global mean": error(train["rating"].mean())}
        for model in "spar", "par", "hft":
            found = pp.fit(getattr(pp.models, model), corpus, progress=False).predict(test)
            row[model] = error(found["prediction"])
            row[f"{model}: in interval"] = f"{test['rating'].between(found['low'], found['high']).mean():.1%}"
        yield row


def recovery(_):
    """Ten simulations of each size. A factor counts if it is matched on its own side, by a topic of its own."""
    for reviews, users in (6000, 400), (2000, 400), (2000, 1500):
        found = []
        for seed in range(100, 110):
            truth = pp.simulate_restaurants(reviews, users=users, seed=seed)
            corpus = pp.Corpus.from_frame(truth.reviews)
            fit = pp.fit(pp.models.par, corpus, properties=5, aspects=6, seed=seed, progress=False)
            found.append(pp.match_factors(fit, truth.factors).recovered / 11)
        yield {"reviews": reviews, "users": users, "found": f"{np.mean(found):.0%}", "worst run": f"{min(found):.0%}"}
