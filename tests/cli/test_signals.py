"""A signal ends the command even if it arrives in code that drops exceptions."""

import signal
import subprocess
import sys

import pytest

PROGRAM = """
import os, sys, time, weakref
from gpuqueens import cli
from gpuqueens.cli import count

def signal_now(*ignored):
    os.kill(os.getpid(), {number})
    time.sleep(30)

def in_a_finalizer():
    weakref.finalize(set(), signal_now)

def under_a_bare_except():
    try:
        signal_now()
    except BaseException:
        pass

count.command.callback = lambda **options: {place}() or time.sleep(30)
sys.argv[1:] = ["count", "8"]
cli.main()
"""


@pytest.mark.parametrize("place", ["in_a_finalizer", "under_a_bare_except"])
@pytest.mark.parametrize(("number", "word"), [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")])
def test_a_dropped_signal_is_sent_again(place, number, word):
    program = PROGRAM.format(number=int(number), place=place)
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=100, check=False)
    assert (done.returncode, done.stderr) == (128 + number, f"{word}\n")
