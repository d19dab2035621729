"""Restaurant reviews in sentences, from planted cuisines, aspects and scores. No model of ours draws them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from par_ppl.simulation import FILLER, PLANTED

CUISINES = {name: words.split() for name, words in list(PLANTED["property"].items())[:3]}
ASPECTS = {
    "staff": "waiter server manager host crew waitress",
    "price": "bill dollars cost tab receipt prices",
    "decor": "music lighting patio candles walls chairs",
    "parking": "garage street lot valet meter curb",
}
ASPECTS = {name: words.split() for name, words in ASPECTS.items()}
SEEDS = {name: words[:2] for name, words in list(ASPECTS.items())[:3]}
# "zesk" and "grum" are in no list of words, so only the ratings can teach them.
PRAISE, BLAME = ["great", "lovely", "zesk", "not bad"], ["awful", "poor", "grum", "not great"]
WEIGHTS = np.array([0.5, 0.25, 0.25, 0.0])  # of the aspects in the rating


class Planted(NamedTuple):
    reviews: pd.DataFrame
    scores: pd.DataFrame


@cache
def planted(reviews=2400, items=60):
    """In 2023, the staff of "place 0" get much worse. Half of the places have ratings of their parking."""
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.5, (items, 1)) + rng.normal(0, 0.7, (items, len(ASPECTS)))
    scores[0, 0], rows = 1.5, []
    for item in np.append(rng.integers(items, size=reviews - 160), [0] * 160):
        year, cuisine = rng.choice([2022, 2023]), list(CUISINES)[item % len(CUISINES)]
        felt = scores[item] + rng.normal(0, 0.8, len(ASPECTS)) - [3 * (item == 0 and year == 2023), 0, 0, 0]
        sentences = []
        for aspect in rng.choice(len(ASPECTS), rng.integers(2, 5), replace=False):
            words = [*rng.choice(list(ASPECTS.values())[aspect], 3), *rng.choice(CUISINES[cuisine], rng.integers(3))]
            verdict = rng.choice(PRAISE if felt[aspect] > 0 else BLAME)
            sentences.append(f"The {rng.choice(FILLER.split())} {' '.join(words)} was {verdict}.")
        rows.append(
            {
                "user": f"diner {rng.integers(reviews // 4)}",
                "item": f"place {item}",
                "rating": np.clip(round(3 + 1.3 * felt @ WEIGHTS), 1, 5),
                "text": " ".join(sentences),
                "date": f"{year}-0{rng.integers(1, 10)}-15",
                "item_name": f"{cuisine.title()} house {item}",
                "chain": cuisine,
                "parking": np.clip(round(3 + felt[3]), 1, 5) if item % 2 else None,
            }
        )
    return Planted(pd.DataFrame(rows), pd.DataFrame(scores, [f"place {n}" for n in range(items)], list(ASPECTS)))
