"""A fit, and its results as labelled data frames. Only those for new rows need JAX."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from par_ppl import contract, storage
from par_ppl.encoding import Encoding
from par_ppl.errors import InputError
from par_ppl.tables import Table


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """What `pp.fit` and `pp.load` return. In every table, `low` and `high` bound a 90% interval."""

    model_name: str
    built_in: bool
    options: dict[str, Any]
    method: str
    seed: int
    status: str
    """"converged", "step limit" or "interrupted"."""
    steps: list[int]
    losses: list[float]
    """The loss after each of `steps`."""
    notes: dict[str, int]
    """What was dropped from the corpus, or changed."""
    latent: list[str]
    families: dict[str, str]
    """Each site's distribution, by which a model that is passed again is checked."""
    encoding: Encoding
    tables: dict[str, Table]
    model: Callable[..., Any] | None = None
    unsaved_options: list[str] = field(default_factory=list)
    """Options that a file could not hold, such as functions, and that `load` was not given again."""

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def topic_sites(self) -> list[str]:
        named = (site for site in self.tables if site.endswith(contract.TOPICS_SUFFIX))
        return [site for site in named if self.tables[site].dims[-1:] == ("word",)]

    def table(self, site: str, reviews: pd.DataFrame | None = None) -> pd.DataFrame:
        """Any latent or deterministic site: a column for each dimension, then `value, low, high`.

        Given `reviews`, a site of the review plate is fitted afresh for those, with the others held.
        """
        if site not in self.tables:
            raise InputError(f"The fit has no site {site!r}. It has: {', '.join(self.tables)}.")
        table = self.tables[site]
        if reviews is not None:
            from par_ppl.local import refit_reviews

            if table.dims[:1] != ("review",):
                raise InputError(f"Site {site!r} is not in the review plate, so it cannot be fitted for new reviews.")
            return refit_reviews(self, reviews).table(site)
        positions = np.indices(table.value.shape, np.int32).reshape(len(table.dims), table.value.size)
        labels = {
            dim: self._labels(dim, size).take(position)
            for dim, size, position in zip(table.dims, table.value.shape, positions, strict=True)
        }
        return pd.DataFrame(labels | _estimates(table, "value"))

    def topics(self, words: int = 15) -> pd.DataFrame:
        """Each topic's likeliest words: `topic, kind, rank, word, probability, low, high`."""
        if words < 1:
            raise InputError(f"words must be 1 or more, not {words}.")
        if not self.topic_sites:
            raise self._lacks("topics", "<kind>_words")
        parts = []
        for site in self.topic_sites:
            table, kind = self.tables[site], site.removesuffix(contract.TOPICS_SUFFIX)
            for index in np.ndindex(table.value.shape[:-1]):
                name = "/".join(f"{dim}_{n}" for dim, n in zip(table.dims[:-1], index, strict=True))
                name = name if kind in table.dims else f"{kind}/{name}".rstrip("/")
                top = np.argsort(-table.value[index], kind="stable")[:words]
                known = {"topic": name, "kind": kind, "rank": np.arange(len(top)) + 1}
                known["word"] = self.encoding.labels["word"][top]
                parts.append(pd.DataFrame(known | _estimates(table[*index, top], "probability")))
        return pd.concat(parts, ignore_index=True)

    def properties(self) -> pd.DataFrame:
        """What kind of thing each item is: `item, topic, weight, low, high`."""
        table = self.table(self._first("properties", contract.ITEM_PROPERTIES))
        return table.rename(columns={table.columns[1]: "topic", "value": "weight"})

    def scores(self) -> pd.DataFrame:
        """How far each item is above the average one, on each aspect: `item, aspect, score, low, high`.

        A model without aspects gives the one aspect "overall".
        """
        site = self._first("scores", [contract.ITEM_SCORES])
        if not self.encoding.ratings:
            raise InputError("The corpus had no ratings, so the fit has no scores.")
        table = self.table(site)
        if len(self.tables[site].dims) == 1:
            table.insert(1, "aspect", "overall")
        return table.rename(columns={table.columns[1]: "aspect", "value": "score"})

    def users(self) -> pd.DataFrame:
        """`user, topic, kind, value, low, high`.

        For an aspect, the value is its share of the user's attention. For a property, it is how
        much higher the user rates an item that has it.
        """
        self._first("users", contract.USER_SITES)
        parts: dict[str, pd.DataFrame] = {}
        for site in contract.USER_SITES:
            if site in self.tables and (kind := self.tables[site].dims[-1]) not in parts:
                parts[kind] = self.table(site).rename(columns={kind: "topic"})
                parts[kind].insert(2, "kind", kind)
        joined = pd.concat(parts.values(), ignore_index=True)
        by_user = np.argsort(self.encoding.labels["user"].get_indexer(joined["user"]), kind="stable")
        return joined.iloc[by_user].reset_index(drop=True)

    def predict(self, pairs: Any, **columns: str | None) -> pd.DataFrame:
        """Ratings for a frame with user and item columns, or for a list of (user, item).

        The result has the rows' order and index, and `user, item, prediction, low, high, known_user,
        known_item`. An id that the fit has not seen is predicted from the prior. `user=` and `item=`
        name columns. The model's covariates must be there too; text and ratings are not read.
        """
        from par_ppl.prediction import predict

        return predict(self, pairs, columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all."""
        storage.write(path, {f.name: getattr(self, f.name) for f in fields(self) if f.name != "model"})

    def __repr__(self) -> str:
        size = {dim: f"{len(labels):,} {dim}s" for dim, labels in self.encoding.labels.items()}
        shapes = {dim: n for t in self.tables.values() for dim, n in zip(t.dims, t.value.shape, strict=True)}
        topics = ", ".join(f"{shapes[dim]} {plural}" for dim, plural in contract.TOPIC_DIMS.items() if dim in shapes)
        outcome = "converged" if self.converged else f"NOT converged ({self.status})"
        return (
            f"{self.model_name}{f' with {topics}' if topics else ''}, fitted by {self.method.upper()} to "
            f"{size['review']} of {size['item']} by {size['user']}: {outcome} after {self.steps[-1]:,} steps"
        )

    def _labels(self, dim: str, size: int) -> pd.Index:
        if dim in self.encoding.labels:
            return self.encoding.labels[dim]
        for covariate in self.encoding.covariates:
            if covariate.column == dim and len(covariate.labels) == size:
                return pd.Index(covariate.labels)
        return pd.Index([f"{dim}_{n}" for n in range(size)] if dim in contract.TOPIC_DIMS else range(size))

    def _first(self, what: str, sites: list[str]) -> str:
        for site in sites:
            if site in self.tables:
                return site
        raise self._lacks(what, " or ".join(sites))

    def _lacks(self, what: str, site: str) -> InputError:
        return InputError(f"The model {self.model_name} gives no {what}: it has no site called {site}.")


def _estimates(table: Table, name: str) -> dict[str, np.ndarray]:
    low, high = table.interval()
    return {name: table.value.ravel().astype(float), "low": low.ravel(), "high": high.ravel()}


def load(path: str | os.PathLike[str], model: Callable[..., Any] | None = None, **options: Any) -> Fit:
    """Open a saved fit. This runs no code that the file names.

    Every table works as it is. To predict with your own model, pass it again, with any options that
    the file could not hold.
    """
    stored = storage.read(path)
    if unknown := set(options) - set(stored["unsaved_options"]):
        raise InputError(f"The fit does not lack the option {', '.join(sorted(unknown))}.")
    stored["options"] |= options
    stored["unsaved_options"] = [name for name in stored["unsaved_options"] if name not in options]
    return Fit(**stored, model=model)
