"""Counts and examples against a look at every pair."""

import itertools
import sys
import tracemalloc
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import brute_force_conflicts

from gpuqueens import Problem, verify
from gpuqueens.check import conflicts
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.formats.model import Reading, from_queens
from gpuqueens.formats.reading import read_file
from gpuqueens.formats.report import check


def every_attack(queens):
    found = []
    for (a, b), (c, d) in itertools.combinations(sorted(queens), 2):
        shared = {"row": a == c, "column": b == d, "diagonal": a - b == c - d, "antidiagonal": a + b == c + d}
        found += [((a, b), (c, d), kind) for kind in shared if shared[kind]][:1]
    return found


def agrees(verdict, queens):
    attacks = every_attack(queens)
    first = sorted(set(attacks), key=lambda attack: ("diagonal" in attack[2], attack))[:5]
    return +Counter(verdict.by_kind) == Counter(kind for *_, kind in attacks) and list(verdict.attacks) == first


def test_known_counts():
    verdict = verify(np.array([2, 1, 6, 5, 4, 3, 8, 7]) - 1)
    assert (verdict.valid, verdict.n, verdict.conflicts) == (False, 8, 14)
    assert verdict.by_kind == {"row": 0, "column": 0, "diagonal": 6, "antidiagonal": 8}
    assert not verdict
    assert verify([1, 3, 0, 2])
    assert verify([0]).valid
    assert verify(range(65_537)).conflicts == 2_147_516_416
    assert verify(np.zeros(200_000, np.uint8)).by_kind["column"] == 19_999_900_000


@pytest.mark.parametrize("small", [False, True], ids=["one pass", "many passes"])
def test_random_boards(small, monkeypatch):
    if small:
        monkeypatch.setattr(conflicts, "_LEAST_WINDOW", 1)
        monkeypatch.setattr(conflicts, "_CHUNK", 7)
    rng = np.random.default_rng(5)
    for n in rng.integers(1, 40, 250):
        board = rng.permutation(n) if rng.random() < 0.5 else rng.integers(0, n, n)
        verdict = verify(board)
        assert verdict.conflicts == brute_force_conflicts(board)
        assert verdict.valid == (verdict.conflicts == 0)
        assert agrees(verdict, enumerate(board.tolist()))


def test_random_sets_of_squares():
    rng = np.random.default_rng(6)
    for _ in range(300):
        n, count = int(rng.integers(1, 6)), int(rng.choice([1, 2, 30]))
        boards = []
        for _ in range(count):
            rows = np.arange(n) if rng.random() < 0.5 else rng.integers(0, n, rng.integers(1, n + 3))
            boards.append(list(zip(rows.tolist(), rng.integers(0, n, len(rows)).tolist(), strict=True)))
        table = rng.permutation([(at, *queen) for at, queens in enumerate(boards) for queen in queens])
        report = check(from_queens(*table.T, form="", n=n, count=count, base=0))
        assert report.bad.tolist() == [at for at, b in enumerate(boards) if len(b) != n or every_attack(b)]
        assert report.conflicts == sum(len(every_attack(queens)) for queens in boards)
        for fault in report.faults:
            queens = boards[fault.index]
            assert len(set(queens)) < len(queens) or agrees(fault.verdict, queens)
            assert set(fault.empty_rows) == set(range(n)) - {row for row, _ in queens}


def test_many_large_boards_are_all_counted():
    boards = np.tile(np.arange(33_000), (12, 1))
    assert check(Reading("", 33_000, 12, 0, boards)).conflicts == 12 * 33_000 * 32_999 // 2


def test_a_board_may_fail_for_a_constraint_alone():
    reading = Reading("", 4, 2, 0, np.array([[1, 3, 0, 2], [2, 0, 3, 1]]))
    report = check(reading, problem=Problem(4, queens=[(0, 1)]))
    assert (report.bad.tolist(), report.conflicts) == ([1], 0)


def test_an_attacked_npy_takes_under_two_bytes_a_queen(tmp_path):
    n = 4_000_000
    np.save(tmp_path / "board.npy", np.arange(n, dtype=np.uint32))
    tracemalloc.start()
    report = check(read_file(tmp_path / "board.npy"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert report.conflicts == n * (n - 1) // 2
    assert peak < 2 * n


def test_a_device_array_is_fetched():
    class DeviceArray:
        __cuda_array_interface__ = None

        def get(self):
            return np.array([1, 3, 0, 2], np.uint32)

    assert verify(DeviceArray()).valid


class Packed:
    """Offers DLPack and nothing else. On a GPU, it may or may not make a copy on the host when asked."""

    def __init__(self, board, device=1, copies=True):
        self.board, self.device, self.copies = np.array(board), device, copies

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, **options):
        if self.device != 1 and not (self.copies and options.get("dl_device") == (1, 0)):
            raise BufferError("not on the host")
        return self.board.__dlpack__(**options)


@pytest.mark.parametrize("device", [1, 2])
def test_any_dlpack_array(device):
    assert verify(Packed([1, 3, 0, 2], device)).valid
    assert verify(Packed([0, 1, 2, 3], device)).conflicts == 6


def test_other_gpu_arrays_go_through_cupy(monkeypatch):
    interface = SimpleNamespace(__cuda_array_interface__={}, board=np.array([1, 3, 0, 2]))
    for array, call in ((interface, "asarray"), (Packed([1, 3, 0, 2], 2, copies=False), "from_dlpack")):
        cupy = SimpleNamespace(**{call: lambda array: SimpleNamespace(get=lambda: array.board)})
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        assert verify(array).valid
        monkeypatch.setitem(sys.modules, "cupy", None)
        with pytest.raises(UnavailableError, match="needs CuPy"):
            verify(array)


@pytest.mark.parametrize(
    ("board", "cause"),
    [
        ([], "from 1 to"),
        ([2, 4, 1, 3], "subtract 1"),
        ([1, -1], "column -1, in row 1"),
        ([0, 1.5], "1.5, in row 1"),
        ([0, float("nan")], "nan"),
        ([0, float("inf")], "inf"),
        ([0, 2**70], "integers"),
        ([True, False], "integers"),
        ([[0, 1], [1]], "flat"),
        (np.eye(4, dtype=int), "shape"),
        (None, "NoneType"),
        ("board.txt", "load"),
    ],
)
def test_what_is_not_a_board(board, cause):
    with pytest.raises(InputError, match=cause):
        verify(board)
