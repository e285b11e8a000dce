"""Boards of several bands: their plan, their stream, and their fingerprint."""

import time
import tracemalloc

import numpy as np
import pytest
from band_checks import PLANS, check_adoption, check_marks, check_taking_back, numpy_history
from helpers import plain_fingerprint, planted

import gpuqueens
from gpuqueens.backends.choice import choose_backend
from gpuqueens.backends.numpy.backend import NumpyBackend
from gpuqueens.backends.numpy.bands import NumpyBands
from gpuqueens.backends.numpy.searcher import NumpySearcher
from gpuqueens.check import marks
from gpuqueens.check.validity import Verifier, valid_boards
from gpuqueens.core.arrays import MAX_N
from gpuqueens.core.clock import Clock
from gpuqueens.core.outcome import Stop
from gpuqueens.method.bands import Bands, band_count, band_keys, bands
from gpuqueens.method.plans import LARGEST_SINGLE_BAND
from gpuqueens.search import sizing, stream
from gpuqueens.search.bands import BandSearch
from gpuqueens.search.spec import BoardSpec

N = LARGEST_SINGLE_BAND + 1001
SIZES = [2**power + more for power in range(19, 41) for more in (-1, 0, 1) if 2**19 < 2**power + more <= MAX_N]


def test_every_size_has_a_plan_whose_numbers_fit_the_kernels():
    assert band_count(LARGEST_SINGLE_BAND) == 1
    for plan in map(bands, SIZES):
        assert plan.count * plan.height >= plan.n > (plan.count - 1) * plan.height + 2**14
        assert plan.height < 2**31 - 64
        assert np.diff(plan.zone_words).max() < 2**26 - 2


@pytest.mark.parametrize("n", [N, 10**7 + 3, 2**32 + 77])
def test_the_shares_add_up_to_every_band_and_every_zone(n):
    plan = bands(n)
    shares = np.diff(plan.shares.astype(np.int64), axis=1)
    assert shares.sum(axis=1).tolist() == [len(plan.rows(band)) for band in range(plan.count)]
    assert shares.sum(axis=0).tolist() == np.diff(plan.first_columns(plan.zone_words)).tolist()
    assert 0.45 < shares.min() / shares.mean() < shares.max() / shares.mean() < 1.5


def test_zones_that_could_share_a_diagonal_are_refused():
    with pytest.raises(ValueError, match="too narrow"):
        Bands.of(3000, 16)


def test_numpy_takes_back_and_adopts():
    check_taking_back(NumpyBackend())
    check_adoption(NumpyBackend())


@pytest.mark.parametrize("height", [32, 500])
def test_numpys_marks_find_and_list_every_fault(height):
    check_marks(Verifier(), 1000, height)


def test_only_so_many_repeats_are_listed():
    checked = Verifier().marks(3 * marks.MOST_REPEATS)
    checked.add(np.zeros(marks.MOST_REPEATS + 1, np.uint32))
    assert (checked.all_listed, len(checked.repeated())) == (True, marks.MOST_REPEATS)
    checked.add(np.zeros(9, np.uint32))
    assert (checked.all_listed, len(checked.repeated())) == (False, marks.MOST_REPEATS)


def test_solve_bands_yields_the_board_of_solve_from_the_top_down():
    result, pieces = gpuqueens.solve(N, seed=5), gpuqueens.solve_bands(N, seed=5)
    tops, columns = zip(*pieces, strict=True)
    assert list(tops) == [0, *np.cumsum([len(band) for band in columns[:-1]])]
    assert (len(tops), columns[0].dtype) == (band_count(N), np.uint32)
    assert np.array_equal(np.concatenate(columns), result.board)
    assert (pieces.status, pieces.seed, pieces.fingerprint) == ("solved", 5, result.fingerprint)
    assert int(result.fingerprint, 16) == plain_fingerprint([result.board])
    assert valid_boards(result.board[None]).all()


@pytest.mark.parametrize("problem", [1, 1000, planted(40, 1, presets=0.2)])
def test_a_small_or_constrained_board_is_one_band(problem):
    ((top, columns),) = gpuqueens.solve_bands(problem, seed=2)
    assert (top, columns.tolist()) == (0, gpuqueens.solve(problem, seed=2).board.tolist())


def test_no_board_no_band():
    pieces = gpuqueens.solve_bands(3)
    assert (list(pieces), pieces.status, pieces.fingerprint) == ([], "impossible", None)


