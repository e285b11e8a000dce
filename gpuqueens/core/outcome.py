"""The three ways in which work ends."""

from typing import Literal

Status = Literal["solved", "impossible", "gave_up"]


class Stop(Exception):
    """The work ends without the next board: it is proven that there is none, or a limit is reached.

    `restarts` and `fewest_conflicts` say how the search for that board had gone.
    """

    def __init__(
        self,
        status: Status,
        reason: str,
        engine: str = "search",
        restarts: int = 0,
        fewest_conflicts: int | None = None,
    ) -> None:
        super().__init__(status, reason, engine, restarts, fewest_conflicts)
        self.status, self.reason, self.engine = status, reason, engine
        self.restarts, self.fewest_conflicts = restarts, fewest_conflicts

    def after(self, restarts: int, fewest_conflicts: int | None) -> "Stop":
        return Stop(self.status, self.reason, self.engine, restarts, fewest_conflicts)
