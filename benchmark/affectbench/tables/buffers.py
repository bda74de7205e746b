"""Bytes for Arrow's readers."""

import pyarrow as pa


def arrow_file(*parts: bytes) -> pa.BufferReader:
    """A copy that Arrow owns.

    Its threads let go of a file only after the reading has returned. To let go of Python's bytes they would
    need the interpreter, and if that is exiting by then the process aborts.
    """
    buffer = pa.allocate_buffer(sum(map(len, parts)))
    with pa.FixedSizeBufferWriter(buffer) as sink:
        sink.writelines(parts)
    return pa.BufferReader(buffer)
