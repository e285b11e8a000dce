"""The bytes of each format, that they read back, and what a stopped write leaves."""

import itertools
import json
import os
import resource
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT

from gpuqueens import load, save
from gpuqueens.cli.json_output import list_chunks
from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.formats import digits, encoders
from gpuqueens.formats.model import MAX_GRID
from gpuqueens.formats.reading import read_file
from gpuqueens.formats.report import check
from gpuqueens.formats.writing import BoardWriter, choose_format

BOARDS = np.array([[1, 3, 0, 2], [2, 0, 3, 1]], np.uint32)
MANY = ["list", "grid", "json", "csv", "npy"]
GRID = ". Q . .\n. . . Q\nQ . . .\n. . Q .\n"


@pytest.mark.parametrize(
    ("format", "count", "text"),
    [
        ("list", None, "[2,4,1,3]\n"),
        ("lines", None, "2\n4\n1\n3\n"),
        ("grid", None, GRID),
        ("json", None, '{"n":4,"base":1,"board":[2,4,1,3]}\n'),
        ("csv", None, "row,column\n1,2\n2,4\n3,1\n4,3\n"),
        ("none", 2, ""),
        ("list", 2, "[2,4,1,3]\n[3,1,4,2]\n"),
        ("grid", 2, GRID + "\n. . Q .\nQ . . .\n. . . Q\n. Q . .\n"),
        ("json", 2, '{"n":4,"base":1,"boards":[\n[2,4,1,3],\n[3,1,4,2]\n]}\n'),
        ("csv", 2, "board,row,column\n1,1,2\n1,2,4\n1,3,1\n1,4,3\n2,1,3\n2,2,1\n2,3,4\n2,4,2\n"),
    ],
)
def test_the_promised_text(format, count, text, capsys):
    with BoardWriter(None, 4, format=format, count=count) as writer:
        writer.write(BOARDS[: count or 1])
        writer.commit()
    assert (capsys.readouterr().out, writer.written) == (text, count or 1)


def test_digits_at_every_length():
    edges = [0, 2**31, 2**32 - 1, *(10**power + step for power in range(10) for step in (-1, 0, 1))]
    for largest in edges:
        values = np.array([edge for edge in edges if edge <= largest], np.uint32)
        cells = np.empty((len(values), digits.cells_for(largest)), np.uint32)
        digits.spell(values, b",", cells)
        assert digits.squeeze(cells).decode() == "".join(f"{value}," for value in values)


@pytest.mark.parametrize("n", [1, 10, 999, 1000, 32768, 70_000])
def test_list_chunks(n):
    board = np.random.default_rng(n).permutation(n).astype(np.uint32)
    for base in (0, 1):
        assert b"".join(list_chunks(board, base)).decode() == str((board + base).tolist()).replace(" ", "")


@pytest.mark.parametrize("format", [*MANY, "lines"])
def test_every_format_reads_back(format, tmp_path):
    rng, path = np.random.default_rng(4), tmp_path / "board"
    sizes = [1, 3, 4, 5, 8, 9, 10, 16, 100, 600 if format == "grid" else 40_000]
    for n, count, base in itertools.product(sizes, [None, 1, 2, 3, 4, 8], [0, 1]):
        if count and (format == "lines" or (n > 100 and count != 2)):
            continue
        boards = np.array([rng.permutation(n) for _ in range(count or 1)])
        save(path, boards if count else boards[0], format=format, base=base)
        assert read_file(path).columns.tolist() == boards.tolist(), (n, count, base)


@pytest.mark.parametrize("format", [*MANY, "lines"])
def test_solutions_read_back_with_no_doubt(format, tmp_path):
    for boards in (BOARDS[0], [0], BOARDS[:1], BOARDS, np.tile(BOARDS, (2, 1)), [[0]], [[0]] * 2, [[0]] * 4):
        for base in (0, 1) if format != "lines" or np.ndim(boards) == 1 else ():
            save(tmp_path / "board", boards, format=format, base=base)
            report = check(read_file(tmp_path / "board"))
            assert (report.valid, report.notes) == (True, ())
            assert report.reading.columns.shape == np.atleast_2d(boards).shape


