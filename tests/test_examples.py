"""Each edit of PAR, on data with its own effect planted."""

import difflib
import importlib
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import command

import par_ppl as pp
from par_ppl.checks.topics import check_topics, describe_topics
from par_ppl.fitting import problem_of
from par_ppl.simulation import FILLER

ROOT = Path(__file__).parent.parent
EDITS = ["background", "polarity", "ordinal", "trend"]


def run(name, reviews, folder=None):
    """Fits the edit, and checks what must work for any edit. Given a folder, the command does it, from the file."""
    model, (train, held_out) = getattr(importlib.import_module(name), name), (reviews[:5500], reviews[5500:])
    pairs = held_out.drop(columns=["rating", "text"])
    if folder:
        named = "--model", f"{ROOT / 'examples' / name}.py:{name}"
        train.to_csv(folder / "train.csv", index=False)
        pairs.to_csv(folder / "pairs.csv", index=False)
        command("fit", "train.csv", *named, "--properties", 5, "--aspects", 6, "--out", "e.fit", cwd=folder)
        output = command("predict", "e.fit", "pairs.csv", *named, "--csv", cwd=folder).stdout
        fit, predicted = pp.load(folder / "e.fit", model), pd.read_csv(io.StringIO(output)).set_axis(pairs.index)
    else:
        fit = pp.fit(model, pp.Corpus.from_frame(train), properties=5, aspects=6, progress=False)
        predicted = fit.predict(pairs)
    assert fit.converged
    for table in fit.topics(), fit.properties(), fit.scores(), fit.users(), *map(fit.table, fit.tables):
        assert len(table)
        assert (table["low"] <= table["high"]).all()
    assert (predicted["prediction"] - held_out["rating"]).std() < 0.85 * held_out["rating"].std()
    assert held_out["rating"].between(predicted["low"], predicted["high"]).mean() > 0.85
    return fit, predicted


def test_background_takes_the_filler(restaurants):
    rng = np.random.default_rng(0)
    filler = [" ".join(["", *rng.choice(FILLER.split(), n)]) for n in rng.integers(40, size=6000)]
    fit, _ = run("background", restaurants.reviews.assign(text=restaurants.reviews["text"] + filler))
    assert set(fit.topics(12).query("kind == 'background'")["word"]) == set(FILLER.split())


def test_polarity_tells_praise_from_complaint(restaurants):
    reviews = restaurants.reviews
    texts = reviews["text"].where(reviews["rating"] > 3, reviews["text"].str.replace("waiter", "surly"))
    fit, _ = run("polarity", reviews.assign(text=texts))
    assert (
        next(check_topics(describe_topics(fit, problem_of(fit), []))).verdict == "ok"
    )  # two polarities are not duplicates
    words = fit.topics(1).set_index("word")["topic"]
    assert words["surly"].startswith("polarity_0/aspect_")
    assert words["waiter"] == words["surly"].replace("polarity_0", "polarity_1")


def test_ordinal_predicts_in_the_files_own_levels(restaurants):
    levels = {1: 10, 2: 20, 3: 50, 4: 60, 5: 100}
    fit, predicted = run("ordinal", restaurants.reviews.assign(rating=restaurants.reviews["rating"].map(levels)))
    assert fit.table("level_shares")["rating"].tolist() == list(levels.values())
    assert {*predicted["low"], *predicted["high"]} <= set(levels.values())


def test_trend_finds_the_drift(restaurants, tmp_path):
    days = np.random.default_rng(0).integers(1000, size=6000)
    reviews = restaurants.reviews.assign(date=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    fit, _ = run("trend", reviews.assign(rating=reviews["rating"] + 0.3 * (days - days.mean()) / days.std()), tmp_path)
    assert fit.table("drift")["value"].item() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_par_but_for_its_marked_lines(name):
    def body(path):
        return path.read_text().split(" -> None:\n")[1].splitlines()

    changes = difflib.ndiff(body(ROOT / "models" / "par.py"), body(ROOT / "examples" / f"{name}.py"))
    added = [line for line in changes if line.startswith("+")]
    assert 0 < len(added) <= 10
    assert all("# edit" in line for line in added)
