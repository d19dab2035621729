"""Parquet, within the limit on size."""

import io
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from par_ppl.limits import check_size

BATCH = 4096  # rows


def parquet_tables(file: Any) -> Iterator[pa.Table]:
    stored, table = file.seek(0, io.SEEK_END), pq.ParquetFile(file, pre_buffer=False)
    declared = sum(table.metadata.row_group(number).total_byte_size for number in range(table.num_row_groups))
    check_size(max(declared, table.metadata.num_rows), stored)
    size = 0
    for batch in table.iter_batches(BATCH):
        check_size(size := size + batch.nbytes, stored)  # a cell that repeats is declared only once
        yield pa.Table.from_batches([batch])
