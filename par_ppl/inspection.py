"""Learn what a model is from abstract runs of it: its sites, their dimensions, what depends on what."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from types import CodeType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
from jax.extend.core import Literal
from numpyro import handlers
from numpyro.distributions import constraints
from numpyro.ops.provenance import eval_provenance

from par_ppl import data as data_module
from par_ppl.contract import ITEM_SCORES, RATING
from par_ppl.data import INDEPENDENT, PADDED, AnchorsWanted, CovariateWanted, Data, SentencesWanted
from par_ppl.encoding import Encoding
from par_ppl.errors import InputError, ModelError
from par_ppl.program import Free, Model, Program, signature_of
from par_ppl.sites import Message, Site, base_of, centre, is_latent, link_of, support_of
from par_ppl.start import run_at_centre
from par_ppl.words import Counts, Words

# No model has these sizes by chance, so an axis's length tells which dimension it is.
PROBE = {"user": 10_007, "item": 10_009, "review": 10_037, "word": 10_039}
PER_REVIEW = ("user", "item", "rating", "rated", "weight", "words", "covariates")


def inspect(
    model: Model,
    options: Mapping[str, Any],
    encoding: Encoding,
    reviews: pd.DataFrame | None = None,
    fixed: Mapping[str, Any] | None = None,
) -> tuple[Program, Encoding]:
    """The program, and the encoding with the covariates that the model asked `reviews` for, and room for any anchors.

    The sites in `fixed` become observed, at the values given.
    """
    _check_options(model, options)
    source = _spelled(getattr(getattr(model, "func", model), "__code__", None))
    model = partial(model, **options)
    if fixed:
        model = handlers.substitute(model, substitute_fn=partial(_observe, fixed))
    anchored = False
    while True:
        probe = data_module.build(encoding, encoding.encode(encoding.blank_rows(0)), lowering="xla", sizes=PROBE)
        try:
            sites, free = _find_sites(model, probe, encoding)
            break
        except CovariateWanted as wanted:
            if reviews is None:
                raise InputError(f"That is not the model that was fitted: it asks for {wanted.column!r}.") from None
            encoding = encoding.with_covariate(reviews, wanted.column, wanted.kind)
        except SentencesWanted:
            if reviews is None:
                raise InputError("That is not the model that was fitted: it draws a site once a sentence.") from None
            encoding = replace(encoding, by_sentence=True)
        except AnchorsWanted as wanted:
            if anchored:
                raise ModelError("A model can ask for only one number of anchors.") from None
            encoding, anchored = encoding.with_prior("anchors", np.zeros((wanted.count, 0))), True
    for name in fixed or {}:
        if name not in sites or sites[name].role != "observed" or not set(sites[name].dims).isdisjoint(PADDED):
            raise InputError(f"fixed takes sample sites that have no user, item, review or word axis, not {name!r}.")
    return _find_dependencies(Program(model, sites), free, probe, source), encoding


def _observe(fixed: Mapping[str, Any], msg: Message) -> Any:
    if msg["type"] != "sample" or msg["name"] not in fixed:
        return None
    given, shape = fixed[msg["name"]], msg["fn"].shape()
    try:
        value = np.broadcast_to(np.asarray(given, float), shape)
    except TypeError, ValueError:
        value = np.array(np.nan)
    least = getattr(msg["fn"].support, "lower_bound", None)
    if not np.isfinite(value).all() or (isinstance(least, int | float | np.ndarray) and (value <= least).any()):
        raise InputError(
            f"{msg['name']} cannot be fixed at {given!r}: it needs a number in its range, of the shape {shape}."
        )
    msg["is_observed"] = True
    return jnp.asarray(value)


def _check_options(model: Model, options: Mapping[str, Any]) -> None:
    accepted = signature_of(model)
    try:
        accepted.bind(None, **options)
    except TypeError as error:
        names = list(accepted.parameters)[1:]
        raise InputError(f"The model {error}. Its options are: {', '.join(names) or 'none'}.") from None
    for name, parameter in accepted.parameters.items():
        value, default = options.get(name, parameter.default), parameter.default
        if isinstance(default, bool | int | float) and isinstance(value, str):
            raise InputError(f"The option {name} takes a value like {default}, not the text {value!r}.")


def _find_sites(model: Model, probe: Data, encoding: Encoding) -> tuple[dict[str, Site], Free]:
    sites: dict[str, Site] = {}

    def run(data: Data) -> Free:
        free, messages = run_at_centre(model, data)
        declared = {name: _declared_dims(msg) for name, msg in messages.items()}
        sizes = {c.column: len(c.labels) for c in encoding.covariates if c.labels}
        for name, dims in declared.items():
            sizes |= {dim: size for dim, size in zip(dims, _shape(messages[name]), strict=True) if dim}
        for name, msg in messages.items():
            sites[name] = _site(msg, _complete_dims(name, declared[name], _shape(msg), sizes))
        return free

    free = jax.eval_shape(run, probe)
    if not free:
        raise ModelError("The model has no latent site, so there is nothing to fit.")
    return sites, free


def _site(msg: Message, dims: tuple[str, ...]) -> Site:
    name, is_words = msg["name"], isinstance(msg.get("fn"), Words)
    if (name == RATING or is_words) and not (msg.get("is_observed") and dims == ("review",)):
        raise ModelError(f"Site {name!r} must be observed, once for each review, in the review plate.")
    family = type(base_of(msg["fn"])).__name__ if msg["type"] == "sample" else msg["type"]
    if not is_latent(msg):
        return Site(name, "observed" if msg["type"] == "sample" else "deterministic", dims, family, is_words=is_words)
    if late := set(INDEPENDENT).intersection(dims[1:]):
        raise ModelError(
            f"Site {name!r} has the axes {dims}. Its {late.pop()} axis must come first: reorder its plates."
        )
    return Site(name, "latent", dims, family, link_of(support_of(msg)))


def _shape(msg: Message) -> tuple[int, ...]:
    if msg["type"] == "sample" and not is_latent(msg):
        return msg["fn"].shape()
    return jnp.shape(msg["value"])


def _declared_dims(msg: Message) -> list[str | None]:
    shape = _shape(msg)
    by_size = {size: dim for dim, size in PROBE.items()}
    names = [by_size.get(size) for size in shape]
    for frame in msg["cond_indep_stack"]:
        if frame.name in PROBE and frame.size != PROBE[frame.name]:
            raise ModelError(f"The plate {frame.name!r} must have the size data.n_{frame.name}s.")
        if msg["type"] == "sample":
            axis = frame.dim - msg["fn"].event_dim
            names[axis] = names[axis] or frame.name
    given = msg.get("infer", {}).get("dims", ())
    if len(given) > len(shape):
        raise ModelError(f"Site {msg['name']!r} has {len(shape)} axes, but its dims name {len(given)}.")
    for axis, dim in enumerate(given, -len(given)):
        names[axis] = names[axis] if names[axis] in PADDED else dim
    return names


def _complete_dims(
    site: str, declared: list[str | None], shape: tuple[int, ...], sizes: dict[str, int]
) -> tuple[str, ...]:
    """An axis with no name takes that of the only dimension with its length."""

    def guess(axis: int) -> str:
        matches = [dim for dim, size in sizes.items() if size == shape[axis] and dim not in declared]
        if site == ITEM_SCORES and "aspect" in matches:
            return "aspect"
        return matches[0] if len(matches) == 1 and shape.count(shape[axis]) == 1 else f"axis_{axis}"

    return tuple(dim or guess(axis) for axis, dim in enumerate(declared))


def _find_dependencies(program: Program, free: Free, probe: Data, source: str) -> Program:
    @jax.jit
    def outputs(free: Free, data: Data) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {"inputs": {}, "spreads": {}, "others": {}, "weights": {}, "values": {}}
        for name, msg in program.run(free, data).items():
            if msg["type"] == "deterministic":
                found["values"][name] = msg["value"]
            elif isinstance(msg["fn"], Words):
                found["weights"][name] = [msg["fn"].weights, msg["fn"].counted, msg["scale"]]
                found["inputs"][name] = found["others"][name] = [found["weights"][name][0], msg["fn"].topics]
            elif msg["type"] == "sample":
                found["inputs"][name] = [jnp.asarray(leaf, float) for leaf in jax.tree.leaves(msg["fn"])]
                found["spreads"][name], found["others"][name] = _split_arguments(base_of(msg["fn"]))
        return found

    per_review = {name: getattr(probe, name) for name in (*PER_REVIEW, "word_priors")}

    def provenance(function: Any) -> Any:
        def call(**inputs: Any) -> Any:
            data = replace(probe, **{name: inputs.pop(f"data.{name}") for name in per_review})
            return function(inputs, data)

        return eval_provenance(call, **free, **{f"data.{name}": value for name, value in per_review.items()})

    def union(tree: Any) -> frozenset[str]:
        return frozenset().union(*jax.tree.leaves(tree))

    def is_nonlinear(name: str) -> bool:
        def slopes(free: Free, data: Data) -> Any:
            return jax.jacfwd(lambda x: outputs(free | {name: x}, data)["inputs"])(free[name])

        return not union(provenance(slopes)).isdisjoint(free)

    found = provenance(outputs)
    if probe.n_seeded and "data.word_priors" not in union(found["inputs"]):
        raise InputError("This model takes no aspect words: it does not call data.seeds. The model spar does.")
    spreads, others = union(found["spreads"]), union(found["others"])

    def is_scale(name: str, site: Site) -> bool:
        if set(site.dims).isdisjoint(PADDED):
            return site.link == "log" or name in spreads or (not site.dims and is_nonlinear(name))
        return name in spreads - others and site.link != "softmax"

    scales = frozenset(name for name, site in program.latent.items() if is_scale(name, site))
    parents = {name: union(tree) & frozenset(free) for name, tree in (found["inputs"] | found["values"]).items()}
    varies_with = {
        name for name in union(found["weights"]) if name.startswith("data.") or "review" in program.sites[name].dims
    }
    reads = union([found["inputs"], found["values"], found["weights"]]) & {"data.words"}
    varies_with |= union(found["inputs"]) & reads  # such as a review's length, which merging changes
    merge_by = next((dim for dim in ("item", "user") if varies_with == {f"data.{dim}"}), None)
    merge_by = merge_by if probe.words.sentence_ends is None else None
    fingerprint = _fingerprint(program, free, probe, source)
    return Program(program.model, program.sites, parents, scales, merge_by, fingerprint, bool(reads))


def _split_arguments(fn: dist.Distribution) -> tuple[list[Any], list[Any]]:
    """Those that set the spread, such as a scale, a concentration or a covariance; and the others."""
    matrices = constraints.lower_cholesky, constraints.positive_definite
    split: tuple[list[Any], list[Any]] = [], []
    for name, value in fn.get_args().items():
        is_spread = link_of(fn.arg_constraints[name]) == "log" or fn.arg_constraints[name] in matrices
        split[not is_spread].append(value)
    return split


def _fingerprint(program: Program, free: Free, probe: Data, source: str) -> str:
    """The model's code counts too, since at another size it may take another branch."""

    def everything(free: Free, data: Data) -> Any:
        sites = program.run(free, data)
        counts = dict.fromkeys(program.word_sites, Counts(jnp.ones((1, 1)), jnp.ones((1, 1))))
        starts = [centre(msg) for msg in sites.values() if msg["type"] == "param"]
        return program.terms_of(sites, free, data, counts), starts, [msg["value"] for msg in sites.values()]

    traced = jax.make_jaxpr(everything)(free, probe)
    digest = hashlib.sha256(f"{traced}{program.sites}{source}".encode())
    for constant in _constants(traced):
        digest.update(np.asarray(constant).tobytes())
    return digest.hexdigest()


def _spelled(code: Any) -> str:
    """Python code and its constants, alike in every process. `marshal`'s bytes vary with reference counts."""
    if isinstance(code, CodeType):
        return _spelled((code.co_code, code.co_exceptiontable, code.co_names, code.co_consts))
    if isinstance(code, tuple | frozenset):
        parts = map(_spelled, code)
        return f"({', '.join(parts if isinstance(code, tuple) else sorted(parts))})"
    return repr(code)


def _constants(code: Any) -> Iterator[Any]:
    """Those of a jaxpr and of its nested calls, which its printed form leaves out."""
    yield from getattr(code, "consts", ())
    for equation in getattr(code, "eqns", ()):
        yield from (operand.val for operand in equation.invars if isinstance(operand, Literal))
        for parameter in jax.tree.leaves(equation.params):
            yield from _constants(parameter)
