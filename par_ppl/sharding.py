"""Reviews split across devices, on one host or several.

XLA's partitioner shares out all that a model does with a review, and sums the gradients. Only the kernel
needs telling, because each device's entries are counted from its own first review.
"""

import zlib
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
lazy from jax.experimental.multihost_utils import process_allgather

from par_ppl.data import Data, padded_size
from par_ppl.kernel.bag import AXIS, Bag


def split(data: Data, devices: list[Any], *, words: bool) -> Data:
    """Each process passes the same data, and its devices take their parts. Without `words`, each has all of those."""
    mesh = Mesh(np.array(devices), [AXIS])

    def put(tree: Any, *axes: str) -> Any:
        sharding = NamedSharding(mesh, PartitionSpec(*axes))
        return jax.tree.map(lambda x: jax.make_array_from_callback(x.shape, sharding, x.__getitem__), tree)

    own = {name: getattr(data, name) for name in ("user", "item", "rating", "rated", "weight", "covariates")}
    own |= {"words": _in_parts(data.words, mesh)} if words else {}
    absent: Any = dict.fromkeys(own)
    return replace(put(replace(data, **absent)), **put(own, AXIS))


def _in_parts(bag: Bag, mesh: Mesh) -> Bag:
    """A bag for each device, all of one size, end to end."""
    ends = np.asarray(bag.ends).reshape(mesh.size, -1)
    cuts = np.append(0, ends[:, -1])

    def joined(parts: list[Any], mode: Any = "constant") -> Any:
        size = padded_size(max(map(len, parts)), "token")
        return np.concatenate([np.pad(part, (0, size - len(part)), mode) for part in parts])

    sentences = None
    if bag.sentence_ends is not None:
        stops = np.unique(bag.sentence_ends)
        own = np.split(stops, np.searchsorted(stops, cuts, "right"))[1:-1]
        parts = [x - cut if len(x) else np.zeros(1, int) for x, cut in zip(own, cuts, strict=False)]
        sentences = joined(parts, "edge").astype(np.int32)
    words, counts = (joined(np.split(x, cuts)[1:-1]) for x in (bag.words, bag.counts))
    local: Any = (ends - cuts[:-1, None]).ravel().astype(np.int32)
    return Bag(local, words, counts, bag.lowering, sentences, mesh)


def agree(value: Any) -> bool:
    """Whether every process has a value with the same repr."""
    return len(set(of_each_process(zlib.crc32(repr(value).encode())))) == 1


def of_each_process(number: int) -> list[int]:
    """They must all call it."""
    if jax.process_count() == 1:
        return [number]
    return process_allgather(np.uint32(number)).tolist()
