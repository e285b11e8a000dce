"""Runs a job for the command line, and reports how it ended: in a line for people, and in JSON for programs."""

import contextlib
import dataclasses
import inspect
import logging
from collections.abc import Callable, Mapping
from typing import Any

import click

from gpuqueens import __version__
from gpuqueens.cli.constraints import problem_options, stated_problem
from gpuqueens.cli.invocation import invocation, note, print_json
from gpuqueens.cli.options import INTEGER, PATH, flags_of, group, option, report_options
from gpuqueens.cli.progress import Progress
from gpuqueens.core.errors import Error, InputError
from gpuqueens.runs.job import Job, Outcome, Piece, Sink
from gpuqueens.runs.metrics import Rate
from gpuqueens.runs.run import Run
from gpuqueens.runs.settings import Settings

Given = Mapping[str, Any]  # the values of a command's arguments and flags

_EXIT_CODES = {"impossible": 1, "gave_up": 3}
_SHORT_ENDINGS = {"impossible": "no solution", "gave_up": "gave up"}


def run_job(
    job: Job[Piece, Any],
    settings: Settings,
    open_sink: Callable[[], Sink[Piece]],
    given: Given,
    *,
    rehearsal_sink: Callable[[], Sink[Piece]] | None = None,
    more_fields: Given | None = None,
    each: Callable[[Piece], object] | None = None,
    afterwards: Callable[[Outcome], object] | None = None,
) -> int:
    """Returns the exit code.

    `more_fields` are for the JSON, `each` sees the pieces, and `afterwards` is called before the report.
    """
    if settings.has_workers:
        logging.disable(logging.ERROR)  # Dask's faults reach the user as our own errors
    if given["dry_run"]:
        return _dry_run(job, settings, rehearsal_sink or (lambda: job.rehearsal_sink(given.get("output"))), given)
    with Progress(given["quiet"], job.first_log_seconds) as progress:
        run = Run(job, settings, open_sink, observer=lambda shown: progress(*shown[:3]), began=invocation().began)
        rate = Rate(job)
        progress.rate = lambda: f"{rate.measure():.3g} {job.measure}/s"
        try:
            if run.sink.note:
                note(run.sink.note)
            run.finish(each)
        except BaseException as error:
            progress.clear()
            run.abandon()
            invocation().known = _common_fields(run.outcome())
            kept_more = isinstance(error, Error) and run.sink.written > run.sink.resumed
            if job.has_partial_result and (not isinstance(error, Exception) or kept_more or run.sink.partial_file):
                with contextlib.suppress(Error, OSError):
                    _report(job, run.outcome(), given, {**(more_fields or {}), "error": str(error)})
            raise
    outcome = run.outcome()
    if afterwards is not None:
        afterwards(outcome)
    _report(job, outcome, given, more_fields or {})
    return _EXIT_CODES.get(outcome.status) or job.exit_code()


def _dry_run(job: Job[Piece, Any], settings: Settings, open_sink: Callable[[], Sink[Piece]], given: Given) -> int:
    from gpuqueens.runs.forecast import forecast

    outcome, expected = forecast(job, settings, open_sink, given.get("output"), invocation().began)
    if given["as_json"]:
        print_json({**_common_fields(outcome), "status": "dry_run", "reason": None, **expected._asdict()})
    else:
        facts = {"n": outcome.n, "backend": _backend_words(outcome), **expected._asdict()}
        if expected.device_memory_bytes is None:
            del facts["device_memory_bytes"]
        click.echo("\n".join(f"{name}: {'not known' if value is None else value}" for name, value in facts.items()))
    return 0


def _backend_words(outcome: Outcome) -> str:
    return f"{outcome.backend} ({outcome.fallback})" if outcome.fallback else outcome.backend


def _report(job: Job[Any, Any], outcome: Outcome, given: Given, more_fields: Given) -> None:
    if given["as_json"]:
        print_json({**_common_fields(outcome), **job.fields(outcome), **more_fields})
    elif (answer := job.answer(outcome)) is not None:
        click.echo(answer)
    if not given["quiet"] or (outcome.reason and not given["as_json"]):
        click.echo(_summary(job, outcome), err=True)


def _common_fields(outcome: Outcome) -> dict[str, object]:
    return {
        "status": outcome.status,
        "reason": outcome.reason,
        "n": outcome.n,
        "backend": outcome.backend,
        "fallback": outcome.fallback,
        "version": __version__,
        "total_seconds": round(outcome.total_seconds, 6),
    }


def _summary(job: Job[Any, Any], outcome: Outcome) -> str:
    facts = {
        "n": outcome.n,
        **job.facts(outcome),
        "backend": _backend_words(outcome),
        "time": f"{outcome.total_seconds:.3f}s",
    }
    spelt = " ".join(f"{name}={value}" for name, value in facts.items() if value is not None)
    if outcome.reason is None:
        return f"{job.success_words}: {spelt}"
    remarks = [outcome.reason, *job.remarks(outcome)]
    if job.sink.partial_file:
        remarks.append(f"the older file stays, and the short result is in {job.sink.partial_file}")
    return f"{_SHORT_ENDINGS[outcome.status]}: {'; '.join(remarks)}: {spelt}"


def command_for(name: str, job_type: Any) -> click.Command:
    """The whole command for a kind of job that needs no flags but its own options, and perhaps `-o`."""
    subject = dataclasses.fields(job_type.options)[0].name
    takes_problem = subject == "problem"
    argument = (
        click.argument("path", type=PATH, metavar="FILE")
        if subject == "path"
        else click.argument("n", type=INTEGER, required=not takes_problem)
    )
    description, _, examples = inspect.cleandoc(job_type.__doc__).partition("\b")
    output = option("-o", "--output", type=PATH, metavar="FILE", help=job_type.output_help)

    @click.command(name, help=description, epilog=f"\b{examples}")
    @argument
    @(problem_options if takes_problem else group())
    @flags_of(job_type.options)
    @(output if job_type.output_help else group())
    @flags_of(Settings)
    @report_options
    def command(**given: Any) -> int:
        settings = Settings.among(given)
        output = given["output"] = None if given.get("output") == "-" else given.get("output")
        if (
            given["as_json"]
            and job_type.output_help
            and job_type.writes_to_stdout
            and output is None
            and not given["dry_run"]
        ):
            raise InputError("--json needs stdout for itself; give -o a file")
        job = job_type(
            job_type.options.among(given, **{subject: stated_problem(given) if takes_problem else given[subject]})
        )
        return run_job(job, settings, lambda: job.open_sink(output, settings.time_limit is not None), given)

    return command
