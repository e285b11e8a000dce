"""A result is true only if it is solved."""

import gpuqueens


def test_a_result_is_true_only_if_it_is_solved():
    results = [gpuqueens.solve(8), gpuqueens.solve(3), gpuqueens.solve(10**7, time_limit=1e-9)]
    assert [(each.status, bool(each)) for each in results] == [
        ("solved", True),
        ("impossible", False),
        ("gave_up", False),
    ]


def test_puzzles_are_true_only_if_all_were_made():
    results = [gpuqueens.generate(6), gpuqueens.generate(3), gpuqueens.generate(6, 2, up_to_symmetry=True)]
    assert list(map(bool, results)) == [True, False, False]
