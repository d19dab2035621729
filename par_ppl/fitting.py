"""`fit`: from a model and a corpus to results."""

import warnings
from numbers import Integral
from typing import Any

import jax
import optax

from par_ppl import data as data_module
from par_ppl import models
from par_ppl.corpus import Corpus
from par_ppl.encoding import Encoding
from par_ppl.errors import ConvergenceWarning, InputError
from par_ppl.inference import laplace
from par_ppl.inference.map import optimise
from par_ppl.inspection import inspect
from par_ppl.kernel import Lowering
from par_ppl.program import Model
from par_ppl.results import Fit

MOST_TOPICS = 1000


def fit(
    model: Model,
    corpus: Corpus,
    method: str = "map",
    *,
    seed: int = 0,
    optimizer: optax.GradientTransformation | None = None,
    max_steps: int = 2000,
    tolerance: float = 5e-5,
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
    chosen, lowering = _choose_device(device, kernel)
    with jax.default_device(chosen):
        program, encoding = inspect(model, options, Encoding.of(corpus), corpus.reviews)
        if program.word_sites and corpus.vocabulary.empty:
            raise InputError("No words are left once stop words and rare words are dropped. Check the text column.")
        data = merged = data_module.build(encoding, corpus.reviews, corpus.counts, lowering=lowering)
        if program.merge_by:
            merged = data_module.merge_words(data, corpus.counts, program.merge_by)
        state, scales, run = optimise(
            program, merged, optimizer=optimizer, seed=seed, tolerance=tolerance, max_steps=max_steps, progress=progress
        )
        tables = laplace.approximate(program, state.free | scales.free, state.totals, scales.curvature, data)

    if run.status != "converged":
        advice = "Raise max_steps." if run.status == "step limit" else "It holds what was reached."
        message = f"The fit has not converged: {run.status} at step {run.steps[-1]}. {advice}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    sizes = {dim: len(labels) for dim, labels in encoding.labels.items()}
    return Fit(
        model_name=getattr(model, "__name__", type(model).__name__),
        built_in=any(model is getattr(models, name) for name in models.__all__),
        options=options,
        method=method,
        seed=int(seed),
        status=run.status,
        steps=run.steps,
        losses=run.losses,
        notes=corpus.notes,
        latent=list(program.latent),
        encoding=encoding,
        tables={name: table.trimmed(sizes) for name, table in tables.items()},
        model=model,
    )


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


def _choose_device(name: str | None, kernel: Lowering | None) -> tuple[Any, Lowering]:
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
