import numpy as np
import pytest
from numpy.testing import assert_array_equal

from themery.kernels.cluster_packing import pack_rows, packed_room, unpack_rows


@pytest.mark.parametrize("width", [16, 64, 112, 10_000])
def test_chosen_rows_come_back_whole_and_the_rest_are_left(width):
    rng, rows = np.random.default_rng(0), np.array([4, 0, 1, 3])
    table = rng.integers(1, 2**31, (5, width), np.int32)
    table[:4] *= rng.random((4, width)) < [[0], [0.1], [0.5], [0.9]]
    packed, target = np.empty(packed_room(4, width), np.uint16), np.full_like(table, 7)
    used = pack_rows(table, rows, np.empty(width, np.int32), packed)
    assert used == 4 + 3 * np.count_nonzero(table[rows])
    assert unpack_rows(target, rows, np.frombuffer(packed[:used].tobytes(), np.uint16)) == used
    table[2] = 7
    assert_array_equal(target, table)
