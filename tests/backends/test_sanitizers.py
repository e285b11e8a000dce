"""The kernel and native tests again under the sanitizers, and planted faults to show that these checks can fail."""

import json
import platform
import re
import subprocess
import sys

import pytest
from emulator.build import sanitized_environment
from helpers import ROOT

from gpuqueens.backends.cuda.source import MODULES, source

DESCENT, OTHERS = "tests/backends/test_kernels_descent.py", "tests/backends/test_kernels_others.py"
ANNEAL, BANDS = "tests/backends/test_kernels_anneal.py", "tests/backends/test_kernels_bands.py"
COLOURS, COMPLETE = "tests/backends/test_kernels_colours.py", "tests/exact/test_complete.py"
HUGE, NATIVE = "tests/backends/test_kernels_huge.py", "tests/backends/test_native.py"


def run_tests(mode, *selection, edit=None):
    environment = sanitized_environment(mode) | {"EMULATED_MACHINE": json.dumps({"edit": edit})}
    # ThreadSanitizer cannot start under the address randomisation of recent kernels.
    fixed_addresses = ["setarch", platform.machine(), "-R"]
    if mode != "thread" or subprocess.run([*fixed_addresses, "true"], capture_output=True).returncode:
        fixed_addresses = []
    options = ["-x", "-q", "-s", "--device", "emulator", "-p", "no:cacheprovider", "-p", "no:xdist"]
    command = [*fixed_addresses, sys.executable, "-m", "pytest", *options, *selection]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("mode", ["address", "thread"])
@pytest.mark.parametrize("tests", [DESCENT, BANDS, OTHERS, NATIVE, ANNEAL, COLOURS, COMPLETE])
def test_the_code_is_clean(mode, tests):
    code, output = run_tests(mode, tests, "-m", "not slow", "--hang-seconds", "900")
    assert code == 0, output[-6000:]
    assert " passed" in output


