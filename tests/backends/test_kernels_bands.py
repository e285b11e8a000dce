"""The kernels of a board of several bands against NumPy, after every band."""

import numpy as np
import pytest
from band_checks import PLANS, band_history, check_adoption, check_marks, check_taking_back, numpy_history


@pytest.mark.parametrize(("name", "order"), [(name, 1 + index) for index, name in enumerate(PLANS)])
def test_every_band_matches_numpy(cuda, name, order):
    assert band_history(cuda(order=order), PLANS[name]) == numpy_history(name)


def test_a_stuck_band_is_taken_back(cuda):
    check_taking_back(cuda())


def test_stored_bands_are_adopted(cuda):
    check_adoption(cuda())


@pytest.mark.parametrize("height", [64, 700])
def test_the_marks_of_bands_find_and_list_every_fault(cuda, height):
    check_marks(cuda(team_threads=32).verifier, 1500, height)


def test_the_marks_take_bands_that_are_on_the_device(cuda):
    backend = cuda()
    marks, board = backend.verifier.marks(8, 3, 32), np.array([0, 4, 7, 5, 2, 6, 1, 3], np.uint32)
    marks.add(backend.memory.from_host(board))
    assert (marks.sound, marks.fingerprint) == (True, backend.verifier.check(board[None], 3).fingerprints[0])
