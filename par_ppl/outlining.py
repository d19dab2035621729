"""A model before it is fitted: its sites, shapes and priors; its plate diagram; and what its prior predicts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np
import pandas as pd
lazy import xarray as xr

from par_ppl import replicates
from par_ppl.contract import RATING
from par_ppl.corpus import Corpus
from par_ppl.data import Data
from par_ppl.description import describe_sites
from par_ppl.fitting import name_of, pose
from par_ppl.problem import Problem
from par_ppl.program import Model, Program
from par_ppl.settings import Settings, check_whole
lazy from par_ppl.diagram import plate_diagram
lazy from par_ppl.export import prior_to_arviz


def outline(model: Model, corpus: Corpus, **options: Any) -> Outline:
    """What `model(data, **options)` says of this corpus. Print it."""
    return Outline(name_of(model), pose(model, corpus, options, Settings()))


@dataclass(frozen=True, repr=False, eq=False)
class Outline:
    name: str
    problem: Problem

    @cached_property
    def sites(self) -> pd.DataFrame:
        """By site, in the model's order: `role, dims, shape, plates, distribution, parents`."""
        return describe_sites(self.problem.program, self.problem.exact)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.problem.options.items())
        cells = []
        for site in self.sites.itertuples():
            shape = " × ".join(f"{size:,} {dim}" for dim, size in zip(site.dims, site.shape, strict=False) if size)
            sign = "=" if site.role == "deterministic" else "~"
            cells.append(
                (
                    site.Index,
                    site.role,
                    shape if site.role != "summed out" else f"each {site.plates[-1].split()[0]}",
                    f"{sign} {site.distribution}",
                )
            )
        widths = [max(len(row[n]) for row in cells) for n in range(3)]
        lines = ("  ".join([*map(str.ljust, row[:3], widths, strict=True), row[3]]) for row in cells)
        return "\n".join([f"{self.name}({options})", *(f"  {line}" for line in lines)])

    def diagram(self) -> Any:
        """The plate diagram, as a pygraphviz graph. A notebook shows it, and `.draw("model.svg")` saves it."""
        return plate_diagram(self.sites)

    def prior_predictive(self, draws: int = 200, *, sites: str | Iterable[str] = (), seed: int = 0) -> xr.DataTree:
        """For arviz: the groups `prior`, `prior_predictive` and `observed_data` of `Fit.to_arviz`."""
        return prior_to_arviz(self.problem, self.sites["shape"].to_dict(), sites, draws, seed)

    def simulate(self, seed: int = 0) -> pd.DataFrame:
        """The corpus's reviews, `user, item, rating, text`, with ratings and words from one draw of the prior."""
        check_whole(0, seed=seed)
        problem, labels = self.problem, self.problem.encoding.labels
        rating, bag = jax.device_get(_simulate(problem.program, problem.exact, jax.random.key(seed)))
        frame = pd.DataFrame({side: labels[side][getattr(problem.rows, side)] for side in ("user", "item")})
        frame["rating"] = replicates.as_ratings(problem, *rating) if rating and problem.rows.rated.any() else np.nan
        frame["text"] = bag.texts(labels["word"]) if bag else ""
        return frame.set_axis(labels["review"])


@jax.jit
def _simulate(program: Program, data: Data, key: jax.Array) -> tuple[Any, Any]:
    keys = jax.random.split(key, 3)
    sites = replicates.run_prior(program, data, keys[0])
    rating = (sites[RATING]["fn"].sample(keys[1]), sites[RATING]["value"]) if RATING in sites else None
    return rating, sites[program.word_sites[0]]["fn"].sample(keys[2]) if program.word_sites else None
