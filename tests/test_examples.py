"""Each edit of PAR, run from its file by the command, on data with its own effect planted."""

import difflib
import importlib
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import command

import par_ppl as pp
from par_ppl.simulation import FILLER

ROOT = Path(__file__).parent.parent
EDITS = ["background", "polarity", "ordinal", "trend"]


def run(name, reviews, folder):
    """Fits the edit, and checks what must work for any edit."""
    model = f"{ROOT / 'examples' / name}.py:{name}"
    reviews[:5000].to_csv(folder / "train.csv", index=False)
    command("fit", folder / "train.csv", "--model", model, "--properties", 5, "--aspects", 6, "--out", folder / "e.fit")
    fit = pp.load(folder / "e.fit", getattr(importlib.import_module(name), name))
    assert fit.converged
    for table in fit.topics(), fit.properties(), fit.scores(), fit.users(), *map(fit.table, fit.tables):
        assert len(table)
        assert (table["low"] <= table["high"]).all()

    held_out = reviews[5000:].reset_index(drop=True)
    held_out.drop(columns=["rating", "text"]).to_csv(folder / "pairs.csv", index=False)
    output = command("predict", folder / "e.fit", folder / "pairs.csv", "--model", model, "--csv").stdout
    predicted = pd.read_csv(io.StringIO(output))
    assert (predicted["prediction"] - held_out["rating"]).std() < 0.85 * held_out["rating"].std()
    assert held_out["rating"].between(predicted["low"], predicted["high"]).mean() > 0.85
    return fit, predicted


def test_background_takes_the_filler(restaurants, tmp_path):
    rng = np.random.default_rng(0)
    filler = [" ".join(["", *rng.choice(FILLER.split(), n)]) for n in rng.integers(40, size=6000)]
    fit, _ = run("background", restaurants.reviews.assign(text=restaurants.reviews["text"] + filler), tmp_path)
    assert set(fit.topics(12).query("kind == 'background'")["word"]) == set(FILLER.split())


def test_polarity_tells_praise_from_complaint(restaurants, tmp_path):
    reviews = restaurants.reviews
    texts = reviews["text"].where(reviews["rating"] > 3, reviews["text"].str.replace("waiter", "surly"))
    fit, _ = run("polarity", reviews.assign(text=texts), tmp_path)
    assert fit.diagnose(restarts=0).checks.at["topics", "verdict"] == "ok"  # two polarities are not duplicates
    words = fit.topics(1).set_index("word")["topic"]
    assert words["surly"].startswith("polarity_0/aspect_")
    assert words["waiter"] == words["surly"].replace("polarity_0", "polarity_1")


def test_ordinal_predicts_in_the_files_own_levels(restaurants, tmp_path):
    levels = {1: 10, 2: 20, 3: 50, 4: 60, 5: 100}
    fit, predicted = run(
        "ordinal", restaurants.reviews.assign(rating=restaurants.reviews["rating"].map(levels)), tmp_path
    )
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
