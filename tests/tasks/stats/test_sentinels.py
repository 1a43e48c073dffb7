import numpy as np
import pytest

from tablesurvey.tasks.stats.sentinels import suspected_codes

MEASURES = [10 + 0.37 * step for step in range(40)]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*MEASURES, -999, -9999, 9999, np.inf, -np.inf, np.nan], (-9999, -999, 9999)),
        ([2, 700, 1479, *[-200] * 5], (-200,)),
        ([1, 2, 3, 4, 5, 99, 99], (99,)),
        ([1, 2, 3, 4, 5, 99], ()),
        ([-850, 12, 865, -999, -999], ()),
        ([0, 0, 2174, 41310, 99999, 99999], ()),
        ([49, 149, 199, 249, 999, 999], ()),
        ([3, 6, *[999] * 20], ()),
        ([999, 999], ()),
        ([np.nan], ()),
        ([], ()),
    ],
)
def test_a_code_is_suspected_only_far_outside_the_rest(values, codes):
    assert suspected_codes(np.sort(values)) == codes
