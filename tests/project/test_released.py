"""What a release offered stays: names, arguments, flags, JSON keys and exit codes.

`tests/stored/surface-COMMIT.json` is what `python test_released.py` printed with that release installed.
It is never made again.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import os
import tempfile
from pathlib import Path

import click
import pytest

import gpuqueens
from gpuqueens import cli

COMMANDS = [
    "solve 8 --seed 1",
    "solve 8 --count 2",
    "solve 8 --count 2 -o parts/",
    "solve 3",
    "solve 6 --queen 1,1",
    "solve 8 --queen 1,1 --queen 2,2",
    "solve 1e7 --time-limit 0.001",
    "verify good.txt",
    "verify bad.txt",
    "verify parts",
    "count 6",
    "count 6 --list",
    "count 24 --time-limit 0.001",
    "count 12 -o counted/",
    "verify counted",
    "solve 20 --uniform --seed 1",
    "estimate 8 --error 0.2 --seed 1",
    "estimate 1000 --time-limit 0.001",
    "generate 8 --count 3 --seed 1 -o puzzles.npz",
    "generate 6 --count 9 --up-to-symmetry -o few.jsonl",
    "bench 50 --backend numpy",
]


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return {
        each.name: [index if each.kind is each.POSITIONAL_OR_KEYWORD else "keyword", repr(each.default)]
        for index, each in enumerate(listed)
    }


def described(thing):
    if not inspect.isclass(thing):
        return parameters(thing)
    names = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
    found = dict.fromkeys([*names, *(name for name in vars(thing) if name[0] != "_")], True)
    found["bases"] = {base.__name__: True for base in thing.__mro__}
    return found | ({"arguments": parameters(thing)} if thing is gpuqueens.Problem else {})


def flags(command):
    options = (each for each in command.params if isinstance(each, click.Option))
    return {
        name: {"flag": each.is_flag, "variable": each.envvar, **dict.fromkeys(getattr(each.type, "choices", ()), True)}
        for each in options
        for name in each.opts
    }


def keys(value):
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return keys(value[0])
    return {name: keys(inner) for name, inner in value.items()} if isinstance(value, dict) else {}


def outcome(command):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), write_through=True)) as out:
        code = cli.run([*command.split(), "--json"])
    answer = json.loads(out.buffer.getvalue())
    named = {name: answer[name] for name in ("status", "engine") if name in answer}
    return {"exit code": code, "keys": keys(answer), **named}


def surface():
    Path("good.txt").write_text("[2,4,1,3]")
    Path("bad.txt").write_text("[1,2,3,4]")
    context = click.Context(cli._group)
    return {
        "python": {name: described(getattr(gpuqueens, name)) for name in gpuqueens.__all__},
        "flags": {name: flags(cli._group.get_command(context, name)) for name in cli._group.list_commands(context)},
        "runs": {command: outcome(command) for command in COMMANDS},
    }


def lost(released, today, path=()):
    if not isinstance(released, dict):
        return [] if released == today else [(*path, released, today)]
    found = [(*path, name) for name in released if name not in today]
    return found + [
        gone for name in released if name in today for gone in lost(released[name], today[name], (*path, name))
    ]


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parent.parent.glob("stored/surface-*.json")), ids=lambda path: path.stem
)
def test_nothing_that_was_released_has_gone(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    released, today = json.loads(stored.read_text()), surface()
    assert lost(released, today) == []
    for name, arguments in today["python"].items():  # an argument that is new must be optional
        if name in released["python"] and "bases" not in arguments:
            assert not any("_empty" in arguments[new][1] for new in arguments.keys() - released["python"][name].keys())


def test_a_loss_would_be_seen():
    assert lost({"a": {"b": 1, "c": 2}}, {"a": {"b": 3, "d": 2}}) == [("a", "c"), ("a", "b", 1, 3)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(json.dumps(surface(), separators=(",", ":")))
