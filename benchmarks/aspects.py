"""SPAR: its topics, its scores against guests' sub-ratings, its tags, and its time beside PAR's."""

import tempfile
import time
from pathlib import Path

import commands
import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer
from sklearn.metrics import f1_score

import par_ppl as pp
from par_ppl.tables import Z

SEEDS = range(3)
HOTEL_ASPECTS = ["value", "room", "location", "cleanliness", "service"]
TAGS = ["Food", "Staff", "Ambience"]


def read(data, name):
    return pp.read_reviews(data / "reviews" / f"{name}.parquet")


def fit(reviews, model=pp.models.spar, **options):
    return pp.fit(model, pp.Corpus.from_frame(reviews), progress=False, **options)


def shown(figures):
    return f"{np.mean(figures):.3f} ({np.min(figures):.3f} to {np.max(figures):.3f})"


def topics(data):
    for name in "yelp", "beer":
        reviews = read(data, name)
        counter = CountVectorizer(binary=True, token_pattern=r"\w+")
        present = counter.fit_transform(reviews["text"]).tocsc()
        kinds = reviews["style"].str.get_dummies("\n") if name == "beer" else reviews["categories"].str.get_dummies("-")
        about = present, pd.Index(counter.get_feature_names_out()), kinds.loc[:, kinds.sum() >= 100].to_numpy(float)
        for model in "spar", "par":
            fits = (fit(reviews, getattr(pp.models, model), properties=10, aspects=20, seed=seed) for seed in SEEDS)
            found = pd.DataFrame([topic_quality(each.topics().query("kind != 'background'"), *about) for each in fits])
            yield {"corpus": name, "model": model} | {measure: shown(x) for measure, x in found.items()}


def topic_quality(table, present, words, kinds):
    """Separation: how often a property's words tell an item's category better than an aspect's. Coherence: NPMI."""
    ties, coherences, overall = {}, {}, kinds.sum(0) / kinds.sum()
    for (kind, _), top in table.groupby(["kind", "topic"])["word"]:
        columns = present[:, words.get_indexer(top)].multiply(top.isin(words).to_numpy()).tocsc()
        told = columns.T @ kinds + 50 * overall
        told /= told.sum(1, keepdims=True)
        ties.setdefault(kind, []).append(np.mean((told * np.log(told / overall)).sum(1)))
        joint = (columns[:, :10].T @ columns[:, :10]).toarray() / present.shape[0]
        content = ~top[:10].isin(ENGLISH_STOP_WORDS).to_numpy()
        a, b = np.triu_indices(10, 1)
        with np.errstate(all="ignore"):
            npmi = np.where(joint[a, b] > 0, np.log(joint[a, a] * joint[b, b]) / np.log(joint[a, b]) - 1, -1)
        coherences.setdefault(kind, []).append(np.mean(npmi * content[a] * content[b]))
    return {
        "separation": mannwhitneyu(ties["property"], ties["aspect"]).statistic / 200,
        **{f"coherence, {kind}": np.mean(coherences[kind]) for kind in ("property", "aspect")},
        "distinct": table.query("rank <= 10")["word"].nunique() / 300,
    }


def beyond_the_rating(scores, truth, overall):
    """Each aspect's correlation, once the overall rating is regressed out of both sides."""
    ours = scores.pivot(index="item", columns="aspect", values="score").loc[truth.index, HOTEL_ASPECTS]
    line = np.column_stack([np.ones(len(truth)), overall[truth.index]])
    ours, truth = (x - line @ np.linalg.lstsq(line, x)[0] for x in (ours, truth))
    return ours.corrwith(truth)


