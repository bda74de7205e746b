"""Numbers in the narrowest form from which they come back bit for bit. A column's type says which form it has.

A model's outputs are usually float32, or decimals of a few digits, although all are float64 once they are read.
Such a decimal is kept as an integer: its digits, followed by one byte for its decimal places and its sign.
"""

import numpy as np
import pyarrow as pa

from affectbench.base.arrays import Array, Floats

_DIGITS = (3, 4, 5, 6, 9)
"""How many significant digits are tried. Nine are enough for any float32 that was written as text."""
_POWERS_OF_TEN = np.array([float(10**places) for places in range(23)])
"""All that are exact in float64. Dividing by one then rounds just as reading the decimal does."""
_SAMPLE = 32


def narrowed(values: Floats) -> pa.Array:
    """One column of finite values.

    >>> [str(narrowed(np.array(column)).type) for column in ([0.5, 0.375], [0.1, -12.3], [1 / 3])]
    ['float', 'int64', 'double']
    """
    values = np.ascontiguousarray(values, np.float64)
    sample = values[:_SAMPLE]
    with np.errstate(over="ignore", invalid="ignore"):
        single = values.astype(np.float32)
        if _identical(single.astype(np.float64), values):
            return pa.array(single)
        for digits in _DIGITS:
            if _identical(_from_decimals(_as_decimals(sample, digits)), sample):
                decimals = _as_decimals(values, digits)
                if _identical(_from_decimals(decimals), values):
                    return pa.array(decimals)
    return pa.array(values)


def widened(column: pa.ChunkedArray) -> Floats:
    """What `narrowed` was given."""
    if column.type == pa.int64():
        return _from_decimals(column.to_numpy())
    with np.errstate(invalid="ignore"):  # A damaged column may hold anything.
        return np.asarray(column.to_numpy(), np.float64)


def _as_decimals(values: Floats, digits: int) -> Array:
    sizes = np.abs(values)
    exponents = np.floor(np.log10(sizes, out=np.zeros_like(sizes), where=sizes > 0)).astype(np.int64)
    places = np.clip(digits - 1 - exponents, 0, len(_POWERS_OF_TEN) - 1)
    whole_numbers = np.rint(sizes * _POWERS_OF_TEN[places]).astype(np.int64)
    return np.asarray(whole_numbers << 8 | places << 1 | np.signbit(values))


def _from_decimals(decimals: Array) -> Floats:
    values = (decimals >> 8) / _POWERS_OF_TEN[(decimals & 0xFF) >> 1]
    return np.asarray(np.negative(values, out=values, where=(decimals & 1) == 1))


def _identical(ours: Floats, theirs: Floats) -> bool:
    """Unlike `==`, it tells 0 from -0, as a digest does."""
    return np.array_equal(ours.view(np.int64), theirs.view(np.int64))
