"""The reviews' texts, kept compressed in blocks, since most questions quote few of them or none."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from par_ppl.cores import in_parallel

BLOCK = 4096  # texts


class Texts(NamedTuple):
    blocks: tuple[np.ndarray, ...]
    """Each is the bytes of a Parquet file."""
    sizes: tuple[int, ...]

    @classmethod
    def of(cls, texts: pd.Series) -> Texts:
        def compressed(part: pd.Series) -> np.ndarray:
            options = {"compression_level": 1, "use_dictionary": False, "write_statistics": False}
            pq.write_table(pa.table({"text": part}), sink := pa.BufferOutputStream(), compression="zstd", **options)
            return np.array(sink.getvalue()).view(np.uint8)

        parts = [texts.iloc[start : start + BLOCK] for start in range(0, len(texts), BLOCK)]
        blocks = in_parallel(compressed, parts)
        pa.default_memory_pool().release_unused()
        return cls(tuple(blocks), tuple(map(len, parts)))

    def then(self, later: Texts) -> Texts:
        return Texts(self.blocks + later.blocks, self.sizes + later.sizes)

    def where(self, chosen: np.ndarray) -> pd.Series:
        """Those under a mask, indexed by their places."""

        def read(pair: tuple[np.ndarray, np.ndarray]) -> list[pa.Array]:
            block, mask = pair
            return pq.ParquetFile(pa.BufferReader(block)).read()["text"].filter(mask).chunks if mask.any() else []

        parts = in_parallel(read, zip(self.blocks, np.split(chosen, np.cumsum(self.sizes)[:-1]), strict=True))
        found = pa.chunked_array([chunk for part in parts for chunk in part], pa.large_string())
        return pd.Series(found, dtype="str").set_axis(np.flatnonzero(chosen))
