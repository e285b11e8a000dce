"""The kernel and native tests again under the sanitizers, and planted faults to show that these checks can fail."""

import json
import platform
import re
import subprocess
import sys

import pytest
from emulator import faults
from emulator.build import sanitized_environment
from helpers import ROOT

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


@pytest.mark.slow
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
        ("node = stack[first + lane()]; __syncwarp();", "node = stack[first + lane()];"),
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
        ("players.sync(); const bool placed", "const bool placed"),
        "data race",
    ),
    "settling before all have yielded": (
        "plain",
        WARPS,
        ("if (clashed) claim.clear(); players.sync();", "if (clashed) claim.clear();"),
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
        ("batch.lanes_per_row); __syncwarp();", "batch.lanes_per_row);"),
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
        ("players.sync(); const bool placed", "if (lane()) players.sync(); const bool placed"),
        "KernelFault",
    ),
    "wrong argument type": (
        "plain",
        BLOCK,
        ("search_in_shared(const Batch batch, u32", "search_in_shared(const Batch batch, u64"),
        "KernelFault",
    ),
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
        ("else mark_queen(marks, ring_offset, row, own[k]);", ""),
        "AssertionError",
    ),
    "32-bit loop index": (
        "plain",
        f"{HUGE}::test_loops_over_rows_end_after_the_last",
        (
            "EACH(row, team, n) into[row] = from",
            "for (u32 row = team.rank; row < n; row += team.size) into[row] = from",
        ),
        r"Timeout \(",
    ),
    "swap while others read": (
        "thread",
        ANNEALED,
        ("if (!ballot) break; __syncwarp();", "if (!ballot) break;"),
        "data race",
    ),
    "swap that others miss": ("thread", ANNEALED, ("__syncwarp(); waiting &=", "waiting &="), "data race"),
    "cycle while others read": (
        "thread",
        TIGHT,
        ("if (!ballot) continue; __syncwarp();", "if (!ballot) continue;"),
        "data race",
    ),
    "cycle that others miss": ("thread", TIGHT, ("__syncwarp(); state.swaps += 1;", "state.swaps += 1;"), "data race"),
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
        ("wrapped(ring_offset + row + column,", "wrapped(ring_offset + row + u32(column),"),
        "AssertionError",
    ),
}
NATIVE_FAULTS = {
    "one table for all threads": (
        "thread",
        f"{COLOURS}::test_native_stacks_that_fill_up",
        ("if (!spaces[member])", "member = 0; if (!spaces[member])"),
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
            "2 * item < zones ? 2 * item : 2 * item - zones + 1;",
            "item; if (zone % 2) done[zone - 1] = done[(zone + 1) % zones] = true;",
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


def test_every_fault_matches_the_source_once():
    for table, sources in ((FAULTS, faults.KERNEL_SOURCES), (NATIVE_FAULTS, faults.NATIVE_SOURCES)):
        for _, _, (old, _), _ in table.values():
            faults.require_one_occurrence(old, sources)


def test_a_fault_is_matched_by_whole_tokens():
    source = "if (a)  // f(x, 1);\n  f( x,\n    1 );\nff(x, 1); f(x, 10);"
    assert faults.planted(source, ("f(x, 1);", "g();")) == "if (a)  // f(x, 1);\n  g();\nff(x, 1); f(x, 10);"
    for old in ("no_such_name", "__syncwarp();"):
        with pytest.raises(LookupError, match="exactly once"):
            faults.require_one_occurrence(old, faults.KERNEL_SOURCES)


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault):
    mode, test, edit, symptom = FAULTS[fault]
    faults.require_one_occurrence(edit[0], faults.KERNEL_SOURCES)
    check_caught(symptom, mode, test, "--hang-seconds", "20" if "Timeout" in symptom else "120", edit=edit)


@pytest.mark.slow
@pytest.mark.parametrize("fault", NATIVE_FAULTS)
def test_a_planted_native_fault_is_caught(fault):
    mode, test, edit, symptom = NATIVE_FAULTS[fault]
    faults.require_one_occurrence(edit[0], faults.NATIVE_SOURCES)
    check_caught(symptom, mode, test, "--native-edit", *edit)


def check_caught(symptom, mode, *selection, edit=None):
    # With plain assertions, no time goes into explaining a failure that is expected.
    code, output = run_tests(mode, *selection, "-m", "slow or not slow", "--assert=plain", edit=edit)
    assert code != 0
    assert re.search(symptom, output), output[-3000:]
    assert "CompileError" not in output
    assert "do not compile" not in output
