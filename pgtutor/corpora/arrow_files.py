"""Parquet files, and the Arrow files that `datasets` saves. Both are streamed."""

from pathlib import Path

from pgtutor import UserError
from pgtutor.corpora.columns import Rows, Wanted

_BATCH = 256


def read_arrow(path: Path, wanted: Wanted) -> Rows:
    import pyarrow
    import pyarrow.parquet

    kind = path.suffix.lower().removeprefix(".")
    try:
        with path.open("rb") as stream:
            if kind == "parquet":
                batches = pyarrow.parquet.ParquetFile(stream, pre_buffer=False).iter_batches(_BATCH)
            else:
                batches = pyarrow.ipc.open_stream(stream)
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{path}, row {number}", row
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise UserError(f"{path} is not a readable {kind} file: {error}") from error
