"""The rotations and reflections of a board."""

import numpy as np

from gpuqueens.core.arrays import Boards


def canonical(boards: Boards) -> Boards:
    """The lexicographically first of the eight images of each of these (count, n) permutations."""
    count, n = boards.shape
    index, best, transposed = np.arange(count), boards.copy(), np.empty_like(boards)
    transposed[index[:, None], boards] = np.arange(n, dtype=boards.dtype)
    for image in (boards, boards[:, ::-1], transposed, transposed[:, ::-1]):
        for other in (image, n - 1 - image):
            first = index, (other != best).argmax(axis=1)
            earlier = other[first] < best[first]
            best[earlier] = other[earlier]
    return best
