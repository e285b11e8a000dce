"""How `solve` reports the end of a run, in a line for people and in fields for programs."""

from gpuqueens.core.problem import is_plain
from gpuqueens.runs.result import Result

EXIT_CODES = {"solved": 0, "impossible": 1, "gave_up": 3}


def summary(result: Result, written: int, count: int | None, resumed: int, seconds: float) -> str:
    """`count` is None for a single board. `resumed` boards were there before this run."""
    backend = result.backend + (f" ({result.fallback})" if result.fallback else "")
    facts = [f"n={result.n}", f"seed={result.seed}", f"backend={backend}", f"restarts={result.restarts}"]
    facts += [f"swaps={result.swaps}", f"time={seconds:.3f}s"]
    if result.engine != "search" or not is_plain(result.problem):
        facts.insert(3, f"engine={result.engine}")
    if count is not None:
        facts.insert(1, f"boards={written}" if written == count else f"boards={written} of {count}")
        facts += [f"resumed={resumed}"] * bool(resumed)
        if written > resumed:
            facts.append(f"rate={(written - resumed) / seconds:.4g} boards/s")
    if result.status == "solved":
        return f"solved: {' '.join(facts)}"
    closest = f"; the fewest conflicts reached was {result.fewest_conflicts}" * bool(result.fewest_conflicts)
    verdict = "no solution" if result.status == "impossible" else "gave up"
    return f"{verdict}: {result.reason}{closest}: {' '.join(facts)}"


def fields(result: Result, written: int, count: int | None, base: int) -> dict[str, object]:
    return {
        "status": result.status,
        "n": result.n,
        "seed": result.seed,
        "backend": result.backend,
        "restarts": result.restarts,
        "swaps": result.swaps,
        "seconds": {phase: round(seconds, 6) for phase, seconds in result.seconds.items()},
        "engine": result.engine,
        "reason": result.reason,
        "fewest_conflicts": result.fewest_conflicts,
        "fallback": result.fallback,
        "count": written,
        "requested": count or 1,
        "base": base,
    }
