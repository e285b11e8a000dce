"""The manual's examples work as pasted.

A page's `console` and `python` blocks run in order, in one folder. Output that is shown must match, where `...`
stands for anything. `sh` blocks need a GPU, a cluster or hours, so only their gpuqueens commands are parsed.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml
from helpers import ROOT

from gpuqueens import cli

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
CONTEXT = click.Context(cli._group)
COMMANDS = {name: cli._group.get_command(CONTEXT, name) for name in cli._group.list_commands(CONTEXT)}


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text())


def parse(line):
    line = re.sub(r"\$\w+", "0", line)
    words = shlex.split(re.split(r"[|&;>]", line.rpartition("gpuqueens ")[2])[0], comments=True)
    if words and words[0] in COMMANDS:
        COMMANDS[words[0]].make_context(words[0], words[1:])


@pytest.mark.slow
@each_page
def test_examples_run(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"PATH": path},
        "capture_output": True,
        "text": True,
        "timeout": 300,
    }
    for language, text in blocks(page):
        if language == "python":
            done = subprocess.run(
                [sys.executable, "-W", "error::UserWarning", "-c", f"import gpuqueens\n{text}"], **options
            )
            assert done.returncode == 0, done.stderr
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text) if language == "console" else ():
            done = subprocess.run(["bash", "-c", command], **options)
            assert done.returncode == int((re.findall(r"# exits (\d)", command) or [0])[0]), (command, done.stderr)
            printed = [done.stdout, done.stdout + done.stderr] if shown else [""]
            assert any(doctest.OutputChecker().check_output(shown, text, doctest.ELLIPSIS) for text in printed), printed


@each_page
def test_the_other_commands_parse(page):
    for language, text in blocks(page):
        assert "#SBATCH" not in text or text.startswith("#!/bin/bash\n")
        if language == "sh":
            subprocess.run(["bash", "-n"], input=text, text=True, check=True)
            for line in text.splitlines():
                parse(line)


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_that_parse(name, capsys):
    assert cli.run([name, "--help"]) == 0
    examples = capsys.readouterr().out.partition("Examples:\n")[2].strip().splitlines()
    assert examples
    for line in examples:
        parse(line)
    with pytest.raises(click.NoSuchOption):
        parse(f"{examples[0]} --frobnicate")


def test_the_kubernetes_job_runs_a_command_that_parses():
    (job,) = (yaml.safe_load(text) for language, text in blocks(ROOT / "docs" / "cloud.md") if language == "yaml")
    name, *arguments = (
        each.replace("$(INDEX)", "3") for each in job["spec"]["template"]["spec"]["containers"][0]["args"]
    )
    assert COMMANDS[name].make_context(name, arguments).params["shard"] == (3, job["spec"]["completions"])
