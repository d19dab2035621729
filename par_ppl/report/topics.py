"""What the page says of each topic: its distinctive words, and how reviews speak of it."""

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from par_ppl.naming import LABEL_WORDS
from par_ppl.opinions.pooling import Said, spreads
from par_ppl.opinions.scoring import Scoring
from par_ppl.report.items import WORDS, Items

CLEAR = 0.1  # the sentiment from which a mention counts as praise, or as a complaint
RARE = 0.03  # of the reviews
OWN_VOICE = 2 / 3  # of the median aspect's
FEWEST_ITEMS = 30  # by which to judge that
SORE = 0.25  # of an aspect's mentions, that are complaints
REVIEW_TALK = {
    *("review", "reviews", "rated", "rating", "star", "stars", "recommend", "recommended", "overall"),
    *("리뷰", "후기", "평점", "별점", "추천", "재방문", "재구매"),
}


def describe_topics(items: Items, unstable: list[str]) -> pd.DataFrame:
    """By `topic`: `kind`, `words`, and whether the user `named` it, it is `unstable`, or too `general` for a finding.

    A property has its number of `items`, and the most reviewed as `examples`. An aspect of sentences has its
    `mentions`, `praise` and `complaints`, which count reviews, and any `effect` with its `low` and `high`.
    """
    weights = items.word_weights
    table = weights.index.to_frame(index=False).set_index("topic")
    table["words"] = [row.nlargest(WORDS).index.str.replace("_", " ").tolist() for _, row in weights.iterrows()]
    labels = [name.split("/")[:LABEL_WORDS] for name in table.index]
    table["named"] = [len(label) < LABEL_WORDS or label[0] not in weights.columns for label in labels]
    table["unstable"] = table.index.isin(unstable)
    table["items"] = items.kinds.value_counts().reindex(table.index, fill_value=0)
    shown = pd.Series(items.names).groupby(items.kinds[items.units].to_numpy())
    table["examples"] = [shown.get_group(name).head(3).tolist() if name in shown.groups else [] for name in table.index]
    table["general"] = [not REVIEW_TALK.isdisjoint(label) for label in labels]
    if scoring := items.scoring:
        heard = _heard(scoring)
        table["general"] |= heard.pop("general").reindex(table.index, fill_value=False)
        table = table.join(heard)
        if items.rated:
            table = table.join(scoring.fit.importance().set_index("aspect")[["effect", "low", "high"]])
    table["general"] &= ~table["named"].astype(bool) & (table["kind"] != "property")
    table = table.reindex(columns=table.columns.union(["mentions", "praise", "complaints", "effect"], sort=False))
    table = table.astype(dict.fromkeys(["named", "unstable", "general"], bool))
    return table.sort_values(["general", "named", "mentions", "items"], ascending=[True, False, False, False])


def tones(scoring: Scoring) -> Int[np.ndarray, "review aspect"]:
    """1 for praise, −1 for a complaint, and 0 for neither or no mention."""
    heard = scoring.opinions.heard
    return ((heard.sentiment >= CLEAR).astype(np.int8) - (heard.sentiment <= -CLEAR)) * heard.mentioned


def _heard(scoring: Scoring) -> pd.DataFrame:
    """An aspect is general if few speak of it, or if it only echoes the rest of the review and draws few complaints."""
    mentioned, tone = scoring.opinions.heard.mentioned, tones(scoring)
    counts = {"mentions": mentioned.sum(0), "praise": (tone > 0).sum(0), "complaints": (tone < 0).sum(0)}
    table = pd.DataFrame(counts, scoring.aspects)
    voice = _own_voice(scoring) if scoring.fit.encoding.sizes["item"] >= FEWEST_ITEMS else np.ones(len(table))
    echoes = (voice < OWN_VOICE * np.median(voice)) & (table["complaints"] < SORE * table["mentions"])
    return table.assign(general=echoes | (table["mentions"] < RARE * mentioned.any(1).sum()))


def _own_voice(scoring: Scoring) -> Float[np.ndarray, " aspect"]:
    """The share of how items differ on each aspect that their sentiment on all does not explain."""
    weight, sentiment = (x.astype(float) for x in scoring.opinions.heard[:2])
    whole = weight.sum(1)
    overall = (weight * sentiment).sum(1) / whole.clip(1e-9)
    said = Said.of(np.column_stack([sentiment, overall]), np.column_stack([weight, whole]))
    between = spreads(said, scoring.fit.rows.item).between
    return 1 - between[:-1, -1] ** 2 / (between.diagonal()[:-1] * between[-1, -1]).clip(1e-30)
