"""A model before it is fitted: its sites, shapes and priors; its plate diagram; and what its prior predicts."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpyro.ops.provenance import eval_provenance

from par_ppl import replicates
from par_ppl.contract import RATING
from par_ppl.corpus import Corpus
from par_ppl.data import Data
from par_ppl.fitting import name_of, pose
from par_ppl.methods import Problem
from par_ppl.program import Model, Program, trace
from par_ppl.settings import Settings
from par_ppl.sites import base_of
from par_ppl.start import run_at_centre

if TYPE_CHECKING:
    import xarray as xr

WORD_PLATE = "word of the review"


def outline(model: Model, corpus: Corpus, **options: Any) -> "Outline":
    """What `model(data, **options)` says of this corpus. Print it."""
    return Outline(name_of(model), pose(model, corpus, options, Settings()))


@dataclass(frozen=True, repr=False, eq=False)
class Outline:
    name: str
    problem: Problem

    @cached_property
    def sites(self) -> pd.DataFrame:
        """By site, in the model's order: `role, dims, shape, plates, distribution, parents`."""
        program, data = self.problem.program, self.problem.exact
        plates: dict[str, tuple[str, ...]] = {}
        shapes: dict[str, tuple[int, ...]] = {}
        families: dict[str, str] = {}

        def arguments(**values: Any) -> dict[str, Any]:
            found: dict[str, Any] = {}
            for name, msg in trace(program.model, values.pop("(data)"), lambda msg: values[msg["name"]]).items():
                if name not in program.sites:
                    continue
                plates[name] = tuple(frame.name for frame in reversed(msg["cond_indep_stack"]))
                shapes[name] = msg["fn"].shape() if program.sites[name].role == "observed" else jnp.shape(msg["value"])
                if program.sites[name].is_words:
                    found[name] = {"topics": msg["fn"].topics}
                    for branch in msg["fn"].branches:
                        families.update(branch.families)
                        for inner, probabilities in branch.priors.items():
                            found.setdefault(inner, {"probs": []})["probs"].append(probabilities)
                elif msg["type"] == "sample":
                    found[name] = jax.tree.map(lambda x: jnp.asarray(x, float), base_of(msg["fn"]).get_args())
            return found

        def ranges(data: Data) -> tuple[Any, Any]:
            values = {
                n: msg["value"] for n, msg in run_at_centre(program.model, data)[1].items() if n in program.latent
            }
            sources.update(eval_provenance(arguments, **values, **{"(data)": data}))
            found = arguments(**values, **{"(data)": data})
            return jax.tree.map(lambda x: jnp.stack([x.min(), x.max()]), (found, values))

        sources: dict[str, Any] = {}
        numbers, values = jax.device_get(jax.jit(ranges)(data))

        def row(name: str, family: str) -> tuple[str, list[str]]:
            texts, parents = [], set()
            for key, source in sources.get(name, {}).items():
                among = [n for n in program.latent if any(n in part for part in jax.tree.leaves(source))]
                low, high = np.min(numbers[name][key]), np.max(numbers[name][key])
                text = f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
                if among:
                    itself = len(among) == 1 and np.array_equal((low, high), values[among[0]])
                    text = among[0] if itself else f"f({', '.join(among)})"
                texts.append(f"{key}={text}")
                parents |= set(among)
            return f"{family}({', '.join(texts)})", [n for n in program.latent if n in parents]

        rows = {}
        for name, site in program.sites.items():
            text, parents = row(name, site.family)
            if site.is_words:
                inner = [n for n in families if n not in rows]
                for number, each in enumerate(inner):
                    within = (*plates[name], WORD_PLATE)
                    own, above = row(each, families[each].removesuffix("Probs").removesuffix("Logits"))
                    branching = len({frozenset(part) for part in sources[each]["probs"]}) > 1
                    rows[each] = "summed out", within, (), within, own, above + inner[:number] * branching
                plates[name], parents = (*plates[name], WORD_PLATE), parents + inner
            elif name not in sources:
                parents = [n for n in program.latent if n in program.parents.get(name, ())]
                text = f"f({', '.join(parents)})" if site.role == "deterministic" else "no prior"
            role = "learned scale" if name in program.scales else site.role
            rows[name] = role, site.dims, shapes[name], plates[name], text, parents
        columns = ["role", "dims", "shape", "plates", "distribution", "parents"]
        return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("site")

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.problem.options.items())
        cells = []
        for site in self.sites.itertuples():
            shape = " × ".join(f"{size:,} {dim}" for dim, size in zip(site.dims, site.shape, strict=False))
            sign = "=" if site.role == "deterministic" else "~"
            cells.append(
                (
                    site.Index,
                    site.role,
                    shape if site.role != "summed out" else "each word",
                    f"{sign} {site.distribution}",
                )
            )
        widths = [max(len(row[n]) for row in cells) for n in range(3)]
        lines = ("  ".join([*map(str.ljust, row, widths), row[3]]) for row in cells)
        return "\n".join([f"{self.name}({options})", *(f"  {line}" for line in lines)])

    def diagram(self) -> Any:
        """The plate diagram, as a pygraphviz graph. A notebook shows it, and `.draw("model.svg")` saves it."""
        from par_ppl.diagram import plate_diagram

        return plate_diagram(self.sites)

    def prior_predictive(self, draws: int = 200, *, sites: str | Iterable[str] = (), seed: int = 0) -> "xr.DataTree":
        """For arviz: the groups `prior`, `prior_predictive` and `observed_data` of `Fit.to_arviz`."""
        from par_ppl.export import prior_to_arviz

        return prior_to_arviz(self.problem, self.sites["shape"].to_dict(), sites, draws, seed)

    def simulate(self, seed: int = 0) -> pd.DataFrame:
        """The corpus's reviews, `user, item, rating, text`, with ratings and words from one draw of the prior."""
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
