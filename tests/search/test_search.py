"""The plain search on NumPy: right boards, repeatable boards, random boards."""

import hashlib
import itertools
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from helpers import ROOT, brute_force_conflicts, faulty_boards, find, keys_of, planted

import gpuqueens
from gpuqueens.backends.numpy import taken
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.numpy.diagonals import Diagonals, Queens, swap_delta
from gpuqueens.backends.numpy.repair import Repair
from gpuqueens.backends.numpy.searcher import NumpySearcher
from gpuqueens.check import validity
from gpuqueens.check.validity import valid_boards
from gpuqueens.exact import complete
from gpuqueens.method import bands, plans, rng
from gpuqueens.method.free_space import FreeSpace
from gpuqueens.search import branching, engines
from gpuqueens.search.spec import STARTS


def solve(n, **options):
    return gpuqueens.solve(n, backend="numpy", **options)


def many(n, count, **options):
    return np.concatenate(list(gpuqueens.solve_many(n, count, backend="numpy", **options)))


def test_every_n_up_to_300():
    for n in [1, *range(4, 301)]:
        result = solve(n, seed=n)
        assert (result.status, result.board.dtype, result.seed) == ("solved", np.uint32, n)
        assert sorted(result.board) == list(range(n))
        assert brute_force_conflicts(result.board) == 0


@pytest.mark.parametrize("n", [6, 8])
def test_200_seeds(n):
    boards = {tuple(solve(n, seed=seed).board) for seed in range(200)}
    assert all(brute_force_conflicts(board) == 0 for board in boards)
    assert len(boards) >= {6: 4, 8: 60}[n]


@pytest.mark.parametrize("n", [2, 3])
def test_no_solution(n):
    result = solve(n)
    assert (result.status, result.board) == ("impossible", None)


def test_known_boards_pin_the_search_version():
    """If this fails, seeds give other boards: raise SEARCH_VERSION, so that a resumed folder records the change."""
    digest = hashlib.sha256()
    for problem, start in [
        (8, "greedy"),
        (100, "greedy"),
        (5000, "greedy"),
        (70_000, "greedy"),
        (50, "random"),
        (600_000, "greedy"),
    ]:
        digest.update(many(problem, 3, seed=1, start=start).tobytes())
    rows, columns = np.indices((24, 24))
    tight = gpuqueens.Problem(24, queens=[(0, 3)], blocked=np.argwhere((rows * rows + 3 * columns) % 5 < 2)[30:])
    for engine in ("auto", "search", "complete"):
        digest.update(many(tight, 3, seed=1, engine=engine).tobytes())
    assert (plans.SEARCH_VERSION, digest.hexdigest()[:16]) == (3, "1b82209acac90b66")


def test_the_values_of_the_plans_pin_the_search_version():
    """Most limits show in no small board, but a change to any gives some seed another one."""

    def values(plan):
        names = [name for name in dir(plan) if not name.startswith("_") and name != "space"]
        return {name: int(getattr(plan, name)) for name in names}

    sizes = sorted({size + more for power in range(33) for size in (2**power, 3 << power >> 1) for more in (-1, 0, 1)})
    pinned = [values(plans.descent(n)) for n in sizes if 0 < n < 2**32]
    pinned += [values(plans.descent(n, "random")) for n in sizes if 0 < n <= plans.MAX_RANDOM_START]
    for plan in map(bands.bands, (2**19 + 1, 10**7, 10**9, 2**32, 2**40)):
        pinned.append([plan.count, plan.height, plan.zone_words[:9].tolist(), values(plan.last)])
    pinned.append([plans.LARGEST_SINGLE_BAND, plans.RUN_PATIENCE])
    for n in (8, 32, 33, 300, 600, 2049, 5000, 10**5, 10**7):
        space = FreeSpace(gpuqueens.Problem(n, queens=[(0, 1)]))
        pinned += [values(plans.descent(n, start, space)) for start in STARTS] + [values(plans.weighted(space))]
    pinned.append([plans.MAX_WEIGHTED_ROWS, engines.DESCENT_RESTARTS, engines.PROVE_RESTARTS])
    pinned.append([plans.MAX_SPARSE_ROWS, plans.MAX_WEIGHTED_SQUARES, *map(engines.shares, range(8))])
    pinned.append(
        [branching.GLANCE_ROUNDS, complete._POOL_BYTES, complete._FIRST_STEPS, complete._SHORT_ROUNDS, complete._STEPS]
    )
    assert (plans.SEARCH_VERSION, hashlib.sha256(repr(pinned).encode()).hexdigest()[:16]) == (3, "beb3202a7de5f6da")


