"""Each way to install, in a fresh environment outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, brute_force_conflicts

from gpuqueens.backends.cuda.source import MODULES, source

pytestmark = pytest.mark.install

SOURCES = (
    "import json; from gpuqueens.backends.cuda import source as s; print(json.dumps([s.source(m) for m in s.MODULES]))"
)


def run(*command, cwd, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"CUDA_VISIBLE_DEVICES": "", **variables}
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def check_installed(venv, cwd, backend="native"):
    done = run(venv / "bin" / "gpuqueens", "solve", "100", cwd=cwd)
    assert f"backend={backend} " in done.stderr
    assert len(json.loads(done.stdout)) == 100
    assert brute_force_conflicts(json.loads(done.stdout)) == 0
    assert json.loads(run(venv / "bin" / "python", "-c", SOURCES, cwd=cwd).stdout) == list(map(source, MODULES))
    modules = {path.relative_to(ROOT) for path in (ROOT / "gpuqueens").rglob("*.py")}
    (site,) = venv.glob("lib/python*/site-packages")
    assert [module for module in modules if not (site / module).exists()] == []


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installs_and_finds_its_kernels(tmp_path, way):
    pip, url = tmp_path / "venv" / "bin" / "pip", f"git+file://{ROOT}"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    if way == "wheel":
        run(pip, "install", "build", cwd=tmp_path)
        run("git", "clone", ROOT, "source", cwd=tmp_path)
        run(pip.with_name("python"), "-m", "build", "-o", ".", "source", cwd=tmp_path)  # by way of a source archive
    run(pip, "install", next(tmp_path.glob("*.whl"), url), cwd=tmp_path)
    check_installed(tmp_path / "venv", tmp_path)


def test_with_no_compiler_it_installs_and_runs_on_numpy(tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(tmp_path / "venv" / "bin" / "pip", "install", f"git+file://{ROOT}", cwd=tmp_path, CC="absent", CXX="absent")
    check_installed(tmp_path / "venv", tmp_path, "numpy")
    assert (
        "C++17 compiler"
        in subprocess.run([tmp_path / "venv/bin/gpuqueens", "doctor"], capture_output=True, text=True).stdout
    )


@pytest.mark.parametrize("cuda", ["12", "13"])
def test_the_steps_of_the_dockerfile(tmp_path, cuda):
    """Replays the build stage's COPY and RUN lines, with the context that .dockerignore allows."""
    text = (ROOT / "Dockerfile.cuda").read_text().replace("\\\n", "")
    build, final = re.split(r"^FROM .*", text, flags=re.MULTILINE)[1:]
    allowed = {line[1:] for line in (ROOT / ".dockerignore").read_text().split() if line.startswith("!")}
    venv, work = tmp_path / "venv", tmp_path / "src"
    work.mkdir()
    for step, rest in re.findall(r"^(COPY|RUN) (.*)", build, re.MULTILINE):
        if step == "RUN" and "apt-get" in rest:  # this machine has the compiler
            assert "g++" in rest
            continue
        if step == "RUN":
            command = rest.replace("/opt/venv", str(venv)).replace("python -m", f"{shlex.quote(sys.executable)} -m")
            run("sh", "-c", f"CUDA={cuda}; {command}", cwd=work)
            continue
        *names, target = rest.split()
        for name in names:
            assert name.rstrip("/") in allowed
            (shutil.copytree if name.endswith("/") else shutil.copy)(ROOT / name, work / target)
    shutil.rmtree(work)
    assert re.search(r"^USER [1-9]", final, re.MULTILINE)
    assert 'ENTRYPOINT ["gpuqueens"]' in final
    check_installed(venv, tmp_path)
    frozen = run(venv / "bin" / "pip", "freeze", "--exclude", "gpuqueens", cwd=tmp_path).stdout
    pins = "".join((ROOT / "requirements" / name).read_text() for name in ("base.txt", f"cuda{cuda}.txt"))
    assert set(frozen.lower().replace("_", "-").split()) <= set(pins.split())
    report = subprocess.run([venv / "bin" / "gpuqueens", "doctor", "--json"], capture_output=True).stdout
    assert json.loads(report)["nvrtc"].startswith(cuda)
    shutil.rmtree(venv)


def test_the_first_command_of_the_readme_leaves_a_shell_that_finds_gpuqueens(tmp_path):
    run("git", "clone", ROOT, "source", cwd=tmp_path)
    command = re.search(r"(?m)^python3 -m venv .*--show$", (ROOT / "README.md").read_text())[0]
    done = run("bash", "-ec", f"{command}\ncommand -v gpuqueens", cwd=tmp_path / "source")
    assert (done.stdout.count("Q"), done.stdout.split()[-1]) == (8, str(tmp_path / "source/.venv/bin/gpuqueens"))
