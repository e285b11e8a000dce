"""What the Python functions do with odd arguments, and at odd moments."""

import pytest

import gpuqueens
from gpuqueens import Problem


def test_a_closed_stream_says_so():
    for taken in (0, 1):
        stream = gpuqueens.solve_many(8, 10**9)
        assert [len(next(stream)) > 0 for _ in range(taken)] == [True] * taken
        stream.close()
        assert (stream.status, stream.reason, list(stream)) == ("gave_up", "the stream was closed", [])
    stream = gpuqueens.solve_many(8, 1)
    next(stream)
    stream.close()
    assert stream.status == "solved"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: gpuqueens.verify([0], "p.json"), "load_problem"),
        (lambda: gpuqueens.show([0], 1), "must be a Problem"),
        (lambda: gpuqueens.show([0], Problem(2)), "n = 2"),
        (lambda: gpuqueens.load(3), "must be a string"),
        (lambda: gpuqueens.save([0], "a.txt"), "not text"),
        (lambda: gpuqueens.solve_many(8, 2, shard=(0, 2)), "give output"),
    ],
)
def test_an_argument_of_the_wrong_kind(call, words):
    with pytest.raises(gpuqueens.InputError, match=words):
        call()


def test_equal_problems_are_equal():
    one, same = Problem(8, blocked=[(1, 2), (0, 0)]), Problem(8, blocked=[(0, 0), (1, 2), (0, 0)])
    assert one == same
    assert len({one, same, Problem(9, blocked=one.blocked), Problem(8, queens=one.blocked), Problem(8), 8}) == 5


def test_boards_results_and_problems_draw():
    problem = Problem(4, queens=[(0, 1)], blocked=[(1, 0)])
    assert str(gpuqueens.show(problem)).splitlines()[1:3] == ["1 . Q@. :", "2 # . : ."]
    assert problem._repr_mimebundle_() == gpuqueens.show(problem)._repr_mimebundle_()
    result = gpuqueens.solve(problem)
    assert result._repr_mimebundle_() == gpuqueens.show([1, 3, 0, 2], problem)._repr_mimebundle_()
    assert result._repr_mimebundle_() != problem._repr_mimebundle_()
    assert "image/png" in Problem(10**9, queens=[(0, 0)])._repr_mimebundle_()


def test_streams_estimates_and_scores_are_true_only_if_all_is_well():
    whole, short = gpuqueens.solve_many(6, 4, distinct=True), gpuqueens.solve_many(6, 5, distinct=True)
    assert not whole
    assert [sum(map(len, stream)) for stream in (whole, short)] == [4, 4]
    assert (bool(whole), bool(short)) == (True, False)
    assert gpuqueens.estimate(8, error=0.2, seed=1)
    assert not gpuqueens.estimate(100, time_limit=1e-9)
    assert gpuqueens.verify_many([[1, 3, 0, 2]])
    assert not gpuqueens.verify_many([[1, 3, 0, 2], [0, 1, 2, 3]])


@pytest.mark.parametrize("name", ["x.csv", "x.npy", "x.png", "x.mps"])
def test_a_problem_is_not_saved_under_the_name_of_another_kind(name, tmp_path):
    with pytest.raises(gpuqueens.InputError, match="cannot be saved as"):
        gpuqueens.save_problem(tmp_path / name, gpuqueens.Problem(4))
    assert not list(tmp_path.iterdir())