BLOCK = f"{DESCENT}::test_every_step_matches_numpy[greedy-128-2-shared]"
WARPS = f"{DESCENT}::test_many_waves_of_several_warps[bits-shared]"
ZONES = f"{BANDS}::test_every_band_matches_numpy"
VERIFIER = f"{OTHERS}::test_the_device_verifier_finds_every_kind_of_fault"
ANNEALED = f"{ANNEAL}::test_the_kernel_matches_numpy"
TIGHT = f"{ANNEALED}[tight lines-None]"
JOIN = f"{COLOURS}::test_gpu_joins_each_split"
FAULTS = {
    "plain tally for an atomic": (
        "thread",
        f"{JOIN}[plain 12-default]",
        (
            "atomicAdd(table.entries + table.entry(child.columns), 1u);",
            "table.entries[table.entry(child.columns)] += 1;",
        ),
        "data race",
    ),
    "stack packed while it is read": (
        "thread",
        f"{JOIN}[plain 12-default]",
        ("node = stack[first + lane()];\n    __syncwarp();", "node = stack[first + lane()];"),
        "data race",
    ),
    "probe past the table": (
        "address",
        f"{JOIN}[plain 12-parked]",
        ("entries[last - entry(columns)]", "entries[2 * last - entry(columns)]"),
        "AddressSanitizer: heap-",
    ),
    "parked stacks forgotten": (
        "plain",
        f"{JOIN}[plain 12-parked]",
        ("resume ? joining.heights[32 * blockIdx.x + lane()] : 0", "0"),
        "AssertionError",
    ),
    "missing barrier": (
        "thread",
        WARPS,
        ("players.sync();\n      const bool placed", "const bool placed"),
        "data race",
    ),
    "settling before all have yielded": (
        "plain",
        WARPS,
        ("if (clashed) claim.clear();\n  players.sync();", "if (clashed) claim.clear();"),
        "AssertionError|Segmentation fault",
    ),
    "plain write for an atomic": (
        "thread",
        WARPS,
        ("atomicAnd(sums, ~sum_mask),", "*sums &= ~sum_mask,"),
        "data race",
    ),
    "neighbouring zones at once": (
        "thread",
        ZONES,
        ("index = 2 * blockIdx.x + odd;", "index = blockIdx.x + odd * gridDim.x;"),
        "data race",
    ),
    "crowded diagonals not taken back": (
        "plain",
        f"{BANDS}::test_a_stuck_band_is_taken_back",
        ("EACH(entry, team, work.bands.crowded[0])", "EACH(entry, team, 0)"),
        "AssertionError",
    ),
    "missing warp barrier": (
        "thread",
        f"{OTHERS}::test_constrained_searches_match_numpy",
        ("batch.lanes_per_row);\n    __syncwarp();", "batch.lanes_per_row);"),
        "data race",
    ),
    "overrun of global memory": (
        "address",
        BLOCK,
        ("copy_words(parked, shared, batch", "copy_words(parked + 4, shared, batch"),
        "heap-buffer-overflow",
    ),
    "overrun of shared memory": (
        "address",
        BLOCK,
        ("copy_words(shared, parked, batch", "copy_words(shared + 4, parked, batch"),
        "heap-buffer-overflow",
    ),
    "undefined shift": ("address", BLOCK, ("1u << u32(at) % 32", "1u << u32(at)"), "shift exponent"),
    "uninitialised shared memory": (
        "plain",
        f"{VERIFIER}[shared]",
        ("((u32*)shared)[word] = 0;", ";"),
        "AssertionError",
    ),
    "divergent barrier": (
        "plain",
        BLOCK,
        ("players.sync();\n      const bool placed", "if (lane()) players.sync();\n      const bool placed"),
        "KernelFault",
    ),
    "wrong argument type": ("plain", BLOCK, ("u32 resume, u32 round", "u64 resume, u32 round"), "KernelFault"),
    "verifier ignores columns": (
        "plain",
        VERIFIER,
        ("mark_line(marks, lines.column) | ", ""),
        "AssertionError",
    ),
    "verifier allows column n": (
        "plain",
        VERIFIER,
        ("column >= n ? 1", "column > n ? 1"),
        "AssertionError",
    ),
    "verifier drops a full bucket": (
        "plain",
        f"{BANDS}::test_the_marks_of_bands_find_and_list_every_fault",
        ("else mark_queen(marks, turn, row, own[k]);", ""),
        "AssertionError",
    ),
    "32-bit loop index": (
        "plain",
        f"{HUGE}::test_loops_over_rows_end_after_the_last",
        ("EACH(row, team, n) into", "for (u32 row = team.rank; row < n; row += team.size) into"),
        r"Timeout \(",
    ),
    "swap while others read": ("thread", ANNEALED, ("__syncwarp();  // all have read", ""), "data race"),
    "swap that others miss": ("thread", ANNEALED, ("__syncwarp();  // all will see the swap", ""), "data race"),
    "rotation while others read": ("thread", TIGHT, ("__syncwarp();  // no lane is still scoring", ""), "data race"),
    "rotation that others miss": ("thread", TIGHT, ("__syncwarp();  // all will see the rotation", ""), "data race"),
    "large changes refused": (
        "plain",
        ANNEALED,
        (
            "return change <= 0 || luck < threshold;",
            "return change <= 0 || (luck < threshold && threshold > odds / 4);",
        ),
        "AssertionError",
    ),
    "overrun of a restart": (
        "address",
        ANNEALED,
        ("sums + 4 * u64(plan.n)", "sums + 4 * u64(plan.n) + 4"),
        "heap-buffer",
    ),
    "32-bit diagonal": (
        "plain",
        f"{HUGE}::test_the_marks_of_the_last_rows",
        ("wrapped(turn + row + column,", "wrapped(turn + row + u32(column),"),
        "AssertionError",
    ),
}
NATIVE_FAULTS = {
    "one table for all threads": (
        "thread",
        f"{COLOURS}::test_native_stacks_that_fill_up",
        ("spaces[member]", "spaces[member * 0]"),
        "data race",
    ),
    "restarts share their memory": (
        "thread",
        f"{ANNEAL}::test_native_matches_numpy[300]",
        ("Buffer<u32> memory(plan.words);", "static Buffer<u32> memory(plan.words);"),
        "data race",
    ),
    "neighbouring zones at once": (
        "thread",
        f"{NATIVE}::test_threads_share_the_zones_of_a_band",
        (
            "2 * task < zones ? 2 * task : 2 * task - zones + 1;",
            "task;\n    if (zone % 2) done[zone - 1] = done[(zone + 1) % zones] = true;",
        ),
        "data race",
    ),
    "overrun of the marks": (
        "address",
        f"{NATIVE}::test_the_verifier_finds_every_kind_of_fault",
        (": 5 * n / 64 + 1;", ": 5 * n / 64 - 1;"),
        "heap-buffer-overflow",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault):
    mode, test, edit, symptom = FAULTS[fault]
    assert any(edit[0] in source(module) for module in MODULES), "the fault no longer applies to the source"
    check_caught(symptom, mode, test, "--hang-seconds", "20" if "Timeout" in symptom else "120", edit=edit)


@pytest.mark.parametrize("fault", NATIVE_FAULTS)
def test_a_planted_native_fault_is_caught(fault):
    mode, test, edit, symptom = NATIVE_FAULTS[fault]
    assert any(edit[0] in path.read_text() for path in (ROOT / "native").iterdir()), "the fault no longer applies"
    check_caught(symptom, mode, test, "--native-edit", *edit)


def check_caught(symptom, mode, *selection, edit=None):
    # With plain assertions, no time goes into explaining a failure that is expected.
    code, output = run_tests(mode, *selection, "--assert=plain", edit=edit)
    assert code != 0
    assert re.search(symptom, output), output[-3000:]
    assert "CompileError" not in output
    assert "do not compile" not in output
