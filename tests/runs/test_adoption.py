"""A resumed run checks all that it adopts, says what is damaged, and makes that again."""

import hashlib
import io
import shutil

import numpy as np
import pytest
from helpers import ROOT

import gpuqueens
from gpuqueens.backends.choice import host_backend
from gpuqueens.cli import run
from gpuqueens.method import rng
from gpuqueens.method.band_origin import is_band_of
from gpuqueens.method.bands import band_keys, bands

N = 600_001  # in 16 bands


def contents(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).digest() for path in folder.iterdir()}


def parts(folder):
    return sorted(folder.glob("part-*.npy"))


def forge(part, array, keep=False):
    """Puts the array in the part's place, under a right checksum."""
    np.save(data := io.BytesIO(), array)
    if not keep:
        part.unlink()
    checksum = hashlib.sha256(data.getvalue()).hexdigest()[:16]
    part.with_name(part.name[:18] + checksum + part.name[34:]).write_bytes(data.getvalue())


def attacked(part):
    array = np.load(part)
    array[..., 1] = array[..., 0]
    forge(part, array)


DAMAGE = {
    "a changed byte": lambda part: part.write_bytes(part.read_bytes()[:-1] + b"\1"),
    "cut short": lambda part: part.write_bytes(part.read_bytes()[:-4]),
    "empty": lambda part: part.write_bytes(b""),
    "attacked": attacked,
}
JOBS = {
    "boards": "solve 9 --count 8",
    "distinct": "solve 9 --count 8 --distinct",
    "problem": "solve 9 --count 8 --queen 1,2",
    "bands": f"solve {N}",
    "count": "count 15",
}
RELEASED = {
    "search-2-problem": "solve 9 --count 5 --queen 1,2",
    "search-2-distinct": "solve 9 --count 4 --distinct --up-to-symmetry",
    "count-1-finished": "count 15",
}


def damages(jobs):
    return [(name, how) for name, line in jobs.items() for how in DAMAGE if how != "attacked" or "solve" in line]


def resume(line, folder, capsys):
    capsys.readouterr()
    assert run([*line.split(), "-o", f"{folder}/"]) == 0
    return capsys.readouterr().err


@pytest.mark.parametrize(("job", "how"), damages(JOBS))
def test_a_damaged_part_is_named_and_made_again(job, how, tmp_path, capsys):
    assert "damaged" not in resume(JOBS[job], tmp_path, capsys) + resume(JOBS[job], tmp_path, capsys)
    whole = contents(tmp_path)
    DAMAGE[how](parts(tmp_path)[2])
    assert f"part 2 in {tmp_path}/ is damaged" in resume(JOBS[job], tmp_path, capsys)
    assert contents(tmp_path) == whole


@pytest.mark.parametrize(("name", "how"), damages(RELEASED))
def test_the_same_in_a_folder_of_release_0_2(name, how, tmp_path, capsys):
    folder = shutil.copytree(ROOT / "tests" / "stored" / name, tmp_path / name)
    whole = contents(folder)
    assert ("note" in resume(RELEASED[name], folder, capsys), contents(folder)) == (False, whole)
    DAMAGE[how](damaged := parts(folder)[2])
    assert "part 2 in" in resume(RELEASED[name], folder, capsys)
    assert whole.keys() - contents(folder).keys() <= {damaged.name}
    assert run(["verify", str(folder)]) == 0


def test_a_part_that_repeats_another_is_not_distinct(tmp_path, capsys):
    resume(JOBS["distinct"], tmp_path, capsys)
    whole = contents(tmp_path)
    forge(parts(tmp_path)[5], np.load(parts(tmp_path)[1]))
    assert "part 5 in" in resume(JOBS["distinct"], tmp_path, capsys)
    assert contents(tmp_path) == whole


def test_a_damaged_problem_is_written_again(tmp_path, capsys):
    resume(JOBS["problem"], tmp_path, capsys)
    whole = contents(tmp_path)
    DAMAGE["cut short"](tmp_path / "problem.json")
    assert "problem.json was damaged" in resume(JOBS["problem"], tmp_path, capsys)
    assert contents(tmp_path) == whole


def test_parts_past_the_end_of_the_job_are_neither_solved_nor_removed(tmp_path):
    gpuqueens.solve_many(9, 4, output=tmp_path)
    smaller = (tmp_path / "manifest.json").read_bytes()
    gpuqueens.solve_many(9, 8, output=tmp_path)
    (tmp_path / "manifest.json").write_bytes(smaller)
    before = contents(tmp_path)
    for count in (4, 6):
        with pytest.raises(gpuqueens.InputError, match="holds part 7"):
            gpuqueens.solve_many(9, count, output=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("stored", [16, 9])
@pytest.mark.parametrize("foreign", [[0], [5], range(9)], ids=str)
def test_bands_of_another_seed_are_made_again(tmp_path, capsys, stored, foreign):
    resume(f"solve {N} --seed 1", tmp_path, capsys)
    whole, files = contents(tmp_path), parts(tmp_path)
    others = [columns for _, columns in gpuqueens.solve_bands(N, seed=2)]
    untouched = {part: part.stat().st_mtime_ns for part in files[: foreign[0]]}
    for number in foreign:
        forge(files[number], others[number])
    for part in files[stored:]:
        part.unlink()
    assert f"part {foreign[0]} in" in resume(f"solve {N}", tmp_path, capsys)
    assert contents(tmp_path) == whole
    assert untouched == {part: part.stat().st_mtime_ns for part in untouched}


def test_a_band_of_another_seed_beside_the_right_one_is_dropped(tmp_path, capsys):
    resume(f"solve {N} --seed 1", tmp_path, capsys)
    whole = contents(tmp_path)
    for part, (_, columns) in zip(parts(tmp_path), gpuqueens.solve_bands(N, seed=2), strict=True):
        forge(part, columns, keep=True)
    resume(f"solve {N}", tmp_path, capsys)
    assert contents(tmp_path) == whole


@pytest.mark.parametrize("number", [2, 12])
def test_a_damaged_band_of_an_unfinished_board_is_named(tmp_path, number):
    gpuqueens.solve_many(N, 1, output=tmp_path)
    whole = contents(tmp_path)
    DAMAGE["a changed byte"](parts(tmp_path)[number])
    parts(tmp_path)[7].unlink()
    with pytest.warns(UserWarning, match=f"part {number} in .* is damaged"):
        gpuqueens.solve_many(N, 1, output=tmp_path)
    assert contents(tmp_path) == whole


@pytest.mark.parametrize("size", [1000, 4096, 37_504, 37_441])
def test_the_sampled_shuffle_is_the_search_s(size):
    bits = np.array([2**63 + size], np.uint64)
    assert np.array_equal(rng.scattered_at(np.arange(size), size, bits), rng.scattered(size, bits)[0])


def test_a_band_is_known_by_its_seed_board_and_place_after_any_restart():
    plan = bands(N)
    placer = host_backend()[0].searcher.band_placer(plan)
    for band in range(plan.count):
        attempts = (placer.place(band, band_keys(7, 3, r, plan.count)[band]) for r in range(band, 64))
        columns = next(filter(None, attempts))[0]
        assert is_band_of(plan, 7, 3, band, columns)
        if band in (0, 15):
            assert not is_band_of(plan, 8, 3, band, columns)
            assert not is_band_of(plan, 7, 2, band, columns)
    assert not is_band_of(plan, 7, 3, 14, columns)