def test_the_hash_is_splitmix64():
    state = np.arange(1, 4, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    assert rng.mix64(state).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]


@pytest.mark.parametrize("size", [1, 2, 5, 64, 1000])
def test_shuffles_are_even_permutations(size):
    orders = rng.shuffled(size, rng.restart_keys(1, np.arange(2000), np.zeros(1, int)))
    assert (np.sort(orders, axis=1) == np.arange(size)).all()
    if size == 5:
        counts = np.unique(orders, axis=0, return_counts=True)[1]
        assert len(counts) == 120
        assert counts.max() < 40


def test_the_cheap_shuffle_permutes_any_size_and_hides_the_order():
    sizes = [*range(1, 70), 1000, 4097, 100_000]
    bits = rng.draw(keys_of(3), 0, rng.JOIN)
    orders = [rng.scattered(size, bits)[-1].astype(int) for size in sizes]
    assert all(sorted(order) == list(range(size)) for order, size in zip(orders, sizes, strict=True))
    assert rng.scattered(sizes[-1], bits[-1:])[0].tolist() == orders[-1].tolist()
    for order in (orders[-1], orders[-1].argsort()):  # where a number goes, and where its neighbour goes
        for a, b in ((np.arange(10**5), order), (order[1:], order[:-1])):
            cells = np.bincount(a // 10**4 * 10 + b // 10**4)
            assert 850 < cells.min() < cells.max() < 1150


def diagonals_of(board):
    n = len(board)
    diagonals = Diagonals(n, *np.zeros((2, 2 * n), np.uint8))
    diagonals.add(Queens(np.arange(n), board))
    return diagonals


def test_count_and_delta_match_a_recount():
    random = np.random.default_rng(0)
    for n in random.integers(2, 14, 60):
        board, rows = random.permutation(n), np.arange(n)
        plan = plans.descent(int(n), "random")
        empty = Diagonals(n, *np.zeros((2, 2 * n), np.uint8))
        repair = Repair(plan, np.zeros(1, np.uint64), board.astype(np.uint32), empty, rows[None], np.array([n]))
        assert repair.conflicts[0] == brute_force_conflicts(board)
        deltas = swap_delta(diagonals_of(board), Queens(rows[:, None], board[:, None]), Queens(rows, board))
        for a, b in itertools.combinations(rows, 2):
            assert deltas[a, b] == deltas[b, a] == brute_force_conflicts(swapped(board, a, b)) - repair.conflicts[0]


def swapped(board, a, b):
    board = board.copy()
    board[[a, b]] = board[[b, a]]
    return board


@pytest.mark.parametrize("start", ["random", "greedy"])
def test_steps_never_raise_the_count_and_a_stuck_restart_ends(start):
    """A classic step makes the best of all swaps, and stops only at a local minimum."""
    n, stuck = 12, 0
    for seed in range(12):
        restarts = NumpyBackend(work=1).searcher.start(plans.descent(n, start), np.array([seed], np.uint64))
        while not isinstance(restarts.stage, Repair):
            report = restarts.advance()
        while report.phase[0] == plans.REPAIRING:
            board, before = restarts.boards[0].copy(), brute_force_conflicts(restarts.boards[0])
            best = min(brute_force_conflicts(swapped(board, a, b)) for a, b in itertools.combinations(range(n), 2))
            report = restarts.advance()
            assert report.conflicts[0] == brute_force_conflicts(restarts.boards[0]) <= before
            if start == "random":
                assert report.conflicts[0] == min(best, before)
            if report.phase[0] == plans.STUCK:
                assert best >= before or start == "greedy"
                stuck += 1
    assert stuck


def test_the_random_start_solves_1000_and_refuses_5001():
    result = solve(1000, seed=1, start="random")
    assert gpuqueens.verify(result.board).valid
    assert 150 < result.swaps < 260
    with pytest.raises(gpuqueens.InputError, match="up to n = 5000"):
        solve(5001, start="random")


@pytest.mark.parametrize(("n", "start"), [(6, "greedy"), (100, "greedy"), (700, "greedy"), (20, "random")])
def test_batch_size_changes_nothing(n, start):
    expected = find(NumpyBackend(), n, 12, start=start)
    for batch in (1, 5, 1000):
        assert find(NumpyBackend(work=999), n, 12, start=start, batch=batch) == expected


@pytest.mark.parametrize("problem", [700, planted(100, 2, presets=0.1, blocked=0.1)])
def test_the_wide_indices_of_huge_boards_change_nothing(problem, monkeypatch):
    expected = find(NumpyBackend(), problem, 3)
    monkeypatch.setattr(taken, "NARROW_WORDS", 0)
    assert find(NumpyBackend(), problem, 3) == expected


def test_the_winner_is_the_lowest_restart_that_succeeds():
    for seed in range(20):
        result = solve(6, seed=seed)
        assert solve(6, seed=seed, max_restarts=result.restarts).board.tolist() == result.board.tolist()
        if result.restarts:
            fewer = solve(6, seed=seed, max_restarts=result.restarts - 1)
            assert (fewer.status, fewer.board, fewer.restarts) == ("gave_up", None, result.restarts - 1)


def test_boards_look_random():
    n = 10**6
    first, second = (solve(n, seed=seed).board.astype(np.int64) for seed in (1, 2))
    assert (first == second).mean() < 0.01
    assert len(np.unique(np.diff(first))) > n / 2
    cells = np.bincount(np.arange(n) * 32 // n * 32 + first * 32 // n, minlength=1024)
    assert cells.mean() / 4 < cells.min() < cells.max() < 2 * cells.mean()


def test_the_density_has_no_stripes():
    """No run of 8 cells differs from the runs above and below it by half the mean density."""
    n, side = 2 * 10**6, 96
    board = solve(n, seed=1).board.astype(np.int64)
    cells = np.bincount(np.arange(n) * side // n * side + board * side // n).reshape(side, side) / (n / side**2)
    runs = np.lib.stride_tricks.sliding_window_view(cells, 8, axis=1).mean(axis=2)
    assert abs(runs[1:-1] - (runs[:-2] + runs[2:]) / 2).max() < 0.5


@pytest.mark.parametrize("n", [10, 33, 65])
def test_any_row_can_get_any_column(n):
    boards = many(n, 200 * n, seed=1)
    squares = np.bincount((np.arange(n) * n + boards).ravel(), minlength=n * n) / 200
    assert 0.2 < squares.min() < squares.max() < 2.5


def test_peak_memory_of_a_single_band_is_under_15_bytes_a_queen_and_under_the_plan():
    n = 2**19
    solve(100)
    tracemalloc.start()
    solve(n, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= NumpyBackend().searcher.restart_bytes(plans.descent(n)) <= 15 * n


def test_a_drawn_seed_repeats_its_board():
    result = solve(40)
    assert solve(40, seed=result.seed).board.tolist() == result.board.tolist()
    assert solve(40).seed != result.seed


def test_a_time_limit_gives_up():
    result = solve(10**7, time_limit=0.01)
    assert (result.status, result.board) == ("gave_up", None)
    assert "time limit" in result.reason


def test_a_wrong_board_never_leaves():
    class Faulty(NumpySearcher):
        def start(self, plan, keys):
            restarts = super().start(plan, keys)
            collect = restarts.collect
            restarts.collect = lambda *arguments: np.sort(collect(*arguments))
            return restarts

    class Careless(NumpySearcher):
        def start(self, plan, keys):
            return super().start(plans.descent(plan.n), keys)

    for searcher, problem in ((Faulty, 30), (Careless, planted(100, 2, presets=0.1))):
        backend = NumpyBackend()
        backend.searcher = searcher(backend.work)
        with pytest.raises(gpuqueens.UnavailableError, match="failed verification"):
            find(backend, problem)


def test_the_validity_check_agrees_with_brute_force():
    boards = np.array(list(itertools.product(range(5), repeat=5)))
    assert valid_boards(boards).tolist() == [brute_force_conflicts(board) == 0 for board in boards]
    assert not valid_boards(np.array([[1, 3, 0, 6], [1, 3, -4, 2]])).any()


@pytest.mark.parametrize("whole", [0, 1000])
def test_the_validity_check_finds_every_kind_of_fault(monkeypatch, whole):
    monkeypatch.setattr(validity.Verifier, "largest_whole", whole)
    boards, expected = faulty_boards(300)
    assert [valid_boards(board[None])[0] for board in boards] == expected
    for wrap in (2**32, -(2**32)):
        assert not valid_boards(boards[-1:].astype(np.int64) + wrap * (np.arange(300) == 7))[0]


def test_a_stream_is_the_same_whatever_its_length():
    boards = many(30, 1000, seed=4)
    assert boards.shape == (1000, 30)
    assert valid_boards(boards).all()
    assert many(30, 10, seed=4).tolist() == boards[:10].tolist()
    assert solve(30, seed=4).board.tolist() == boards[0].tolist()


def test_distinct_is_an_ordered_filter_that_gives_up():
    everything = list(dict.fromkeys(map(tuple, many(8, 5000, seed=2))))
    assert len(everything) == 92
    assert list(map(tuple, many(8, 92, seed=2, distinct=True))) == everything
    stream = gpuqueens.solve_many(8, 93, seed=2, distinct=True, backend="numpy")
    assert stream.status is None
    assert list(map(tuple, np.concatenate(list(stream)))) == everything
    assert (stream.status, stream.found, stream.seed) == ("gave_up", 92, 2)
    assert "exactly 92 solutions" in stream.reason
    assert len(many(70, 3, distinct=True)) == 3


def test_a_stream_ends_at_the_first_board_that_needs_too_many_restarts():
    restarts = find(NumpyBackend(), 10, 200, seed=3)[1]
    stream = gpuqueens.solve_many(10, 200, seed=3, max_restarts=8, backend="numpy")
    assert 0 < sum(map(len, stream)) == next(index for index, used in enumerate(restarts) if used > 8)
    assert stream.status == "gave_up"


@pytest.mark.parametrize(
    "arguments",
    [
        *({"n": n} for n in (0, -5, 2.5, "8", True, 2**40 + 1)),
        {"seed": -1},
        {"seed": 2**64},
        {"backend": "gpu"},
        {"start": "lucky"},
        {"batch": 0},
        {"time_limit": 0},
        {"time_limit": float("nan")},
        {"max_restarts": -1},
        {"device": 0},
        {"device_array": True},
    ],
)
def test_bad_arguments(arguments):
    with pytest.raises(gpuqueens.InputError, match=next(iter(arguments))):
        gpuqueens.solve(**{"n": 8, "backend": "numpy"} | arguments)


def test_a_result_is_a_picture_in_jupyter():
    assert solve(planted(8, 1, presets=0.3))._repr_mimebundle_()["image/png"].startswith("iVBOR")
    assert solve(3)._repr_mimebundle_() == {}


def test_the_library_is_silent_and_imports_little():
    code = (
        "import sys, gpuqueens; [getattr(gpuqueens, name) for name in gpuqueens.__all__];"
        "gpuqueens.solve(50, backend='numpy'); assert not {'cupy', 'dask', 'PIL', 'ortools'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_one_key_is_the_same_alone_and_among_others():
    numbers, restarts = np.array([[0], [7], [2**62]]), np.array([0, 3])
    for seed in (0, 5, 2**64 - 1):
        keys = rng.restart_keys(seed, numbers, restarts)
        for i, j in np.ndindex(3, 2):
            assert rng.restart_keys(seed, numbers[i : i + 1], restarts[j : j + 1]).tolist() == [[keys[i, j]]]