def scores(data):
    """Every other hotel with sub-ratings was used in choosing the defaults."""
    hotels, seeded = read(data, "hotels"), {"aspect_words": data / "aspects" / "hotels.toml"}
    means = hotels.groupby("item", sort=False)[["rating", *HOTEL_ASPECTS]].mean().astype(float)
    truth, overall = means[HOTEL_ASPECTS].dropna(), means["rating"]
    halves, found = {"tuned on": truth[::2], "not tuned on": truth[1::2]}, {}
    for seed in SEEDS:
        table = fit(hotels.drop(columns=HOTEL_ASPECTS), seed=seed, **seeded).scores()
        for name, part in (halves | {"all": truth}).items():
            found.setdefault(("text alone", name), []).append(beyond_the_rating(table, part, overall))
        for name, part in halves.items():
            withheld = hotels.copy()
            withheld.loc[hotels["item"].isin(part.index), HOTEL_ASPECTS] = np.nan
            table = fit(withheld, seed=seed, sub_ratings=True, **seeded).scores()
            found.setdefault(("the others' sub-ratings", name), []).append(beyond_the_rating(table, part, overall))
    for (source, name), runs in found.items():
        runs = pd.DataFrame(runs)
        yield {"from": source, "hotels": name, "mean": shown(runs.mean(axis=1))} | runs.mean().round(2).to_dict()


def halves(data):
    """Two fits, each of a random half of the hotels' reviews."""
    hotels = read(data, "hotels")
    first = np.random.default_rng(0).random(len(hotels)) < 0.5
    for sub_ratings in False, True:
        how = {"aspect_words": data / "aspects" / "hotels.toml", "sub_ratings": sub_ratings}
        a, b = (
            fit(hotels[half], **how).scores().set_index(["aspect", "item"]).loc[HOTEL_ASPECTS]
            for half in (first, ~first)
        )
        z = (a["score"] - b["score"]) / np.hypot(a["high"] - a["score"], b["high"] - b["score"]) * Z
        inside = (z.abs() < Z).groupby("aspect").mean()
        yield {"sub-ratings": sub_ratings, "inside 90%": shown(inside), "sd of z": f"{z.std():.2f}"}


def tags(data):
    """Every other sentence was used in choosing the defaults."""
    sentences = pd.read_csv(data / "aspects" / "restaurant_sentences.tsv", sep="\t").query("aspect in @TAGS")
    truth, found = sentences["aspect"].to_numpy(), []
    for seed in SEEDS:
        fitted = fit(read(data, "yelp"), aspect_words=data / "aspects" / "restaurants.toml", seed=seed)
        found.append(fitted.tag(sentences["text"], TAGS, split=False)["aspect"].to_numpy())
    for name, part in ("tuned on", np.s_[::2]), ("not tuned on", np.s_[1::2]), ("all", np.s_[:]):
        yield {"sentences": name, "macro F1": shown([f1_score(truth[part], x[part], average="macro") for x in found])}


def signs(data):
    """The sentences are model-written. Their `dev` half was used in choosing the defaults."""
    for name, sentences in pd.read_csv(Path(__file__).with_name("korean_opinions.tsv"), sep="\t").groupby("corpus"):
        sentiment = fit(read(data, name)).tag(sentences["text"], split=False)["sentiment"].to_numpy()
        for split, part in sentences.assign(right=np.sign(sentiment) == sentences["sign"]).groupby("split"):
            groups = {"all": part, "plain": part.query("negated == 0"), "negated": part.query("negated == 1")}
            yield {"corpus": name, "split": split} | {key: f"{x['right'].mean():.1%}" for key, x in groups.items()}


def speed(data):
    """Whole commands, on a second run, which finds its compiled code in the cache; and a second `pp.fit`."""
    for name in "yelp", "beer", "hotels", "movies_ko":
        row, file = {"corpus": name}, (data / "reviews" / f"{name}.parquet").resolve()
        corpus = pp.Corpus.from_frame(read(data, name))
        with tempfile.TemporaryDirectory() as scratch:
            for model in "par", "spar":
                for _ in range(2):
                    saved = Path(scratch, "saved.fit")
                    seconds, peak = commands.run(
                        [*commands.OURS, "fit", file, "--model", model, "--out", saved], scratch
                    )
                    began = time.perf_counter()
                    pp.fit(getattr(pp.models, model), corpus, progress=False)
                row |= {f"{model}, s": seconds, f"{model}: pp.fit, s": f"{time.perf_counter() - began:.1f}"}
            row |= {"peak GB": peak, "file, MB": round(saved.stat().st_size / 1e6)}
            for what, arguments in ("scorecard", [corpus.items[0]]), ("tag", [file, "--csv"]):
                row[f"{what}, s"] = commands.run([*commands.OURS, what, saved, *arguments], scratch)[0]
        yield row
