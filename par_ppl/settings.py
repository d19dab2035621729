"""The arguments of `pp.fit` that say how to fit, with their defaults and their checks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from par_ppl.errors import InputError

METHODS = {"map": "MAP", "svi": "SVI", "nuts": "NUTS", "gibbs-em": "Gibbs-EM"}
ONLY_FOR = {
    "optimizer": ("map", "svi"),
    "guide": ("svi",),
    **dict.fromkeys(("sites", "chains", "warmup", "draws"), ("nuts",)),
}
LEAST = {"seed": 0, "max_steps": 1, "chains": 1, "warmup": 1, "draws": 4}
TOLERANCE = 5e-5


def check_whole(least: int, **values: Any) -> None:
    for name, value in values.items():
        if not (isinstance(value, Integral) and int(value) >= least):
            raise InputError(f"{name} must be {least} or more, and whole, not {value!r}.")


def site_names(sites: Any) -> list[str]:
    if not isinstance(sites, Iterable):
        raise InputError(f"sites must be a site's name or a list of them, not {sites!r}.")
    return [sites] if isinstance(sites, str) else list(sites)


@dataclass(frozen=True)
class Settings:
    """`pp.fit` says what each means."""

    seed: int = 0
    optimizer: Any = None
    max_steps: int | None = None
    tolerance: float = TOLERANCE
    fixed: Mapping[str, Any] | None = None
    guide: Any = None
    sites: str | Iterable[str] | None = None
    chains: int = 4
    warmup: int = 300
    draws: int = 500
    device: str | None = None
    kernel: Any = None
    progress: bool = True

    @classmethod
    def checked(cls, method: str, **given: Any) -> Settings:
        """None stands for the default."""
        if method not in METHODS:
            raise InputError(f"Unknown method {method!r}. Choose from: {', '.join(METHODS)}.")
        given = {name: value for name, value in given.items() if value is not None}
        for name, value in given.items():
            if method not in ONLY_FOR.get(name, METHODS):
                raise InputError(f"{name} is for the method {' or '.join(ONLY_FOR[name])}, not {method}.")
            if name in LEAST:
                check_whole(LEAST[name], **{name: value})
        if not (isinstance(tolerance := given.get("tolerance", TOLERANCE), Real) and float(tolerance) > 0):
            raise InputError("tolerance must be a number above 0.")
        if not callable(given.get("guide", print)):
            raise InputError("guide must be a function, or an autoguide's class such as AutoNormal.")
        if not isinstance(given.get("fixed", {}), Mapping):
            raise InputError("fixed must give sites their values, as in {'noise_scale': 0.5}.")
        if given.get("device") == "all" and method not in ("map", "svi"):
            raise InputError(f"The device all is for the method map or svi, not {method}.")
        if "sites" in given:
            given["sites"] = site_names(given["sites"])
        return cls(**given)

    def changed(self) -> dict[str, Any]:
        """What a fit keeps: those that are not at their defaults, and bear on the result on any machine."""
        skipped = ("seed", "device", "kernel", "progress")
        values = {field: getattr(self, field.name) for field in fields(self) if field.name not in skipped}
        return {field.name: value for field, value in values.items() if value is not None and value != field.default}

    def of_loop(self, max_steps: int) -> dict[str, Any]:
        """For an optimiser whose own limit is `max_steps`."""
        limit = self.max_steps or max_steps
        return {"seed": self.seed, "tolerance": self.tolerance, "max_steps": limit, "progress": self.progress}