@pytest.mark.parametrize("backend", ["native", "numpy"])
@pytest.mark.parametrize(
    ("n", "count", "options"), [(9, 300, {}), (8, 60, {"distinct": True}), (14, 5, {"uniform": True, "sweeps": 50})]
)
def test_the_fingerprint_goes_by_the_place_in_the_output(backend, n, count, options):
    boards = gpuqueens.solve_many(n, count, seed=1, batch=16, backend=backend, **options)
    assert plain_fingerprint(np.concatenate(list(boards))) == int(boards.fingerprint, 16)


def test_boards_made_side_by_side_come_in_order():
    one, several = (gpuqueens.solve_many(N, 5, seed=1, backend="native", threads=threads) for threads in (1, 3))
    boards = np.concatenate(list(several))
    assert np.array_equal(np.concatenate(list(one)), boards)
    assert (one.fingerprint, len(np.unique(boards[:, 0]))) == (several.fingerprint, 5)


def searched(plan, backend=None, **options):
    search = BandSearch(
        BoardSpec(gpuqueens.Problem(plan.n), 1, **options), backend or NumpyBackend(), Clock(), plan=plan
    )
    return stream.delivered(search, [range(1)], 1, whole=False)


def test_a_stuck_band_is_placed_again_alone():
    plan = Bands.of(6001, 8, 1, wave_slots=20, most_left=64, step_budget=7)
    *earlier, last = searched(plan)
    assert [band.boards[0].tolist() for band in earlier] == [each[0] for each in numpy_history(list(PLANS)[1])[:-1]]
    assert valid_boards(np.hstack([band.boards for band in (*earlier, last)])).all()
    assert last.restarts[0] > 0
    with pytest.raises(Stop, match=f"limit of {last.restarts[0] - 1} restarts"):
        list(searched(plan, max_restarts=int(last.restarts[0]) - 1))


def test_a_band_that_attacks_an_earlier_one_never_leaves(monkeypatch):
    search = NumpyBands._search

    def forgetful(self, band, *rest):
        self.taken[:] *= band != 2
        return search(self, band, *rest)

    monkeypatch.setattr(NumpyBands, "_search", forgetful)
    delivered = []
    with pytest.raises(gpuqueens.UnavailableError, match="failed verification"):
        delivered.extend(searched(Bands.of(6001, 8)))
    assert len(delivered) == 2


def test_a_board_that_fails_beside_others_does_not_cancel_those_before_it():
    class Faulty(NumpySearcher):
        overlaps_verifier = True

        def band_placer(self, plan):
            placer = super().band_placer(plan)
            place = placer.place

            def slowly(band, key):
                time.sleep(0.01)
                columns, swaps = place(band, key)
                return columns * (key != band_keys(1, 2, 0, plan.count)[0]), swaps

            placer.place = slowly
            return placer

    backend, finished = NumpyBackend(), []
    backend.searcher, backend.side_by_side, backend.memory.on_host = Faulty(backend.work), lambda: (3, backend), False
    search = BandSearch(BoardSpec(gpuqueens.Problem(6001), 1), backend, Clock(), count=3, plan=Bands.of(6001, 8))
    with pytest.raises(gpuqueens.UnavailableError, match="board 2 of seed 1 failed verification"):
        finished.extend(band.finished for band in stream.searched(search, [range(3)], 3))
    assert (search.queues(3), sum(finished)) == (3, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "threads", "n"), [("native", 1, 2**26), ("native", 64, 2**24), ("numpy", 1, 2**23)])
def test_peak_memory_is_under_the_plan(name, threads, n):
    backend = choose_backend(name, threads=threads)[0]
    gpuqueens.solve(N, backend=name)
    tracemalloc.start()
    assert sum(len(columns) for _, columns in gpuqueens.solve_bands(n, backend=name, threads=threads)) == n
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.75 * n < peak <= sizing.plain_bytes(n, backend)
    assert sizing.plain_bytes(10**9, backend) < (1.1 if threads == 1 and name == "native" else 1.5) * 10**9


@pytest.mark.parametrize("call", [gpuqueens.solve, gpuqueens.solve_bands])
def test_too_large_an_n_is_refused_with_the_largest_that_fits(call):
    with pytest.raises(gpuqueens.InputError, match=r"at most 1099511627776.*largest n that fits is \d+"):
        call(MAX_N + 1)
    with pytest.raises(gpuqueens.UnavailableError, match=r"largest n that fits is \d+"):
        call(MAX_N)


def test_only_a_plain_board_may_pass_32_bits():
    with pytest.raises(gpuqueens.InputError, match="with constraints has n up to 4294967295"):
        gpuqueens.Problem(2**32, queens=[(0, 1)])
    with pytest.raises(gpuqueens.InputError, match="far smaller"):
        gpuqueens.solve(2**32, engine="complete")
