"""`fit`: from a model and a corpus to results."""

import warnings
from contextlib import nullcontext
from numbers import Integral
from typing import Any

import jax
import optax

from par_ppl import data as data_module
from par_ppl import models
from par_ppl.corpus import Corpus
from par_ppl.data import Data
from par_ppl.encoding import Encoding
from par_ppl.errors import ConvergenceWarning, InputError
from par_ppl.inference import laplace
from par_ppl.inference.loop import Run, deferred_interrupt
from par_ppl.inference.map import optimise
from par_ppl.inspection import inspect
from par_ppl.kernel import Lowering
from par_ppl.program import Model, Program
from par_ppl.results import Fit
from par_ppl.tables import Table

MOST_TOPICS = 1000
MAX_STEPS = 2000
TOLERANCE = 5e-5


def fit(
    model: Model,
    corpus: Corpus,
    method: str = "map",
    *,
    seed: int = 0,
    optimizer: optax.GradientTransformation | None = None,
    max_steps: int = MAX_STEPS,
    tolerance: float = TOLERANCE,
    device: str | None = None,
    kernel: Lowering | None = None,
    progress: bool = True,
    **options: Any,
) -> Fit:
    """Fit `model(data, **options)` to a corpus.

    Args:
        optimizer: Replaces the default update of every site but the learned scales.
        tolerance: The fit has converged when a step lowers the loss by less than this for each word
            and review. If `max_steps` or Ctrl-C comes first, the fit so far is returned, with a warning.
        device: "cpu" or "gpu". By default, a GPU if JAX sees one.
        kernel: "numba" or "xla". By default, the faster on the device.
    """
    _check(corpus, method, seed, max_steps, tolerance, options)
    chosen, lowering = choose_device(device, kernel)
    with jax.default_device(chosen):
        program, encoding = inspect(model, options, Encoding.of(corpus), corpus.reviews)
        if program.word_sites and corpus.vocabulary.empty:
            raise InputError("No words are left once stop words and rare words are dropped. Check the text column.")
        data = merged = data_module.build(encoding, corpus.reviews, corpus.counts, lowering=lowering)
        if program.merge_by:
            merged = data_module.merge_words(data, corpus.counts, program.merge_by)
        settings = {"seed": seed, "tolerance": tolerance, "max_steps": max_steps, "progress": progress}
        tables, run = estimate(program, encoding, data, merged, optimizer=optimizer, **settings)
    return Fit(
        model_name=getattr(getattr(model, "func", model), "__name__", type(model).__name__),
        built_in=_is_built_in(model),
        options=options,
        method=method,
        seed=int(seed),
        status=run.status,
        steps=run.steps,
        losses=run.losses,
        notes=corpus.notes,
        latent=list(program.latent),
        families=_families(program),
        encoding=encoding,
        tables=tables,
        model=model,
    )


def estimate(
    program: Program, encoding: Encoding, data: Data, merged: Data, **settings: Any
) -> tuple[dict[str, Table], Run]:
    """Optimise on `merged`, which has the same density as `data`, and tabulate on `data`."""
    state, scales, run = optimise(program, merged, **settings)
    with nullcontext() if run.status == "interrupted" else deferred_interrupt():  # it is nearly done
        tables = laplace.approximate(program, state.free | scales.free, state.totals, scales.curvature, data)
    if run.status != "converged":
        advice = "Raise max_steps." if run.status == "step limit" else "It holds what was reached."
        message = f"The fit has not converged: {run.status} at step {run.steps[-1]}. {advice}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    sizes = {dim: len(labels) for dim, labels in encoding.labels.items()}
    return {name: table.trimmed(sizes) for name, table in tables.items()}, run


def program_of(fit: Fit) -> Program:
    """The program that a fit, perhaps a loaded one, was made with."""
    model = fit.model
    if model is None and fit.built_in and fit.model_name in models.__all__:
        model = getattr(models, fit.model_name)
    if model is None:
        raise InputError(
            f"This fit is of your own model, {fit.model_name}, and a fit file holds no code. Pass the model "
            "again: --model FILE.py:NAME, or pp.load(path, model=...)."
        )
    if fit.unsaved_options:
        raise InputError(
            f"The file could not hold these options; pass them to pp.load: {', '.join(fit.unsaved_options)}."
        )
    program, _ = inspect(model, fit.options, fit.encoding)
    different = {name for name, _ in _families(program).items() ^ fit.families.items()}
    different = different or {name for name in fit.latent if program.sites[name].dims != fit.tables[name].dims}
    if different or _is_built_in(model) != fit.built_in:
        where = f": they differ in {', '.join(sorted(different))}" if different else ""
        raise InputError(f"That is not the model that was fitted, {fit.model_name}{where}.")
    return program


def _is_built_in(model: Model) -> bool:
    return any(model is getattr(models, name) for name in models.__all__)


def _families(program: Program) -> dict[str, str]:
    return {name: site.family for name, site in program.sites.items() if site.role != "deterministic"}


def _check(corpus: Corpus, method: str, seed: int, max_steps: int, tolerance: float, options: dict[str, Any]) -> None:
    if not isinstance(corpus, Corpus):
        raise InputError(f"fit needs a Corpus, not a {type(corpus).__name__}. Use Corpus.from_frame.")
    if method != "map":
        raise InputError(f"Unknown method {method!r}. Choose from: map.")
    if seed < 0 or max_steps < 1 or not tolerance > 0:
        raise InputError("seed must be 0 or more, max_steps 1 or more, and tolerance above 0.")
    for name in ("properties", "aspects", "topics"):
        count = options.get(name)
        if count is not None and not (isinstance(count, Integral) and 1 <= int(count) <= MOST_TOPICS):
            raise InputError(f"{name} must be a whole number from 1 to {MOST_TOPICS:,}, not {count!r}.")


def choose_device(name: str | None, kernel: Lowering | None) -> tuple[Any, Lowering]:
    if name not in (None, "cpu", "gpu") or kernel not in (None, "numba", "xla"):
        raise InputError("device must be 'cpu' or 'gpu', and kernel 'numba' or 'xla'.")
    try:
        device = jax.devices(name or ("cpu" if kernel == "numba" else None))[0]
    except RuntimeError:
        raise InputError(
            f"JAX finds no {str(name).upper()} here. An NVIDIA GPU needs its driver and the cuda extra: "
            'pip install ".[cuda]" in the project\'s folder. Or use the device cpu.'
        ) from None
    if kernel == "numba" and device.platform != "cpu":
        raise InputError("The numba kernel runs on the CPU only. Use kernel 'xla', or the device cpu.")
    return device, kernel or ("numba" if device.platform == "cpu" else "xla")
