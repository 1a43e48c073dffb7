"""Numbers such as -999 and 9999, which by convention stand for a missing value."""

from collections.abc import Collection

import numpy as np

_NINES = [10.0**digits - 1 for digits in range(2, 11)]
_DECIMAL_NINES = [999.9, 999.99, 9999.9, 9999.99, 99999.9]
_POSITIVE = [*_NINES, *_DECIMAL_NINES, 998, 9998, 99998, 888, 8888, 2**31 - 1]
NEGATIVE_NINES = frozenset(-code for code in [*_NINES, *_DECIMAL_NINES, 99.9, 99.99])
_NEGATIVE = [*(-code for code in _POSITIVE), -9, -98, -200, -999.25, -32768, -(2**31)]
CONVENTIONAL_CODES = frozenset([*_POSITIVE, *_NEGATIVE, *NEGATIVE_NINES])

# A code lies this many times as far from the nearest value as that value lies from the median.
MIN_DISTANCE = 3
# A negative code among values that are never negative needs no distance, only a few repeats.
MIN_LONE_NEGATIVES = 5
# Where most rows hold a positive code, it is an answer such as "never", and what sets rows apart.
MAX_POSITIVE_SHARE = 0.8


def suspected_codes(sorted_values: np.ndarray, known: Collection[float] = ()) -> tuple[float, ...]:
    """The conventional codes that lie far outside all other values, in ascending order.

    NaN (sorted last) and infinities are passed over. A column without such a code at either end
    costs two binary searches. A `known` code must be as far, but need not repeat.
    """
    values = sorted_values
    if values.dtype.kind == "f":
        values = values[np.searchsorted(values, -np.inf, "right") : np.searchsorted(values, np.inf)]
    counts: dict[float, int] = {}
    others = values
    for end in (0, -1):
        while len(others) and (code := float(others[end])) in CONVENTIONAL_CODES:
            first, last = (np.searchsorted(others, others[end], side) for side in ("left", "right"))
            counts[code] = int(last - first)
            others = others[last:] if end == 0 else others[:first]
    if not counts or len(others) == 0 or others[0] == others[-1]:
        return ()
    low, middle, high = (float(others[place]) for place in (0, len(others) // 2, -1))

    def is_far(code: float, n: int) -> bool:
        if code < low:
            lone = low >= 0 and code <= -98 and (n >= MIN_LONE_NEGATIVES or code in known)
            return lone or (code < 2 * min(low, 0) and low - code >= MIN_DISTANCE * (middle - low))
        # 99 is so common as a real value that it needs twice the distance.
        reach = MIN_DISTANCE * (2 if code < 100 else 1) * max(high, high - middle)
        if not code >= reach > 0 or n >= MAX_POSITIVE_SHARE * len(values):
            return False
        # Among prices such as 149 and 299, or 19.99 and 49.99, 999 is one more price.
        return np.mean((others % 10 == 9) | np.isclose(others % 1, 0.99)) <= 0.5

    # A short code that occurs once is as likely to be an outlier.
    return tuple(
        code
        for code, n in sorted(counts.items())
        if (n > 1 or abs(code) >= 999 or code in known) and is_far(code, n)
    )
