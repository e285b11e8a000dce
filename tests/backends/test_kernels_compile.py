"""Every kernel compiles under NVRTC, from the product's own source and options, with no spills."""

import re
import shutil
import subprocess

import pytest

from gpuqueens.backends.cuda.abi import Abi
from gpuqueens.backends.cuda.annealer import MOST_BLOCKS
from gpuqueens.backends.cuda.source import MODULES, OPTIONS, folder, source


@pytest.fixture(scope="module")
def nvrtc():
    return pytest.importorskip("cupy", reason="NVRTC comes with the extra cuda12 or cuda13").cuda.nvrtc


def compiled(nvrtc, code, architecture):
    """{kernel: (bytes of stack and spills, registers)}"""
    program = nvrtc.createProgram(code, "kernels.cu", (), ())
    added_by_cupy = ("-ftz=true", "--device-as-default-execution-space", f"-arch=sm_{architecture}")
    try:
        nvrtc.compileProgram(program, (*OPTIONS, *added_by_cupy, "--ptxas-options=-v"))
    except nvrtc.NVRTCError:
        pytest.fail(nvrtc.getProgramLog(program))
    log = nvrtc.getProgramLog(program)
    assert "warning" not in log
    assert nvrtc.getCUBIN(program)
    pattern = r"properties for (\w+)\n.*?(\d+) bytes stack frame, (\d+) bytes spill stores.*\n.*Used (\d+) registers"
    return {name: (int(stack) + int(spills), int(used)) for name, stack, spills, used in re.findall(pattern, log)}


@pytest.mark.parametrize(
    "architecture", [90, *(pytest.param(each, marks=pytest.mark.slow) for each in (75, 80, 86, 89, 100, 120))]
)
@pytest.mark.parametrize("module", MODULES)
def test_compiles_with_no_spills(nvrtc, module, architecture):
    kernels = compiled(nvrtc, source(module), architecture)
    assert kernels.keys() == Abi(source(module)).kernels.keys()
    assert {name: local for name, (local, _) in kernels.items() if local} == {}


def test_the_annealer_expects_no_more_blocks_than_the_registers_hold(nvrtc):
    """A multiprocessor has four files of 16,384 registers, and gives each thread a multiple of eight."""
    for name, (_, registers) in compiled(nvrtc, source("anneal"), 90).items():
        assert MOST_BLOCKS[name] <= 4 * (16_384 // (32 * 8 * -(-registers // 8)))


def test_a_spill_would_be_seen(nvrtc):
    code = 'extern "C" __global__ void k(int* p) { int a[99]; for (int i = 0; i < 99; ++i) a[p[i]] = i; *p = a[*p]; }'
    assert compiled(nvrtc, code, 90)["k"][0] > 0


def test_every_kernel_file_is_compiled():
    code = "".join(map(source, MODULES))
    for path in folder().iterdir():
        assert path.read_text().splitlines()[0] in code


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc comes with the full CUDA toolkit")
@pytest.mark.parametrize("name", sorted(path.name for path in folder().glob("*.cu")))
def test_each_file_compiles_as_it_stands(name, tmp_path):
    subprocess.run(["nvcc", "-c", "-Werror", "all-warnings", folder() / name], cwd=tmp_path, check=True)
