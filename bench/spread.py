"""How evenly the search finds the 92 solutions of n = 8."""

import common  # noqa: F401
import numpy as np

import gpuqueens

COUNT = 10**6

for start in ("greedy", "random"):
    boards = np.concatenate(list(gpuqueens.solve_many(8, COUNT, seed=1, start=start)))
    shares = np.unique(boards, axis=0, return_counts=True)[1] * 92 / COUNT
    print(f"{start}: {len(shares)} solutions in {COUNT} boards, {shares.min():.2f} to {shares.max():.2f} x even")
