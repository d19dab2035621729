"""A table of a model's sites, with each distribution's arguments as numbers or as the sites that they come from."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpyro.ops.provenance import eval_provenance

from par_ppl.data import Data
from par_ppl.program import Program, trace
from par_ppl.sites import base_of
from par_ppl.start import run_at_centre

WORD_PLATE, SENTENCE_PLATE = "word of the review", "sentence"
COLUMNS = ["role", "dims", "shape", "plates", "distribution", "parents"]


class _Survey:
    """What one run of the model shows of each site, the sites of `word()` included."""

    def __init__(self, program: Program, data: Data) -> None:
        self.program = program
        self.plates: dict[str, tuple[str, ...]] = {}
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.inner: dict[str, dict[str, str]] = {}
        self.by_sentence: dict[str, set[str]] = {}
        self.ranges, self.own_ranges = jax.device_get(jax.jit(self._run)(data))

    def _run(self, data: Data) -> Any:
        sites = run_at_centre(self.program.model, data)[1]
        values = {name: sites[name]["value"] for name in self.program.latent}
        self.sources = eval_provenance(
            self._arguments, values={}, data=data, **{f"site {n}": x for n, x in values.items()}
        )
        return jax.tree.map(lambda x: jnp.stack([x.min(), x.max()]), (self._arguments(values, data), values))

    def _arguments(self, values: dict[str, Any], data: Data, **named: Any) -> dict[str, dict[str, Any]]:
        values = values | {key.removeprefix("site "): x for key, x in named.items()}
        sites = trace(self.program.model, data, lambda msg: values[msg["name"]])
        found: dict[str, dict[str, Any]] = {}
        for name, site in self.program.sites.items():
            msg = sites[name]
            self.plates[name] = tuple(frame.name for frame in reversed(msg["cond_indep_stack"]))
            self.shapes[name] = msg["fn"].shape() if site.role == "observed" else jnp.shape(msg["value"])
            if site.is_words:
                branches = msg["fn"].branches
                self.inner[name] = dict(pair for branch in branches for pair in branch.families)
                self.by_sentence[name] = {each for branch in branches for each in branch.by_sentence}
                found |= {n: {"probs": [b.priors[n] for b in branches if n in b.priors]} for n in self.inner[name]}
                found[name] = {"topics": msg["fn"].topics}
            elif msg["type"] == "sample":
                found[name] = jax.tree.map(lambda x: jnp.asarray(x, float), base_of(msg["fn"]).get_args())
        return found

    def parents(self, tree: Any) -> list[str]:
        return [name for name in self.program.latent if any(f"site {name}" in part for part in jax.tree.leaves(tree))]

    def distribution(self, name: str, family: str) -> str:
        texts = []
        for key in sorted(self.sources[name], key=lambda key: key != "low"):
            parents, ends = self.parents(self.sources[name][key]), jax.tree.leaves(self.ranges[name][key]) or [np.nan]
            low, high = np.min(ends), np.max(ends)
            text = f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
            if parents:
                itself = len(parents) == 1 and np.array_equal((low, high), self.own_ranges[parents[0]])
                text = parents[0] if itself else f"f({', '.join(parents)})"
            texts.append(f"{key}={text}")
        return f"{family.removesuffix('Probs').removesuffix('Logits')}({', '.join(texts)})"


def describe_sites(program: Program, data: Data) -> pd.DataFrame:
    """By site, in the model's order. `data` has no padding."""
    survey = _Survey(program, data)
    rows: dict[str, tuple[Any, ...]] = {}
    for name, site in program.sites.items():
        inner, shared = survey.inner.get(name, {}), survey.by_sentence.get(name, set())
        plates = survey.plates[name] + (SENTENCE_PLATE,) * bool(shared) + (WORD_PLATE,) * site.is_words
        for number, (each, family) in enumerate(inner.items()):
            branching = len(set(survey.sources[each]["probs"])) > 1  # so it depends on the sites before it
            parents = survey.parents(survey.sources[each]) + list(inner)[:number] * branching
            own = plates[:-1] if each in shared else plates
            rows[each] = "summed out", (), (), own, survey.distribution(each, family), parents
        if name in survey.sources:
            text, parents = survey.distribution(name, site.family), survey.parents(survey.sources[name]) + list(inner)
        else:
            parents = [other for other in program.latent if other in program.parents.get(name, ())]
            text = f"f({', '.join(parents)})" if site.role == "deterministic" else "no prior"
        role = "learned scale" if name in program.scales else site.role
        rows[name] = role, site.dims, survey.shapes[name], plates, text, parents
    return pd.DataFrame.from_dict(rows, "index", columns=COLUMNS).rename_axis("site")
