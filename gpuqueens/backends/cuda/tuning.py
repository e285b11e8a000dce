"""How work is divided into launches. None of it changes a result, and tests shrink the values to reach every path."""

from dataclasses import dataclass

from gpuqueens.backends.cuda.device import Device


@dataclass(frozen=True)
class Tuning:
    """The defaults are reasoned from the H100's data sheet, not measured. `bench/sweep.py` times others."""

    shared_bytes: int | None = None  # the most that a block may use, if less than the device allows
    block_threads: int | None = None  # threads in a block that serves a whole board; a wave's slots are the minimum
    team_threads: int = 256  # threads in a block where several blocks serve one board
    blocks_per_multiprocessor: int = 6  # for a team of blocks that strides through its work
    boards_side_by_side: int = 8  # where a board has several bands, but too few zones to fill the GPU
    block_budget: int = 4096  # the waves or steps in one launch, where one block serves a board
    anneal_offers: int = 1 << 18  # the swaps that one resident warp is offered in a launch, over all its restarts
    batch_queens: int = 1 << 26
    mark_bytes: int | None = None  # the verifier's marks in use at once; by default half the L2 cache
    prefixes: int = 1 << 21  # at least this many, if the tree has them, so that all threads finish together
    bursts: int = 1 << 15  # the bursts of 8 nodes that a counting thread makes in a launch
    join_bytes: int | None = None  # the colour tables in use at once, or one if it is larger; by default L2 / 3
    join_warps: int = 32  # for each multiprocessor, if its shared memory holds their stacks
    join_depth: int | None = None  # the rows in a prefix; by default, enough for about 64 nodes a ticket
    join_steps: int = 1 << 16  # the steps of 32 nodes that a warp makes in a launch; at least 2

    def table_room(self, device: Device) -> int:
        return device.l2_bytes // 3 if self.join_bytes is None else self.join_bytes

    def shared_limit(self, device: Device) -> int:
        return device.shared_bytes if self.shared_bytes is None else min(self.shared_bytes, device.shared_bytes)

    def team_blocks(self, device: Device, boards: int, items: int) -> int:
        """How many blocks each board gets: a thread for each item, unless that is more than the GPU holds at once."""
        each = min(self.blocks_per_multiprocessor, device.multiprocessor_threads // self.team_threads)
        resident = device.multiprocessors * each
        return max(1, min(-(-items // self.team_threads), resident // boards))


def whole_warps(threads: int) -> int:
    return -(-threads // 32) * 32
