"""The ways in which work ends."""

from typing import Literal

Status = Literal["solved", "impossible", "gave_up"]


class Stop(Exception):
    """The work ends before it has all that was asked for: a proof shows that there is no more, or a limit is reached.

    `engine` names the engine that stopped it, if one did. `restarts` and `fewest_conflicts` say how the search for the
    next board had gone.
    """

    def __init__(
        self,
        status: Literal["impossible", "gave_up"],
        reason: str,
        engine: str | None = None,
        restarts: int = 0,
        fewest_conflicts: int | None = None,
    ) -> None:
        super().__init__(status, reason, engine, restarts, fewest_conflicts)
        self.status, self.reason, self.engine = status, reason, engine
        self.restarts, self.fewest_conflicts = restarts, fewest_conflicts

    def after(self, restarts: int, fewest_conflicts: int | None) -> "Stop":
        return Stop(self.status, self.reason, self.engine, restarts, fewest_conflicts)
