"""A fit's topics, as pyLDAvis shows them (Sievert and Shirley, 2014)."""

from typing import Any

import numpy as np

from par_ppl.checks.topics import describe_topics, stacked_topics
from par_ppl.errors import InputError
from par_ppl.fitting import recipe_of
from par_ppl.results import Fit

try:
    import pyLDAvis
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "This needs pyLDAvis. Run: pip install funcy scikit-learn; pip install --no-deps pyldavis"
    ) from error

FLOOR = 1e-12  # pyLDAvis takes logarithms, and a browser cannot read -Infinity as a share


class Prepared(pyLDAvis.PreparedData):
    def to_json(self) -> str:
        """pyLDAvis puts this inside a script, which the word </script> would end."""
        return super().to_json().replace("<", r"\u003c")


def prepare(fit: Fit, options: dict[str, Any]) -> Prepared:
    if (count := fit.topics(1)["topic"].size) < 2:
        raise InputError(f"pyLDAvis maps two or more topics, and the fit shows {count}.")
    about, words = describe_topics(fit, recipe_of(fit).problem, []), fit.encoding.labels["word"]
    shown = ~about["topic"].isin(fit.hidden).to_numpy()
    topics = stacked_topics(fit)
    topics, shares = topics[shown].astype(float).clip(FLOOR), about["share"][shown].fillna(0).clip(FLOOR).to_numpy()
    # It uses documents only to add up each topic's words, so one stands for them all.
    prepared = pyLDAvis.prepare(
        topics / topics.sum(1, keepdims=True),
        [shares / shares.sum()],
        [fit.encoding.n_tokens * shares.sum()],
        words.tolist(),
        fit.rows.counts.sum(0),
        **{"sort_topics": False, "n_jobs": 1, "mds": _map_of} | options,
    )
    places = prepared.topic_coordinates
    return Prepared(*prepared._replace(topic_coordinates=places.assign(name=about["topic"][shown].array[places.index])))


def _map_of(topics: np.ndarray) -> np.ndarray:
    """pyLDAvis's own comes out complex, which it then cannot write."""
    return pyLDAvis.js_PCoA(topics).real
