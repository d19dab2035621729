"""A model function with its options, run at given values of its latent sites, and its density."""

from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from inspect import Signature, signature
from typing import Any

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import gammaln
from numpyro import handlers

from par_ppl.contract import RATING
from par_ppl.data import PADDED, Data
from par_ppl.devices import full_precision
from par_ppl.sites import Message, Site, base_of, constrain, is_latent, support_of
from par_ppl.words import Counts, Words

type Model = Callable[..., Any]
type Free = dict[str, Array]
"""The latent sites as unconstrained numbers."""

LOG_OF_PADDING = -60.0  # the log probability of a word that only pads the vocabulary


def signature_of(model: Model) -> Signature:
    """Its annotations are not evaluated, since they may name what only a type checker imports."""
    return signature(model, annotation_format=Format.STRING)


def trace(model: Model, data: Data, value_of: Callable[[Message], Any]) -> dict[str, Message]:
    """Run a model with `value_of` supplying each latent site."""

    def substitute(msg: Message) -> Any:
        if not is_latent(msg) or msg["name"] in data.held:
            return data.held.get(msg["name"])
        known = data.known.get(msg["name"])
        return value_of(msg) if known is None else jnp.where(jnp.isnan(known), value_of(msg), known)

    # numpyro's checks turn rounding in a long simplex into -inf. `Words.faults` does ours.
    with numpyro.validation_enabled(False), full_precision():
        sites = handlers.trace(handlers.substitute(model, substitute_fn=substitute)).get_trace(data)
    return {name: msg for name, msg in sites.items() if msg["type"] != "plate" and name not in data.held}


