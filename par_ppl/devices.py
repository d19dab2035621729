"""Which device runs a model, with which kernel, and at what precision."""

from contextlib import AbstractContextManager
from typing import Any

import jax

from par_ppl.errors import InputError
from par_ppl.kernel import Lowering


def choose_device(name: str | None = None, kernel: Lowering | None = None) -> tuple[Any, Lowering]:
    """With neither given, JAX's default device: that of `jax.default_device`, or else a GPU if there is one."""
    if name not in (None, "cpu", "gpu", "all") or kernel not in (None, "numba", "xla"):
        raise InputError("device must be 'cpu', 'gpu' or 'all', and kernel 'numba' or 'xla'.")
    wanted = (name != "all" and name) or ("cpu" if kernel == "numba" else jax.config.jax_default_device)
    try:
        device: Any = wanted if isinstance(wanted, jax.Device) else jax.local_devices(backend=wanted)[0]
    except RuntimeError as error:
        if wanted is None:
            raise InputError(f"JAX could not start its devices. {error}") from None
        raise InputError(
            f"JAX finds no {str(wanted).upper()} here. An NVIDIA GPU needs its driver and the cuda extra: "
            'pip install ".[cuda]" in the project\'s folder. Or use the device cpu.'
        ) from None
    if kernel == "numba" and device.platform != "cpu":
        raise InputError("The numba kernel runs on the CPU only. Use kernel 'xla', or the device cpu.")
    return device, kernel or ("numba" if device.platform == "cpu" else "xla")


def full_precision() -> AbstractContextManager[None]:
    """Keeps a GPU from rounding the factors of a matrix product to 10 bits, unless the user has set a precision."""
    ours = None if choose_device()[0].platform == "cpu" else "highest"
    return jax.default_matmul_precision(jax.config.jax_default_matmul_precision or ours)
