"""No output destroys an input, no URL is taken for a local path, and no name promises another kind of file."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import cli

import gpuqueens
from gpuqueens import InputError, Problem
from gpuqueens.cli import run

BOARD = [1, 3, 0, 2]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refused(line, cause, capsys):
    before = everything()
    assert run(line.split()) == 2
    assert cause in capsys.readouterr().err
    assert everything() == before


@pytest.mark.parametrize("name", [None, os.symlink, os.link, "through a folder"])
@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("solve --problem p.json -o {}", "p.json"),
        ("solve -o {} --count 3 --problem p.json", "p.json"),
        ("count --list --problem p.json -o {}", "p.json"),
        ("show b.npy --average -o {}", "b.npy"),
        ("show b.npy --problem p.svg -o {}", "p.svg"),
    ],
)
def test_an_output_that_is_an_input_is_refused(line, source, name, capsys):
    gpuqueens.save("b.npy", [BOARD, BOARD])
    gpuqueens.save_problem("p.json", Problem(4, queens=[(0, 1)]))
    shutil.copy("p.json", "p.svg")
    os.symlink(".", "again")
    output = source if name is None else f"other-{source}" if callable(name) else f"again/{source}"
    if callable(name):
        name(source, output)
    refused(line.format(output), f"is the same file as the input {source}", capsys)
    assert run(line.format(f"new-{source}").split()) == 0


def test_an_output_from_the_environment_is_compared_too(monkeypatch, capsys):
    gpuqueens.save_problem("p.json", Problem(4))
    monkeypatch.setenv("GPUQUEENS_OUTPUT", "p.json")
    refused("solve --problem p.json", "same file", capsys)


@pytest.mark.parametrize("line", ["show - --average -o b.npy", "show /dev/stdin --average -o b.npy"])
def test_the_file_on_stdin_is_an_input(line, tmp_path):
    gpuqueens.save("b.npy", [BOARD, BOARD])
    before = everything()
    with open("b.npy") as source:
        done = cli(*line.split(), stdin=source, cwd=tmp_path)
    assert (done.returncode, "same file" in done.stderr, everything()) == (2, True, before)


@pytest.mark.parametrize("line", ["verify b.txt", "estimate --problem b.txt", "solve --problem b.txt -o /dev/stdout"])
def test_stdout_is_an_output(line, tmp_path):
    gpuqueens.save("b.txt", BOARD)
    before = everything()
    with open("b.txt", "a") as target:
        done = cli(*line.split(), capture_output=False, stdout=target, cwd=tmp_path)
    assert (done.returncode, everything()) == (2, before)


def test_the_files_of_an_input_folder_are_inputs(capsys):
    gpuqueens.solve_many(8, 3, output="parts")
    part = min(Path("parts").glob("part-*"))
    os.symlink(part, "soft.npy")
    os.link(part, "hard.npy")
    for output in (part, "soft.npy", "hard.npy", "parts/part-000000000000-0123456789abcdef.npy"):
        refused(f"show parts/ --average -o {output}", "is a file of the input folder parts/", capsys)
    for _ in range(2):
        assert run(["show", "parts/", "--average", "-o", "parts/density.npy"]) == 0
    assert run(["verify", "parts"]) == 0


@pytest.mark.parametrize(
    "line",
    [
        "solve 8 --count 2 -o {}/",
        "solve 8 -o {}",
        "solve --problem {}",
        "count 8 -o {}/",
        "count 8 --list -o {}",
        "estimate --problem {}",
        "generate 8 -o {}",
        "verify {}",
        "verify - --puzzles {}",
        "show {}",
        "show - -o {}.png",
    ],
)
def test_a_url_that_cannot_be_served_is_refused_by_every_command(line, capsys):
    os.makedirs("ftp:/host")
    gpuqueens.save("./ftp:/host/run", BOARD)
    refused(line.format("ftp://host/run"), "ftp://... is a URL", capsys)


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:secret@b/run",
        Path("s3://b/run"),
        b"az://b/run?sig=secret",
        "file:///run",
        "cache::s3://b/run",
        "ftp://me:secret@b/run",
    ],
)
def test_such_a_url_is_refused_by_every_function(url):
    for call in (
        lambda: gpuqueens.save(url, BOARD),
        lambda: gpuqueens.save_problem(url, Problem(4)),
        lambda: gpuqueens.load(url),
        lambda: gpuqueens.load_problem(url),
        lambda: gpuqueens.solve_many(8, 2, output=url),
        lambda: gpuqueens.count(8, output=url),
    ):
        with pytest.raises(InputError, match="is a URL") as refusal:
            call()
        assert "secret" not in str(refusal.value)
    assert not everything()


@pytest.mark.parametrize("name", ["12:30.txt", "run:1", "a.txt.7", "a.out", "a.sol", "a.jsonl", "a"])
def test_a_name_that_allows_a_list_gets_one(name):
    gpuqueens.save(name, BOARD)
    assert Path(name).read_text() == "[2,4,1,3]\n"


@pytest.mark.parametrize("name", ["a.gif", "a.PDF", "a.jpeg", "a.npz", "a.npy.bz2", "a.parquet", "a.dzn", "a.tsv"])
def test_a_name_that_promises_another_kind_is_refused(name, capsys):
    suffix = Path(name).suffix.lower()
    for line in ("solve 8", "solve 8 --count 2", "count 6 --list"):
        refused(f"{line} -o {name}", f"names a {suffix} file", capsys)
    for call in (
        lambda: gpuqueens.save(name, BOARD),
        lambda: gpuqueens.solve_many(8, 2, output=name),
        lambda: gpuqueens.count(8, output=name),
    ):
        with pytest.raises(InputError, match=name):
            call()
    assert not everything()
    assert run(["solve", "1", "--format", "list", "-o", name]) == 0
    assert Path(name).read_text() == "[1]\n"
