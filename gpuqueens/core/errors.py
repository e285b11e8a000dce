"""The errors that gpuqueens raises on purpose. Each message names the cause and the next step."""


class Error(Exception):
    """Base of every error that gpuqueens raises on purpose."""

    exit_code = 4


class InputError(Error, ValueError):
    """An argument is wrong, or a file cannot be read."""

    exit_code = 2


class UnavailableError(Error, RuntimeError):
    """A back end, memory, disk or cluster that the work needs is not there."""


class NoBackendError(UnavailableError):
    """A back end cannot be used. `problem` names the kind of fault, for programs."""

    def __init__(self, problem: str, cause: str, remedy: str) -> None:
        super().__init__(problem, cause, remedy)
        self.problem, self.cause, self.remedy = problem, cause, remedy

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}"


class OutOfMemoryError(UnavailableError):
    """The work does not fit. Unlike a faulty back end, that is a reason to skip a benchmark."""

    @classmethod
    def during(cls, n: int, backend: str) -> "OutOfMemoryError":
        """For work that had seemed to fit."""
        return cls(
            f"n={n} ran out of memory on the {backend} back end; stop other programs that use it, or choose a smaller n"
        )
