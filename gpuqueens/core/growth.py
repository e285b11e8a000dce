"""How much work to take at once when its cost is not known beforehand."""


class GrowingSize:
    """A size that starts small, and grows fourfold for as long as work of that size is quick.

    Large steps keep a back end busy, but a run that stops loses the step that it is in. A slower step, of up to
    `flat_seconds`, also grows while it takes less than twice as long as the quickest. Most of its time then goes into
    a cost that does not depend on its size, such as the calls of NumPy.
    """

    def __init__(self, first: int = 1, quick_seconds: float = 0.25, flat_seconds: float = 0) -> None:
        self.size, self._quick_seconds, self._flat_seconds = first, quick_seconds, flat_seconds

    def record(self, size: int, seconds: float) -> None:
        self._flat_seconds = min(self._flat_seconds, 2 * seconds)
        if seconds < max(self._quick_seconds, self._flat_seconds):
            self.size = max(self.size, 4 * size)
