"""The rotations and reflections of a board."""

import numpy as np

from gpuqueens.core.arrays import Boards


def canonical(boards: Boards) -> Boards:
    """The lexicographically first of the eight images of each of these (count, n) boards. An empty row is -1."""
    count, n = boards.shape
    index, best, transposed = np.arange(count), boards.copy(), np.full((count, n + 1), -1).astype(boards.dtype)
    transposed[index[:, None], boards] = np.arange(n, dtype=boards.dtype)  # empty rows go to the spare last column
    transposed = transposed[:, :n]
    for image in (boards, boards[:, ::-1], transposed, transposed[:, ::-1]):
        for other in (image, np.where(image < 0, image, n - 1 - image)):
            first = index, (other != best).argmax(axis=1)
            earlier = other[first] < best[first]
            best[earlier] = other[earlier]
    return best
