"""One GPU: allocate, copy, launch. Every CuPy call of the search is here."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gpuqueens.backends.cuda.abi import Abi
from gpuqueens.backends.cuda.source import OPTIONS, source
from gpuqueens.backends.structs import Struct
from gpuqueens.core.arrays import Array
from gpuqueens.core.errors import UnavailableError
from gpuqueens.core.ticks import tick

DeviceArray = Any
Launch = Callable[..., None]

_OUT_OF_MEMORY = 2
_ADVICE = {
    702: "the display's watchdog ended a kernel; use a GPU that drives no screen, or a smaller --batch",
    46: "another program holds the GPU exclusively; choose another with --device",
    **dict.fromkeys((100, 214, 709, 719, 999), "the GPU was lost or has failed; check it with nvidia-smi"),
}
_STATIC_SHARED = 1024  # more than any kernel declares
_MOST_COPIERS = 8  # one thread cannot fill host memory as fast as the bus delivers


class Device:
    """One GPU. Any thread may call its methods. Only `wait`, `download` and `copy_out` wait for the GPU."""

    def __init__(self, cupy: Any, index: int, chunk_bytes: int = 8 << 20) -> None:
        self._cupy, self.index, self._chunk_bytes = cupy, index, chunk_bytes
        self._loading = threading.Lock()
        self._modules: dict[str, tuple[Any, Abi]] = {}
        self._kernels: dict[tuple[str, str, bool], Any] = {}
        # a stream and a pinned buffer for each thread that copies to the host
        self._copiers: list[tuple[Any, Array]] = []
        self._idle_streams: list[Any] = []
        self._copying = threading.Lock()
        with self.current():
            attributes = cupy.cuda.Device(index).attributes
            self.name: str = cupy.cuda.runtime.getDeviceProperties(index)["name"].decode()
        self.multiprocessors: int = attributes["MultiProcessorCount"]
        self.multiprocessor_threads: int = attributes["MaxThreadsPerMultiProcessor"]
        self.l2_bytes: int = attributes["L2CacheSize"]
        most = max(attributes["MaxSharedMemoryPerBlockOptin"], attributes["MaxSharedMemoryPerBlock"])
        self.shared_bytes: int = most - _STATIC_SHARED
        self.multiprocessor_shared_bytes: int = attributes["MaxSharedMemoryPerMultiprocessor"]

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Makes this GPU current, and explains its errors. It costs about as much as a launch, so launches share it."""
        cuda = self._cupy.cuda
        try:
            # `with cuda.Device(i)` would end by choosing GPU 0 in a fresh thread, and so open a context there.
            previous = cuda.runtime.getDevice() if cuda.driver.ctxGetCurrent() else self.index
            cuda.runtime.setDevice(self.index)
            try:
                yield
            finally:
                if previous != self.index:
                    cuda.runtime.setDevice(previous)
        except (cuda.runtime.CUDARuntimeError, cuda.driver.CUDADriverError) as error:
            if error.status == _OUT_OF_MEMORY:
                raise MemoryError(str(error)) from error
            advice = _ADVICE.get(error.status, "run `gpuqueens doctor`, or use --backend native")
            raise UnavailableError(f"GPU {self.index} stopped with {error}: {advice}") from error

    def free_bytes(self) -> int:
        """The most memory that one new array could get. CuPy's pool cannot release allocations that it has split."""
        with self.current():
            self._cupy.get_default_memory_pool().free_all_blocks()
            return int(self._cupy.cuda.runtime.memGetInfo()[0])

    def pool_bytes(self, release: bool = False) -> int:
        """The memory that CuPy holds, in use or cached. It only grows until a `release`, so it measures a peak."""
        with self.current():
            pool = self._cupy.get_default_memory_pool()
            if release:
                pool.free_all_blocks()
            return int(pool.total_bytes())

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.uint32) -> DeviceArray:
        with self.current():
            return self._cupy.empty(shape, dtype)

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.uint32) -> DeviceArray:
        return self.fill(self.empty(shape, dtype), 0)

    def fill(self, array: DeviceArray, byte: int) -> DeviceArray:
        with self.current():
            array.data.memset_async(byte, array.nbytes)
        return array

    def copy(self, into: DeviceArray, source: DeviceArray) -> None:
        if into.nbytes != source.nbytes:
            raise ValueError(f"cannot copy {source.nbytes} bytes into {into.nbytes}")
        with self.current():
            into.data.copy_from_device_async(source.data, source.nbytes)

    def wait(self) -> None:
        """Waits for all the work that has been queued on this thread's stream."""
        with self.current():
            self._cupy.cuda.get_current_stream().synchronize()

    @contextlib.contextmanager
    def own_stream(self) -> Iterator[None]:
        """Gives this thread a stream that waits for no other. Streams are reused, since CuPy pools memory by stream."""
        with self.current():
            try:
                stream = self._idle_streams.pop()
            except IndexError:
                stream = self._cupy.cuda.Stream(non_blocking=True)
            try:
                with stream:
                    yield
            finally:
                stream.synchronize()
                self._idle_streams.append(stream)

    def upload(self, host: Array, dtype: DTypeLike = np.uint32, ticks: bool = False) -> DeviceArray:
        """Copies in chunks, so that a memory-mapped or converted array needs no whole copy on the host.

        It reports its progress only if `ticks` is set, because most uploads are a tiny share of their caller's work.
        """
        array = self.empty(host.shape, dtype)
        flat, flat_host, step = array.reshape(-1), host.reshape(-1), self._chunk_bytes // array.dtype.itemsize
        for first in range(0, host.size, step):
            with self.current():
                flat[first : first + step].set(np.ascontiguousarray(flat_host[first : first + step], dtype))
            if ticks:
                tick(first / host.size)
        return array

    def upload_struct(self, struct: Struct) -> Struct:
        """The same struct with its arrays on the device."""
        arrays = {name: value for name, value in struct.items() if isinstance(value, np.ndarray)}
        return struct | {name: self.upload(array, array.dtype) for name, array in arrays.items()}

    def download(self, array: DeviceArray) -> Array:
        """Copies an array to the host, after every launch so far on this thread's stream."""
        with self.current():
            host: Array = array.get()
        return host

    def copy_out(self, array: DeviceArray, threads: int, into: Array | None = None) -> Array:
        """Copies a finished array through pinned chunks, on streams that do not wait for the search."""
        host = np.empty(array.shape, array.dtype) if into is None else into
        flat, flat_host, step = array.reshape(-1), host.reshape(-1), self._chunk_bytes // host.itemsize
        firsts = range(0, host.size, step)
        copiers = min(_MOST_COPIERS, threads, len(firsts))
        failed = threading.Event()

        def copy(copier: int) -> None:
            stream, pinned = self._copiers[copier]
            for first in firsts[copier::copiers]:
                if failed.is_set():
                    return
                chunk = flat_host[first : first + step]
                staged = pinned[: chunk.nbytes].view(host.dtype)
                with self.current():
                    flat[first : first + step].get(stream=stream, out=staged)
                chunk[:] = staged
                if copier == 0:
                    tick(first / host.size)

        with self._copying, ThreadPoolExecutor(_MOST_COPIERS) as pool:
            self._open_copiers(copiers)
            try:
                others = [pool.submit(copy, copier) for copier in range(1, copiers)]
                if copiers:
                    copy(0)
                for other in others:
                    other.result()
            finally:
                failed.set()
        return host

    def _open_copiers(self, count: int) -> None:
        cuda = self._cupy.cuda
        with self.current():
            while len(self._copiers) < count:
                pinned = np.frombuffer(cuda.alloc_pinned_memory(self._chunk_bytes), np.uint8, self._chunk_bytes)
                self._copiers.append((cuda.Stream(non_blocking=True), pinned))

    def load(self, module: str) -> Abi:
        """Compiles a module of `source.MODULES`, or takes it from CuPy's cache."""
        with self._loading:
            if module not in self._modules:
                self._modules[module] = self._compiled(module), Abi(source(module))
        return self._modules[module][1]

    def _compiled(self, module: str) -> Any:
        with self.current():
            compiled = self._cupy.RawModule(code=source(module), options=OPTIONS)
            try:
                compiled.compile()
            except self._cupy.cuda.compiler.CompileException as error:
                raise UnavailableError(f"the {module} kernels do not compile: {error}") from error
        return compiled

    def bind(self, module: str, name: str, grid: int, block: int, shared: int = 0, /, **values: Any) -> Launch:
        """Checks a launch once, and returns a function that makes it. Call that only while this GPU is current.

        The function takes those of the kernel's arguments that are not in `values`, in their order.
        """
        abi = self.load(module)
        if not (0 < grid < 2**31 and 0 < block <= abi.most_threads[name] and block % 32 == 0):
            raise ValueError(f"{name} cannot run as {grid} blocks of {block} threads")
        parameters = abi.kernels[name]
        if not values.keys() <= parameters.keys():
            raise TypeError(f"{name} takes {sorted(parameters)}, not {sorted(values)}")
        converters = {each: abi.converter(f"{name}.{each}", c_type) for each, c_type in parameters.items()}
        bound = [convert(values[each]) if each in values else None for each, convert in converters.items()]
        others = [(at, convert) for at, (each, convert) in enumerate(converters.items()) if each not in values]
        if (key := (module, name, shared > 0)) not in self._kernels:  # an earlier launch may have used no shared memory
            with self.current():
                kernel = self._modules[module][0].get_function(name)
                if shared:
                    kernel.max_dynamic_shared_size_bytes = self.shared_bytes
            self._kernels[key] = kernel
        kernel = self._kernels[key]

        # `arrays` keeps the arrays alive, because `bound` holds only their addresses.
        def launch(*given: Any, arrays: object = values) -> None:
            arguments = bound.copy()
            for (at, convert), value in zip(others, given, strict=True):
                arguments[at] = convert(value)
            kernel((grid,), (block,), tuple(arguments), shared_mem=shared)

        return launch

    def launch(self, module: str, name: str, grid: int, block: int, shared: int = 0, /, **values: Any) -> None:
        launch = self.bind(module, name, grid, block, shared, **values)
        with self.current():
            launch()