@jax.tree_util.register_static
@dataclass(frozen=True)
class Program:
    """What inference works on. Built by `inspection.inspect`.

    Two programs are equal when their models compute the same thing. So a compiled step is reused
    for a second fit, but not after an edit to the model or to a global that it reads.
    """

    model: Model = field(compare=False)
    sites: Mapping[str, Site] = field(compare=False)
    parents: Mapping[str, frozenset[str]] = field(compare=False, default_factory=dict)
    """The latent sites that each other site's distribution or value depends on."""
    scales: frozenset[str] = frozenset()
    """The latent sites that set how far others spread, and so have no useful joint mode with them."""
    merge_by: str | None = None
    """"item" or "user", if the words' mixture weights depend on that id alone."""
    fingerprint: str = ""
    reads_words: bool = field(compare=False, default=True)
    """Whether anything but the kernel reads `data.words`."""

    def __repr__(self) -> str:
        """The same in every process, for `compiling`."""
        return f"Program({self.fingerprint}, {sorted(self.scales)}, {self.merge_by})"

    @property
    def latent(self) -> dict[str, Site]:
        return {name: site for name, site in self.sites.items() if site.role == "latent"}

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        return {name: site.dims for name, site in self.sites.items()}

    @property
    def word_sites(self) -> list[str]:
        return [name for name, site in self.sites.items() if site.is_words]

    @property
    def label_sites(self) -> list[str]:
        """The classes observed for each review, other than an ordinal rating."""
        sites = (site for site in self.sites.values() if site.role == "observed" and site.dims == ("review",))
        return [s.name for s in sites if s.name != RATING and s.family.startswith(("Categorical", "Bernoulli"))]

    @property
    def word_parents(self) -> list[str]:
        return sorted({name for site in self.word_sites for name in self.parents[site]})

    @property
    def mixtures(self) -> list[str]:
        """The simplex sites that words are drawn through, and that therefore have expected counts."""
        return [name for name in self.word_parents if self.sites[name].link == "softmax" and name not in self.scales]

    @property
    def topic_sites(self) -> list[str]:
        """The mixtures that are over words."""
        return [name for name in self.mixtures if self.sites[name].dims[-1] == "word"]

    def depending_on(self, latent: Iterable[str]) -> list[str]:
        """These latent sites, and the deterministic ones that they reach."""
        wanted = set(latent)
        derived = (name for name, site in self.sites.items() if site.role == "deterministic")
        return [name for name in self.latent if name in wanted] + [n for n in derived if self.parents[n] & wanted]

    def holding(self, names: Iterable[str]) -> Program:
        """The same program with some latent sites taken out, to be given in `Data.held`."""
        held = frozenset(names)
        sites = {name: site for name, site in self.sites.items() if name not in held}
        parents = {name: parents - held for name, parents in self.parents.items() if name not in held}
        return Program(self.model, sites, parents, self.scales - held, None, f"{self.fingerprint} {sorted(held)}")

    def terms_with(self, latent: Iterable[str]) -> tuple[str, ...]:
        """The sample sites whose term of the density depends on any of these latent sites."""
        wanted = set(latent)
        terms = (name for name in self.parents if self.sites[name].role != "deterministic")
        return tuple(name for name in terms if name in wanted or self.parents[name] & wanted)

    def run(self, free: Free, data: Data, times: Free | None = None) -> dict[str, Message]:
        """The trace at `free`, whose simplex sites must be normalised. `times` multiplies some sites' values."""

        def value_of(msg: Message) -> Array:
            value = constrain(support_of(msg), free[msg["name"]])[0]
            return value * times[msg["name"]] if times and msg["name"] in times else value

        return trace(self.model, replace(data, record_inner_sites=False), value_of)

    def normalise(self, free: Free, data: Data) -> Free:
        """Shift the simplex sites' free numbers to be log probabilities."""

        def log_softmax(site: Site, logits: Array) -> Array:
            if site.dims[-1] != "word":
                return jax.nn.log_softmax(logits)
            real = data.count("word")
            return jnp.where(real, jax.nn.log_softmax(jnp.where(real, logits, -jnp.inf)), LOG_OF_PADDING)

        return {
            name: log_softmax(self.sites[name], value) if self.sites[name].link == "softmax" else value
            for name, value in free.items()
        }

    def loss(self, free: Free, data: Data) -> Array:
        """The negative log density of the free numbers. For a precise value, sum `log_terms` in float64."""
        return -total(self.log_terms(self.normalise(free, data), data))

    def log_terms(self, free: Free, data: Data, counts: Mapping[str, Counts] | None = None) -> dict[str, Array]:
        """Each site's part of the log density at normalised `free`, summed down to its first axis.

        With `counts`, words contribute `Words.lower_bound` in place of their likelihood.
        """
        return self.terms_of(self.run(free, data), free, data, counts)

    def terms_of(
        self, sites: Mapping[str, Message], free: Free, data: Data, counts: Mapping[str, Counts] | None = None
    ) -> dict[str, Array]:
        terms = {}
        for name, msg in sites.items():
            if msg["type"] != "sample":
                continue
            site = self.sites[name]
            if site.role == "observed" and not site.rows and self.parents.get(name) == frozenset():
                continue  # a constant; so a scale may be fixed past its prior's bound
            if site.is_words:
                term = msg["fn"].lower_bound(counts[name]) if counts is not None else msg["fn"].log_mass(msg["value"])
            else:
                term = _log_prob(site, msg, free.get(name), data)
            if msg["scale"] is not None:
                term *= jnp.expand_dims(msg["scale"], range(len(msg["fn"].batch_shape) - term.ndim, 0))
            times = self.counted(site, term.ndim, data) * (data.rated if name == RATING else 1)
            term = jnp.where(times > 0, times * term, 0)
            terms[name] = term.sum(range(1, term.ndim))
        return terms

    def counted(self, site: Site, ndim: int, data: Data) -> Array:
        """How many times each cell of the site's first `ndim` axes counts; 0 for padding and for known rows."""
        times = jnp.ones((1,) * ndim)
        if (known := data.known.get(site.name)) is not None:
            times *= jnp.isnan(known).reshape(len(known), -1).any(-1).reshape(-1, *(1,) * (ndim - 1))
        for axis, dim in enumerate(site.dims[:ndim]):
            if dim in PADDED:
                times *= data.count(dim).reshape(-1, *(1,) * (ndim - axis - 1))
        return times

    def words(self, free: Free, data: Data) -> dict[str, Words]:
        sites = self.run(free, data)
        return {name: sites[name]["fn"] for name in self.word_sites}

    def expected_counts(self, free: Free, data: Data) -> dict[str, Counts]:
        return {name: words.expected_counts(data.words) for name, words in self.words(free, data).items()}


def total(terms: Mapping[str, Array]) -> Array:
    return sum((term.sum() for term in terms.values()), jnp.zeros(()))


def _log_prob(site: Site, msg: Message, free: Array | None, data: Data) -> Array:
    """The site's log density, with a value for each cell that its distribution can tell apart."""
    fn = base_of(msg["fn"])
    shape = msg["fn"].shape()[: len(msg["fn"].shape()) - fn.event_dim]
    if free is None:
        return jnp.broadcast_to(fn.log_prob(msg["value"]), shape)
    if isinstance(fn, dist.Dirichlet):
        # Written out so that it can leave out padding, and never takes the logarithm of an underflow.
        real = data.count("word") if site.dims[-1] == "word" else True
        alpha = real * fn.concentration
        return (alpha * free).sum(-1) + gammaln(alpha.sum(-1)) - (real * gammaln(fn.concentration)).sum(-1)
    jacobian = constrain(msg["fn"].support, free)[1]
    return fn.log_prob(msg["value"]) + jacobian.sum(range(len(shape), jacobian.ndim))