def test_suffixes_and_shapes(tmp_path):
    assert [choose_format(name, None) for name in ("a.NPY", "a.csv", "a.txt", None)] == [
        "npy",
        "csv",
        "list",
        "list",
    ]
    assert choose_format("a.npy", "grid") == "grid"
    for name, boards in itertools.product(["a.npy", "a.json", "a.csv"], [BOARDS[0], BOARDS[:1], BOARDS]):
        save(tmp_path / name, boards)
        loaded = load(tmp_path / name)
        assert (loaded.dtype, loaded.tolist(), loaded.flags.writeable) == (np.uint32, boards.tolist(), True)
    np.save(tmp_path / "b.npy", BOARDS)
    assert (tmp_path / "a.npy").read_bytes() == (tmp_path / "b.npy").read_bytes()


def test_load_refuses_a_row_with_no_queen(tmp_path):
    (tmp_path / "grid").write_text(GRID.replace("Q", ".", 1))
    with pytest.raises(InputError, match="no queen or several"):
        load(tmp_path / "grid")


@pytest.mark.parametrize(
    ("name", "n", "options", "cause"),
    [
        ("a", MAX_GRID + 1, {"format": "grid"}, "up to n ="),
        ("a", 8, {"format": "lines", "count": 2}, "one board only"),
        ("a", 8, {"format": "none"}, "writes nothing"),
        ("a", 8, {"format": "xml"}, "no format"),
        ("a", 8, {"format": "list", "base": 2}, "0 or 1"),
        ("no/a", 8, {"format": "list"}, "does not exist"),
    ],
)
def test_refusals_come_first(name, n, options, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        BoardWriter(name and str(tmp_path / name), n, **options)
    assert not os.listdir(tmp_path)


def test_npy_is_not_sent_to_a_terminal():
    leader, follower = os.openpty()
    with pytest.raises(InputError, match="terminal"):
        BoardWriter(f"/dev/fd/{follower}", 8, format="npy")
    os.close(leader)
    os.close(follower)


def test_a_board_that_the_disk_cannot_hold_is_refused(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=3999)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(UnavailableError, match="needs 4,000 bytes"):
        BoardWriter(str(tmp_path / "a"), 1000, format="npy")
    assert not os.listdir(tmp_path)


class Stop(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("format", MANY)
def test_an_interrupt_at_any_line_leaves_whole_boards(format, tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "_CHUNK", 1)
    boards = np.array([np.roll(np.arange(9), shift) for shift in range(2)], np.uint32)
    path, counts = tmp_path / "boards", set()

    def stop_at(step):
        steps = itertools.count()

        def trace(frame, event, argument):
            if frame.f_code.co_name in ("write", "_send") and next(steps) == step:
                raise Stop
            return trace

        return trace

    for step in itertools.count():
        path.write_bytes(b"old")
        with BoardWriter(str(path), 9, format=format, count=1000) as writer:
            tracer, stopped = sys.gettrace(), False
            sys.settrace(stop_at(step))
            try:
                writer.write(boards)
            except Stop:
                stopped = True
            finally:
                sys.settrace(tracer)
            writer.commit()
        counts.add(writer.written)
        assert os.listdir(tmp_path) == ["boards"]
        if writer.written:
            assert np.atleast_2d(load(path)).tolist() == boards[: writer.written].tolist()
        else:
            assert path.read_bytes() == b"old"
        if not stopped:
            break
    assert counts == {0, 1, 2}


def test_a_disk_that_fills_keeps_the_boards_so_far(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with BoardWriter(str(tmp_path / "a"), 4, format="json", count=10**6) as writer:
        writer.write(BOARDS)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        try:
            with pytest.raises(UnavailableError, match="too large"):
                writer.write(np.tile(BOARDS, (1000, 1)))
            writer.commit()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert json.loads((tmp_path / "a").read_text())["boards"] == (np.tile(BOARDS, (44, 1)) + 1).tolist()


def test_the_writer_imports_nothing_heavy():
    code = "import sys, gpuqueens.formats.writing; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert "gpuqueens.formats.writing" in modules
    assert not {"PIL", "tempfile", "gpuqueens.formats.reading"} & set(modules)


@pytest.mark.parametrize("base", [True, "1", None, 0.5])
def test_a_base_that_is_no_number_is_refused(base, tmp_path):
    with pytest.raises(InputError, match="0 or 1"):
        save(tmp_path / "a.json", BOARDS[0], base=base)
    save(tmp_path / "a.json", BOARDS[0], base=1.0)
    assert (tmp_path / "a.json").read_text() == '{"n":4,"base":1,"board":[2,4,1,3]}\n'
