"""How `solve` reports the end of a run, in a line for people and in fields for programs."""

from gpuqueens import __version__
from gpuqueens.core.problem import is_plain
from gpuqueens.runs.run import Run

EXIT_CODES = {"solved": 0, "impossible": 1, "gave_up": 3}
VERDICTS = {"impossible": "no solution", "gave_up": "gave up"}


def backend_words(name: str, fallback: str | None) -> str:
    return f"{name} ({fallback})" if fallback else name


def partial_file_words(partial_file: str | None) -> str:
    return f"; the older file stays, and the short result is in {partial_file}" if partial_file else ""


def summary(run: Run, many: bool) -> str:
    result, seconds = run.result(), run.clock.elapsed()
    written, count, resumed = run.found, run.sink.count, run.sink.resumed
    backend = backend_words(result.backend, result.fallback)
    facts = [f"n={result.n}", f"seed={result.seed}", f"backend={backend}", f"restarts={result.restarts}"]
    facts += [f"swaps={result.swaps}", f"time={seconds:.3f}s"]
    if result.engine != "search" or not is_plain(result.problem):
        facts.insert(3, f"engine={result.engine}")
    if result.sweeps is not None:
        facts.insert(-1, f"sweeps={result.sweeps}")
    if result.fingerprint is not None:
        facts.insert(-1, f"fingerprint={result.fingerprint}")
    if many:
        facts.insert(1, f"boards={written}" if written == count else f"boards={written} of {count}")
        facts += [f"resumed={resumed}"] * bool(resumed)
        if written > resumed:
            facts.append(f"rate={(written - resumed) / seconds:.4g} boards/s")
    if result.status == "solved":
        return f"solved: {' '.join(facts)}"
    closest = f"; the fewest conflicts reached was {result.fewest_conflicts}" * bool(result.fewest_conflicts)
    kept = f"; {stored}, and the same command goes on from them" if (stored := run.sink.unfinished_bands()) else ""
    kept += partial_file_words(run.sink.partial_file)
    return f"{VERDICTS[result.status]}: {result.reason}{closest}{kept}: {' '.join(facts)}"


def fields(run: Run, base: int, problem_file: str | None) -> dict[str, object]:
    result, total = run.result(), run.clock.elapsed()
    return {
        "status": result.status,
        "n": result.n,
        "seed": result.seed,
        "backend": result.backend,
        "restarts": result.restarts,
        "swaps": result.swaps,
        "seconds": {phase: round(seconds, 6) for phase, seconds in result.seconds.items()},
        "engine": result.engine,
        "sweeps": result.sweeps,
        "reason": result.reason,
        "fewest_conflicts": result.fewest_conflicts,
        "fallback": result.fallback,
        "fingerprint": result.fingerprint,
        "count": run.found,
        "requested": run.sink.count,
        "base": base,
        "version": __version__,
        "total_seconds": round(total, 6),
        "boards_per_second": (run.found - run.sink.resumed) / total,
        "problem_file": problem_file,
        "resumed": run.sink.resumed,
        "partial_file": run.sink.partial_file,
    }
