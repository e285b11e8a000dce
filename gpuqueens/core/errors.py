"""The errors that gpuqueens raises on purpose. Each message names the cause and the next step."""


class Error(Exception):
    """Base of every error that gpuqueens raises on purpose."""

    exit_code = 4


class InputError(Error, ValueError):
    """An argument is wrong, or a file cannot be read."""

    exit_code = 2


class UnavailableError(Error, RuntimeError):
    """A back end, memory, disk or cluster that the work needs is not there."""
