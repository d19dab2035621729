"""Compare learned factors with reference ones, by Ding and Jiang's rule."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

from par_ppl.errors import InputError
from par_ppl.results import Fit


@dataclass(frozen=True, eq=False)
class Matching:
    precision: float
    """The share of the learned factors that match a reference factor."""
    recall: float
    """The share of the reference factors that a learned factor matches."""
    confusion: pd.DataFrame
    """The learned factors that match, counted by their best reference's kind (rows) and their own."""
    pairs: pd.DataFrame
    """Every match, best first: `reference, reference_kind, topic, kind, coverage`."""

    @property
    def recovered(self) -> int:
        """The reference factors matched on their own side, but no more than the learned factors that match them."""
        right = self.pairs.query("kind == reference_kind")
        return min(right["reference"].nunique(), right["topic"].nunique())


def match_factors(
    learned: Fit | pd.DataFrame,
    reference: Mapping[str, Mapping[str, Iterable[str]]],
    *,
    words: int = 15,
    coverage: float = 0.6,
) -> Matching:
    """A learned factor matches a reference factor if its top `words` hold `coverage` of that one's words.

    `learned` is a fit or its `topics()`. `reference` maps each kind to named lists of words, as in
    `{"property": {"mexican": ["taco", "salsa"]}, "aspect": {"price": ["cheap", "bill"]}}`.
    """
    topics = learned.topics(words) if isinstance(learned, Fit) else learned[learned["rank"] <= words]
    factors = {key: set(rows["word"]) for key, rows in topics.groupby(["topic", "kind"], sort=False)}
    wanted = {}
    for kind, named in reference.items():
        if not isinstance(named, Mapping):
            raise InputError(f"Group the reference by kind: {{'property': {{{kind!r}: [...]}}, 'aspect': {{...}}}}.")
        for name, listed in named.items():
            wanted[name, kind] = set() if isinstance(listed, str) else {word.lower() for word in listed}
    if not wanted or not all(wanted.values()):
        raise InputError("The reference needs at least one factor, and each factor a list of words.")

    pairs = pd.DataFrame(
        [
            (*theirs, *ours, len(top & listed) / len(listed))
            for theirs, listed in wanted.items()
            for ours, top in factors.items()
        ],
        columns=["reference", "reference_kind", "topic", "kind", "coverage"],
    )
    pairs = pairs[pairs["coverage"] >= coverage].sort_values("coverage", ascending=False, kind="stable")
    best = pairs.drop_duplicates(["topic", "kind"])
    confusion = pd.crosstab(best["reference_kind"], best["kind"])
    return Matching(
        precision=len(best) / len(factors),
        recall=len(pairs.drop_duplicates(["reference", "reference_kind"])) / len(wanted),
        confusion=confusion.reindex(index=list(reference), columns=topics["kind"].unique(), fill_value=0),
        pairs=pairs.reset_index(drop=True),
    )
