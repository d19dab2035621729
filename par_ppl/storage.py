"""What a fit file holds. docs/files.md has the format."""

import os
from collections.abc import Callable
from dataclasses import asdict, fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from par_ppl.archives import FIT, Member
from par_ppl.encoding import Covariate, Encoding, Rows
from par_ppl.posterior import FACTORS
from par_ppl.reader import Reader
from par_ppl.tables import Table

PLAIN_FIELDS = ("model_name", "built_in", "method", "seed", "status", "steps", "losses", "notes", "families")
NOT_SAVED = "(not saved)"


def write(path: str | os.PathLike[str], fit: dict[str, Any]) -> None:
    FIT.write(path, partial(_header, fit))


def _header(fit: dict[str, Any], member: Member) -> dict[str, Any]:
    header: dict[str, Any] = {name: fit[name] for name in PLAIN_FIELDS}
    header |= {"options": {}, "unsaved_options": list(fit["unsaved_options"])}
    for name, value in fit["options"].items():
        try:
            header["options"][name] = _pack(value, member)
        except TypeError:
            header["unsaved_options"].append(name)
    header["settings"] = {name: _pack_or_mark(value, member) for name, value in fit["settings"].items()}
    header["stats"] = {name: member(values) for name, values in fit["stats"].items()}
    header["rows"] = _pack_rows(fit["rows"], member)
    header["posterior"] = {
        name: {
            "kind": type(factor).__name__.lower(),
            "arrays": [member(array) for array in factor if array is not None],
        }
        for name, factor in fit["posterior"].items()
    }
    encoding: Encoding = fit["encoding"]
    header["encoding"] = {field.name: getattr(encoding, field.name) for field in fields(encoding)} | {
        "labels": {dim: labels.tolist() for dim, labels in encoding.labels.items()},
        "reader": encoding.reader and asdict(encoding.reader),
        "covariates": [asdict(covariate) for covariate in encoding.covariates],
    }
    header["tables"] = {
        name: {"dims": table.dims, "link": table.link, "value": member(table.value), "spread": member(table.spread)}
        for name, table in fit["tables"].items()
    }
    return header


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    with FIT.reading(path) as (header, member):
        encoding = header["encoding"] | {
            "labels": {dim: pd.Index(labels) for dim, labels in header["encoding"]["labels"].items()},
            "reader": header["encoding"]["reader"] and Reader(**header["encoding"]["reader"]),
            "covariates": tuple(Covariate(**covariate) for covariate in header["encoding"]["covariates"]),
        }
        return {name: header[name] for name in (*PLAIN_FIELDS, "unsaved_options")} | {
            "options": {name: _unpack(value, member) for name, value in header["options"].items()},
            "settings": {name: _unpack(value, member) for name, value in header["settings"].items()},
            "stats": {name: member(place) for name, place in header["stats"].items()},
            "encoding": Encoding(**encoding),
            "rows": _unpack_rows(header["rows"], member, len(encoding["labels"]["word"])),
            "posterior": {
                name: FACTORS[factor["kind"]](*map(member, factor["arrays"]))
                for name, factor in header["posterior"].items()
            },
            "tables": {
                name: Table(tuple(table["dims"]), member(table["value"]), member(table["spread"]), table["link"])
                for name, table in header["tables"].items()
            },
        }


def _pack_rows(rows: Rows, member: Member) -> dict[str, Any]:
    sparse = {"starts": rows.counts.indptr, "words": rows.counts.indices, "counts": rows.counts.data}
    return {
        **{name: member(getattr(rows, name)) for name in ("user", "item", "rating")},
        **{name: member(x.astype(np.min_scalar_type(int(x.max(initial=0))))) for name, x in sparse.items()},
        "covariates": {key: member(values) for key, values in rows.covariates.items()},
    }


def _unpack_rows(stored: dict[str, Any], member: Callable[[str], np.ndarray], n_words: int) -> Rows:
    user, item, rating = (member(stored[name]) for name in ("user", "item", "rating"))
    sparse = member(stored["counts"]).astype(np.float32), member(stored["words"]), member(stored["starts"])
    counts = csr_array(sparse, (len(user), n_words))
    counts.check_format()  # the kernel trusts its indices
    return Rows(user, item, rating, {key: member(place) for key, place in stored["covariates"].items()}, counts)


def _pack_or_mark(value: Any, member: Member) -> Any:
    try:
        return _pack(value, member)
    except TypeError:
        return NOT_SAVED


def _pack(value: Any, member: Member) -> Any:
    """An option as JSON. A container is tagged with its type, so that it comes back as it was."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if type(value) in (list, tuple, dict):
        items = value.items() if isinstance(value, dict) else value
        return {type(value).__name__: [_pack(item, member) for item in items]}
    if hasattr(value, "__array_namespace__") and np.asarray(value).dtype.kind in "biuf":
        return {"array": member(value)}
    raise TypeError


def _unpack(value: Any, member: Callable[[str], np.ndarray]) -> Any:
    if not isinstance(value, dict):
        return value
    [(tag, content)] = value.items()
    if tag == "array":
        return member(content)
    return {"list": list, "tuple": tuple, "dict": dict}[tag](_unpack(item, member) for item in content)
