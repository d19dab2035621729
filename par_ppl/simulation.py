"""Restaurant reviews drawn from PAR itself, with planted properties and aspects."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
import pandas as pd
from numpyro import handlers
from scipy.sparse import csr_array

from par_ppl import data as data_module
from par_ppl.data import Data
from par_ppl.encoding import Encoding
from par_ppl.matching import match_factors
from par_ppl.models.par import par
from par_ppl.results import Fit

PLANTED = {
    "property": {
        "mexican": "tacos salsa burrito guacamole tortilla enchiladas carnitas nachos queso tamales",
        "japanese": "sushi ramen sashimi miso tempura wasabi udon sake teriyaki edamame",
        "italian": "pasta pizza risotto lasagna tiramisu gnocchi pesto ravioli mozzarella chianti",
        "indian": "curry naan masala tandoori samosas biryani paneer lassi chutney dal",
        "barbecue": "brisket ribs smoked pork coleslaw cornbread sausage hickory rub wings",
    },
    "aspect": {
        "service": "waiter friendly attentive staff rude polite manager server helpful welcoming",
        "price": "cheap expensive bill value overpriced affordable dollars bargain deal cost",
        "ambience": "cosy music decor lighting noisy romantic patio atmosphere candles quiet",
        "waiting": "queue minutes reservation slow quick waited hour busy seated delay",
        "cleanliness": "clean dirty spotless sticky restroom tidy stained wiped hygiene crumbs",
        "location": "parking downtown station walk street corner neighbourhood bus nearby garage",
    },
}
FILLER = "food place dinner lunch ordered table menu evening friends visit meal restaurant"
FILLER_SHARE = 0.2  # of every topic
SCALES = {
    "bias": 3.3,
    "item_scale": 0.4,
    "user_scale": 0.3,
    "noise_scale": 0.5,
    "strength_scale": 0.45,
    "taste_scale": 0.4,
}


@dataclass(frozen=True, eq=False)
class Simulation:
    reviews: pd.DataFrame
    """`user, item, rating, text`."""
    factors: dict[str, dict[str, list[str]]]
    """The planted words, as `match_factors` takes them."""
    scores: pd.DataFrame
    """The true scores, with a row for each item and a column for each aspect."""

    def beside(self, fit: Fit) -> pd.DataFrame:
        """`fit.scores()` for the aspects that match planted ones, by those names, with the `planted` score."""
        names = match_factors(fit, self.factors).pairs.drop_duplicates("topic").set_index("topic")["reference"]
        scores = fit.scores().assign(aspect=lambda table: table["aspect"].map(names))
        return scores.merge(self.scores.stack().rename("planted"), left_on=["item", "aspect"], right_index=True)


def simulate_restaurants(reviews: int = 6000, *, users: int = 400, items: int = 100, seed: int = 0) -> Simulation:
    """Reviews of about 40 words, whose ratings are rounded to 1 to 5 stars."""
    rng = np.random.default_rng(seed)
    factors = {kind: {name: words.split() for name, words in named.items()} for kind, named in PLANTED.items()}
    vocabulary = pd.Index(" ".join([FILLER, *PLANTED["property"].values(), *PLANTED["aspect"].values()]).split())
    labels = {
        "user": pd.Index([f"diner {n + 1}" for n in range(users)]),
        "item": pd.Index([f"restaurant {n + 1}" for n in range(items)]),
        "review": pd.RangeIndex(reviews),
        "word": vocabulary,
    }
    frame = pd.DataFrame({side: rng.choice(labels[side], reviews) for side in ("user", "item")}).assign(rating=np.nan)
    lengths = csr_array(1 + rng.poisson(39, (reviews, 1)))
    encoding = Encoding(labels, None, 3.0, 1.0, [], 0, 1.0, 0)
    data = data_module.build(encoding, encoding.encode(frame, lengths), sizes=encoding.sizes)

    def topic(words: list[str]) -> np.ndarray:
        own = np.zeros(len(vocabulary))
        own[vocabulary.get_indexer(words)] = 1 / np.arange(3, 3 + len(words))
        filler = vocabulary.isin(FILLER.split())
        return (1 - FILLER_SHARE) * own / own.sum() + FILLER_SHARE * filler / filler.sum()

    planted = {f"{kind}_words": np.array([topic(words) for words in named.values()]) for kind, named in factors.items()}
    ratings, bag, scores = jax.device_get(_draw(jax.random.key(seed), planted | SCALES, data))
    frame = frame.assign(rating=ratings.round().clip(1, 5).astype(float), text=bag.texts(vocabulary))
    return Simulation(frame, factors, pd.DataFrame(scores, labels["item"], list(factors["aspect"])))


@jax.jit
def _draw(key: jax.Array, planted: dict[str, Any], data: Data) -> tuple[Any, ...]:
    model = handlers.seed(handlers.substitute(handlers.uncondition(par), planted), key)
    counts = {"properties": len(planted["property_words"]), "aspects": len(planted["aspect_words"])}
    sites = handlers.trace(model).get_trace(replace(data, record_inner_sites=False), **counts)
    return tuple(sites[name]["value"] for name in ("rating", "w", "item_scores"))
