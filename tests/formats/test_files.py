"""An output file appears whole or not at all."""

import errno
import fcntl
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import ROOT

from gpuqueens.core.errors import InputError, UnavailableError
from gpuqueens.formats.files import AtomicFile


def write(path, data=b"new"):
    with AtomicFile(path) as file:
        file.stream.write(data)
        file.commit()


def test_the_old_file_stays_until_commit_and_keeps_its_mode(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    path.chmod(0o640)
    with AtomicFile(path) as file:
        file.stream.write(b"half")
        assert [name[0] for name in sorted(os.listdir(tmp_path))] == [".", "o"]
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["out"])
    write(path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"new", ["out"])
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_new_file_has_the_usual_mode_and_any_legal_name(tmp_path):
    (tmp_path / "usual").touch()
    write(tmp_path / ("x" * 255))
    assert (tmp_path / ("x" * 255)).stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_symlink_is_followed(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_bytes() == b"new"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("no/out", "does not exist"), (".", "is a folder"), ("new/", "is a folder"), ("x" * 300, "long")],
)
def test_a_bad_path_is_refused_at_once(name, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        AtomicFile(f"{tmp_path}/{name}")
    assert not os.listdir(tmp_path)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_read_only_places_are_refused(tmp_path):
    (tmp_path / "out").touch(0o444)
    with pytest.raises(InputError, match="read-only"):
        AtomicFile(tmp_path / "out")
    (tmp_path / "locked").mkdir(0o555)
    with pytest.raises(InputError, match="no permission"):
        AtomicFile(tmp_path / "locked" / "out")


def test_a_fifo_is_written_through(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    reader = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    write(tmp_path / "fifo")
    assert os.read(reader, 10) == b"new"
    os.close(reader)
    assert stat.S_ISFIFO((tmp_path / "fifo").stat().st_mode)


def test_dev_stdout_appends_to_the_shell_s_file(tmp_path):
    (tmp_path / "log").write_bytes(b"old ")
    code = "from gpuqueens.formats.files import *; f = AtomicFile('/dev/stdout'); f.stream.write(b'new'); f.commit()"
    with open(tmp_path / "log", "ab") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, cwd=ROOT, check=True)
    assert (tmp_path / "log").read_bytes() == b"old new"


@pytest.mark.parametrize("call", ["write", "fsync"])
@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT, errno.EFBIG])
def test_a_full_disk_names_the_file(call, code, tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError(code, os.strerror(code))

    with monkeypatch.context() as patch:
        patch.setattr(os, call, fail)
        with pytest.raises(UnavailableError, match=r"board\.txt"):
            write(tmp_path / "board.txt")
    assert not os.listdir(tmp_path)


def test_a_file_whose_sync_has_failed_is_never_committed(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "full")

    with AtomicFile(tmp_path / "out") as file:
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fail)
            with pytest.raises(UnavailableError):
                file.commit()
        with pytest.raises(FileNotFoundError):
            file.commit()
    assert not os.listdir(tmp_path)


def test_abandoned_files_are_cleared_around_a_live_one(tmp_path):
    with AtomicFile(tmp_path / "out") as live:
        live.stream.write(b"live")
        for name in (".out.3.part", *(f".out.{number}.part" for number in range(10, 40)), ".other.0.part"):
            (tmp_path / name).write_text("abandoned")
        write(tmp_path / "out")
        live.commit()
    assert (sorted(os.listdir(tmp_path)), (tmp_path / "out").read_bytes()) == ([".other.0.part", "out"], b"live")


def test_a_writer_never_commits_another_s_hidden_file(tmp_path):
    with AtomicFile(tmp_path / "out") as first:
        os.unlink(first.temporary)
        with AtomicFile(tmp_path / "out") as second:
            assert second.temporary == first.temporary
            with pytest.raises(FileNotFoundError, match="another program removed"):
                first.commit()
            first.discard()
            assert not (tmp_path / "out").exists()
            second.commit()
    assert os.listdir(tmp_path) == ["out"]


def test_many_writers_of_one_file_do_not_clear_each_other(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, [tmp_path / "out"] * 200))
    assert os.listdir(tmp_path) == ["out"]


def test_a_file_system_with_no_locks_or_links_loses_nothing(tmp_path, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, "not here")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(os, "link", unsupported)
    with AtomicFile(tmp_path / "a.txt") as first, AtomicFile(tmp_path / "a.txt") as second:
        for file, data in ((first, b"1"), (second, b"2")):
            file.stream.write(data)
            file.commit(short=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "1", "a.partial.txt": "2"}


@pytest.mark.parametrize("name", ["é" * 125 + ".txt", "link.txt"])
def test_a_short_result_finds_room_beside_a_long_name_or_a_link(name, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "link.txt").symlink_to("elsewhere/target")
    write(tmp_path / name, b"old")
    with AtomicFile(tmp_path / name) as file:
        file.stream.write(b"short")
        file.commit(short=True)
    partial = tmp_path / file.partial_file
    assert ((tmp_path / name).read_text(), partial.read_text()) == ("old", "short")
    assert (partial.parent, partial.suffixes) == ((tmp_path / name).resolve().parent, [".partial", ".txt"])
