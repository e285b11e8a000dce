"""How much work to take at once when its cost is not known beforehand."""


class GrowingSize:
    """A size that starts small, and grows fourfold for as long as work of that size is quick.

    Large steps keep a back end busy, but a run that stops loses the step that it is in.
    """

    def __init__(self, first: int = 1, quick_seconds: float = 0.25) -> None:
        self.size, self._quick_seconds = first, quick_seconds

    def record(self, size: int, seconds: float) -> None:
        if seconds < self._quick_seconds:
            self.size = max(self.size, 4 * size)
