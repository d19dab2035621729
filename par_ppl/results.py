"""A fit, and its results as labelled data frames. Only those that run the model need JAX."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd
lazy import xarray as xr

from par_ppl import contract, naming, storage
from par_ppl.corpus import describe_sizes
from par_ppl.encoding import Encoding, Rows
from par_ppl.errors import InputError
from par_ppl.notebook.views import Views
from par_ppl.opinions.answers import Answers
from par_ppl.opinions.record import Opinions
from par_ppl.posterior import Posterior
from par_ppl.settings import METHODS
from par_ppl.tables import Table
lazy from par_ppl.diagnosis import Diagnosis, diagnose
lazy from par_ppl.evaluation import evaluate
lazy from par_ppl.export import to_arviz
lazy from par_ppl.fitting import problem_of
lazy from par_ppl.growing import fold_in
lazy from par_ppl.local import refit_reviews
lazy from par_ppl.outlining import Outline
lazy from par_ppl.prediction import predict
lazy from par_ppl.report.page import Request, write_report


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Answers, Views):
    """What `pp.fit` and `pp.load` return. In every table, `low` and `high` bound a 90% interval."""

    model_name: str
    built_in: bool
    options: dict[str, Any]
    method: str
    seed: int
    settings: dict[str, Any]
    """The other arguments of `pp.fit` that were given, and bear on the result."""
    status: str
    """"converged", "step limit", "interrupted" or "chains disagree"."""
    steps: list[int]
    losses: list[float]
    """The loss after each of `steps`."""
    stats: dict[str, np.ndarray]
    """NUTS's record of each chain and draw."""
    notes: dict[str, int]
    """What was dropped from the corpus, or changed."""
    families: dict[str, str]
    """Each site's distribution, by which a model that is passed again is checked."""
    encoding: Encoding
    rows: Rows
    """The reviews that were fitted: codes, ratings and word counts."""
    posterior: Posterior
    tables: dict[str, Table]
    model: Callable[..., Any] | None = None
    unsaved_options: list[str] = field(default_factory=list)
    """Options that a file could not hold, such as functions, and that `load` was not given again."""
    opinions: Opinions | None = None
    """For a model that draws an aspect once a sentence."""
    hidden: list[str] = field(default_factory=list)
    """The topics that the tables leave out."""
    commands: list[str] = field(default_factory=list)
    """Those that made it and changed it, without their folders or credentials. Python's calls are not recorded."""

    @property
    def converged(self) -> bool:
        return self.status == "converged"

    @property
    def observes_words(self) -> bool:
        return not {"Words", "Sentences"}.isdisjoint(self.families.values())

    @property
    def property_site(self) -> str:
        return self._first("properties", contract.ITEM_PROPERTIES)

    @property
    def topic_sites(self) -> list[str]:
        named = (site for site in self.tables if site.endswith(contract.TOPICS_SUFFIX))
        return [site for site in named if self.tables[site].dims[-1:] == ("word",)]

    @property
    def topic_counts(self) -> dict[str, int]:
        """How many `properties`, `aspects` or `topics` there are."""
        shapes = {dim: n for t in self.tables.values() for dim, n in zip(t.dims, t.value.shape, strict=True)}
        return {plural: shapes[dim] for dim, plural in contract.TOPIC_DIMS.items() if dim in shapes}

    def topic_names(self, site: str) -> list[str]:
        """Those of the rows of one of `topic_sites`."""
        table, kind = self.tables[site], site.removesuffix(contract.TOPICS_SUFFIX)
        if table.dims == (kind, "word") and kind in contract.TOPIC_DIMS:
            return self.encoding.labels_along(kind, len(table.value)).tolist()
        places = np.ndindex(table.value.shape[:-1])
        names = ("/".join(f"{dim}_{n}" for dim, n in zip(table.dims, index, strict=False)) for index in places)
        return [name if kind in table.dims else f"{kind}/{name}".rstrip("/") for name in names]

    def table(self, site: str, reviews: pd.DataFrame | None = None) -> pd.DataFrame:
        """Any latent or deterministic site: a column for each dimension, then `value, low, high`.

        Given `reviews`, a site of the review plate is fitted afresh for those, with the others held.
        """
        if site not in self.tables:
            raise InputError(f"The fit has no site {site!r}. It has: {', '.join(self.tables)}.")
        table = self.tables[site]
        if reviews is not None:
            if table.dims[:1] != ("review",):
                raise InputError(f"Site {site!r} is not in the review plate, so it cannot be fitted for new reviews.")
            return refit_reviews(self, reviews).table(site)
        positions = np.indices(table.value.shape, np.int32).reshape(len(table.dims), table.value.size)
        labels = {
            dim: self.encoding.labels_along(dim, size).take(position)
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
            for index, name in zip(np.ndindex(table.value.shape[:-1]), self.topic_names(site), strict=True):
                top = np.argsort(-table.value[index], kind="stable")[:words]
                known = {"topic": name, "kind": kind, "rank": np.arange(len(top)) + 1}
                known["word"] = self.encoding.labels["word"][top]
                parts.append(pd.DataFrame(known | _estimates(table[*index, top], "probability")))
        return self._shown(pd.concat(parts, ignore_index=True), "topic")

    def properties(self) -> pd.DataFrame:
        """What kind of thing each item is: `item, topic, weight, low, high`."""
        table = self.table(self.property_site)
        return self._shown(table.rename(columns={table.columns[1]: "topic", "value": "weight"}), "topic")

    def scores(self, item: object = None, aspect: str | None = None, *, group_by: str | None = None) -> pd.DataFrame:
        """How far each item is above the average one, on each aspect: `item, aspect, score, low, high`.

        Scores that come from sentences also have `mentions`, the number of reviews that speak of the aspect;
        `enough`, whether that is enough to rank by; and any display `name`. They can be those of the groups
        in a column that the fit kept; of one item; or on one aspect, best first.
        A model without aspects gives the one aspect "overall".
        """
        if self.opinions or group_by or aspect or item is not None:
            table = self._on(aspect, self.scoring(group_by).all_scores(item))
            return table.sort_values(["enough", "score"], ascending=False, ignore_index=True) if aspect else table
        if self.encoding.streamed and self.encoding.by_sentence:
            raise InputError("Scores need the sentences, and a fit of a stream has none. For a stream, use par.")
        site = self._first("scores", [contract.ITEM_SCORES])
        if not self.encoding.ratings:
            raise InputError("The corpus had no ratings, so the fit has no scores.")
        table = self.table(site)
        if len(self.tables[site].dims) == 1:
            table.insert(1, "aspect", "overall")
        return self._shown(table.rename(columns={table.columns[1]: "aspect", "value": "score"}), "aspect")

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
        rows = np.split(np.arange(len(joined)), np.cumsum([len(part) for part in parts.values()])[:-1])
        by_user = np.hstack([part.reshape(self.encoding.sizes["user"], -1) for part in rows]).ravel()
        return self._shown(joined.iloc[by_user], "topic")

    def predict(self, pairs: Any, **columns: str | None) -> pd.DataFrame:
        """Ratings for a frame with user and item columns, or for a list of (user, item).

        The result has the rows' order and index, and `user, item, prediction, low, high, known_user,
        known_item`. An id that the fit has not seen is predicted from the prior. `user=` and `item=`
        name columns. The model's covariates must be there too; text and ratings are not read.
        """
        return predict(self, pairs, columns)

    def fold_in(self, reviews: pd.DataFrame, **columns: str | None) -> Fit:
        """A fit that has these reviews too. Their new users and items are fitted, and the rest is held."""
        return fold_in(self, reviews, columns)

    def rename(self, names: Mapping[str, str]) -> Fit:
        """A fit whose topics have new names, given by their old ones."""
        encoding, changes = naming.renamed(self.encoding, names)
        return replace(self, encoding=encoding, hidden=[changes[name] for name in self.hidden])

    def hide(self, *topics: str) -> Fit:
        """A fit whose tables leave these topics out too. `table` still has them."""
        return replace(self, hidden=sorted({*self.hidden, *self._named(topics)}))

    def unhide(self, *topics: str) -> Fit:
        return replace(self, hidden=sorted(set(self.hidden) - self._named(topics)))

    def evaluate(
        self, reviews: pd.DataFrame, *, by_review: bool = False, seed: int = 0, **columns: str | None
    ) -> pd.DataFrame:
        """Score held-out reviews: the `value` and `se` of `rmse, lpd, coverage, interval_score, perplexity`.

        With `by_review`, each one's `rating, prediction, low, high, lpd, pit`, and the number and the
        `log_probability` of the `words` that were scored. `seed` picks those words.
        """
        return evaluate(self, reviews, by_review, seed, columns)

    def diagnose(self, *, restarts: int = 2, progress: bool = True) -> Diagnosis:
        """Whether to believe the fit, and what to do next.

        Each restart is a MAP fit from another seed. Two more test the number of topics, unless `restarts` is 0.
        """
        return diagnose(self, restarts, progress)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        language: str | None = None,
        title: str | None = None,
        item: object = None,
        group_by: str | None = None,
        restarts: int | None = None,
        progress: bool = True,
    ) -> None:
        """Write one HTML file that works offline, whole or not at all. It replaces only another report.

        Args:
            language: "en" or "ko"; by default the reviews'.
            item: Your own item, which the findings and the scorecard then open with.
            group_by: A column that the fit kept, whose groups are then the items.
            restarts: As for `diagnose`; by default 2, and none for a large corpus.
        """
        write_report(self, path, Request(language, title, item, group_by, restarts, progress))

    def to_arviz(
        self, sites: str | Iterable[str] = (), *, draws: int | None = None, restarts: int = 0, seed: int = 0
    ) -> xr.DataTree:
        """Draws from the posterior and the prior, with the corpus that each predicts and its log-likelihood.

        Args:
            sites: Large sites to include, or "all". Those of up to 5,000 numbers always are.
            draws: For each chain. By default up to 1,000, and fewer for a large corpus.
            restarts: How many more fits to make from other seeds, and add as chains.
        """
        return to_arviz(self, sites, draws, restarts, seed)

    def outline(self) -> Outline:
        """The model's sites, shapes and priors, as `pp.outline` gives them."""
        return Outline(self.model_name, problem_of(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all."""
        storage.write(path, {f.name: getattr(self, f.name) for f in fields(self) if f.name != "model"})

    def __repr__(self) -> str:
        singular = {plural: dim for dim, plural in contract.TOPIC_DIMS.items()}
        topics = ", ".join(f"{n} {singular[plural] if n == 1 else plural}" for plural, n in self.topic_counts.items())
        outcome = "converged" if self.converged else f"NOT converged ({self.status})"
        return (
            f"{self.model_name}{f' with {topics}' if topics else ''}, fitted by {METHODS[self.method]} to "
            f"{describe_sizes(self.encoding.sizes)}: {outcome} after {self.steps[-1]:,} steps"
        )

    def _named(self, topics: Iterable[str]) -> set[str]:
        return {naming.find_name(topic, naming.all_names(self.encoding), "topic") for topic in topics}

    def _shown(self, table: pd.DataFrame, column: str) -> pd.DataFrame:
        return (table[~table[column].isin(self.hidden)] if self.hidden else table).reset_index(drop=True)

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
