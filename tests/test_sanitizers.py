"""The kernel tests again under the sanitizers, and planted faults to show that these checks can fail."""

import json
import platform
import re
import subprocess
import sys

import pytest
from emulator.build import sanitized_environment
from helpers import ROOT

from gpuqueens.backends.cuda.source import MODULES, source

DESCENT, OTHERS = "tests/test_kernels_descent.py", "tests/test_kernels_others.py"


def run_tests(mode, *selection, edit=None):
    environment = sanitized_environment(mode) | {"EMULATED_MACHINE": json.dumps({"edit": edit})}
    # ThreadSanitizer cannot start under the address randomisation of recent kernels.
    fixed_addresses = ["setarch", platform.machine(), "-R"]
    if mode != "thread" or subprocess.run([*fixed_addresses, "true"], capture_output=True).returncode:
        fixed_addresses = []
    options = ["-x", "-q", "-s", "--device", "emulator", "-m", "not slow", "-p", "no:cacheprovider", "-p", "no:xdist"]
    command = [*fixed_addresses, sys.executable, "-m", "pytest", *options, *selection]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("mode", ["address", "thread"])
@pytest.mark.parametrize("tests", [DESCENT, OTHERS])
def test_the_kernels_are_clean(mode, tests):
    code, output = run_tests(mode, tests)
    assert code == 0, output[-6000:]
    assert " passed" in output


BLOCK = f"{DESCENT}::test_every_step_matches_numpy[greedy-128-2-block]"
WIDE = f"{DESCENT}::test_suspects_and_windows_of_partners[wide]"
FAULTS = {
    "missing barrier": (
        "thread",
        BLOCK,
        ("claim(board, team, state);\n    __syncthreads();", "claim(board, team, state);"),
        "data race",
    ),
    "plain write for an atomic": (
        "thread",
        BLOCK,
        ("atomicAnd(set + at / 32, ~mask_of(at));", "set[at / 32] &= ~mask_of(at);"),
        "data race",
    ),
    "race between blocks": (  # harmless in value, so that only the sanitizer can see it
        "thread",
        WIDE,
        ("if (team.rank == 0) batch.frozen", "if (threadIdx.x == 0) batch.frozen"),
        "data race",
    ),
    "missing warp barrier": (
        "thread",
        f"{OTHERS}::test_constrained_searches_match_numpy",
        ("count, ties);\n    __syncwarp();", "count, ties);"),
        "data race",
    ),
    "overrun of global memory": (
        "address",
        BLOCK,
        ("row < batch.n; row += blockDim.x) found", "row <= batch.n; row += blockDim.x) found"),
        "heap-buffer-overflow",
    ),
    "overrun of shared memory": (
        "address",
        BLOCK,
        ("copy_words(work, parked, batch.work_bytes)", "copy_words(work + 4, parked, batch.work_bytes)"),
        "heap-buffer-overflow",
    ),
    "undefined shift": ("address", BLOCK, ("1u << u32(at) % 32", "1u << u32(at)"), "shift exponent"),
    "order of blocks": (
        "plain",
        WIDE,
        ("batch.frozen[team.board];\n  if (!still", "batch.states[team.board];\n  if (!still"),
        "AssertionError|Segmentation fault",
    ),
    "uninitialised shared memory": (
        "plain",
        f"{DESCENT}::test_step_budget_ends_a_restart",
        ("if (threadIdx.x == 0) bulletin.tally = 0;", ""),
        "AssertionError",
    ),
    "divergent barrier": (
        "plain",
        BLOCK,
        ("probe(board, team, state);\n    __sync", "probe(board, team, state);\n    if (lane()) __sync"),
        "KernelFault",
    ),
    "wrong argument type": ("plain", BLOCK, ("u32 resume, u32 round", "u64 resume, u32 round"), "KernelFault"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault):
    mode, test, edit, symptom = FAULTS[fault]
    assert any(edit[0] in source(module) for module in MODULES), "the fault no longer applies to the source"
    code, output = run_tests(mode, test, edit=edit)
    assert code != 0
    assert re.search(symptom, output), output[-3000:]
    assert "CompileError" not in output
    assert "do not compile" not in output
