"""A GPU's memory, as the `Memory` protocol."""

import contextlib
from collections.abc import Iterator

from gpuqueens.backends.cuda.device import Device, DeviceArray
from gpuqueens.core.arrays import Boards
from gpuqueens.core.cores import usable_cores


class DeviceMemory:
    on_host = False

    def __init__(self, device: Device, threads: int | None = None) -> None:
        """`threads` is the most that may copy to the host at once; by default, the usable cores."""
        self.device, self._threads = device, threads
        self.free_bytes, self.fetch, self.wait = device.free_bytes, device.download, device.wait
        self.empty, self.zeros, self.fill, self.copy = device.empty, device.zeros, device.fill, device.copy
        self.own_queue = device.own_stream

    def to_host(self, boards: DeviceArray, into: Boards | None = None) -> Boards:
        return self.device.copy_out(boards, self._threads or usable_cores(), into)

    def from_host(self, boards: Boards) -> DeviceArray:
        return self.device.upload(boards, boards.dtype)

    def device_bytes(self) -> int | None:
        return self.device.pool_bytes()

    @contextlib.contextmanager
    def peak(self) -> Iterator[list[int]]:
        peak, before = list[int](), self.device.pool_bytes(release=True)
        yield peak
        peak.append(self.device.pool_bytes() - before)
