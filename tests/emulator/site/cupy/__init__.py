"""Not CuPy: the few CuPy calls that gpuqueens makes, on the CPU emulator. For tests only.

It is stricter than CuPy. Device memory is poisoned, the host cannot read it without a copy, and each
argument of a launch must have the kind and size that the compiler gave the parameter.
"""

import collections
import ctypes
import json
import mmap
import os
import random
import threading
import weakref
from types import SimpleNamespace

import numpy as np
from emulator import build, faults

__version__ = "14.0.0+emulated"

MACHINE = {
    "gpus": 1,
    "busy": None,  # a GPU that another program holds exclusively
    "driver": 13000,
    "cuda": 13000,
    "capability": 90,
    "nvrtc": True,
    "multiprocessors": 2,
    "shared": 227 << 10,
    "memory": 1 << 30,
    "claims_free": None,  # what memGetInfo says, if not the truth
    "fail_after": None,  # [launches, CUDA status]: from then on, every wait for the GPU fails
    "order": 1,  # seeds the order of threads and blocks
    "ptx": False,  # runs NVRTC's code, and counts its instructions and accesses to global memory
    "edit": None,  # [old, new]: plants a fault in the source; see faults.py
} | json.loads(os.environ.get("EMULATED_MACHINE", "{}"))
COUNTS = collections.Counter()  # launches, waits, bytes_to_host, bytes_in_use, peak_bytes

_thread = threading.local()
_PTX_COUNTERS = ("instructions", "global_loads", "global_stores", "global_atomics")
_LAZY = 1 << 28  # larger arrays are mapped, and take memory only where they are touched
_libc = ctypes.CDLL(None)
_libc.malloc.restype, _libc.malloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t]
_libc.free.argtypes = [ctypes.c_void_p]


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"cudaError{status}")
        self.status = status


class CUDADriverError(CUDARuntimeError):
    pass


class KernelFault(AssertionError):
    pass


def _wait():
    COUNTS["waits"] += 1
    if MACHINE["fail_after"] and COUNTS["launches"] > MACHINE["fail_after"][0]:
        raise CUDARuntimeError(MACHINE["fail_after"][1])


class Stream:
    def __init__(self, non_blocking):
        self.in_flight = []  # the arguments of launches that nothing has waited for; they end here, but not on a GPU
        _streams.add(self)

    def synchronize(self):
        self.in_flight.clear()
        _wait()

    def __enter__(self):
        self._outer, _thread.stream = _current_stream(), self

    def __exit__(self, *exception):
        _thread.stream = self._outer


_streams = weakref.WeakSet()
_default_stream = Stream(False)


def _current_stream():
    return getattr(_thread, "stream", _default_stream)


class Pointer:
    def __init__(self, address):
        self.ptr = address

    def memset_async(self, value, size):
        ctypes.memset(self.ptr, value, size)

    def copy_from_device_async(self, source, size):
        assert abs(self.ptr - source.ptr) >= size, "a copy overlaps itself"
        ctypes.memmove(self.ptr, source.ptr, size)


class ndarray:
    def __init__(self, memory):
        self.memory = memory  # tests may look; the product cannot, since CuPy has no such attribute
        self.shape, self.dtype, self.nbytes, self.flags = (
            memory.shape,
            memory.dtype,
            memory.nbytes,
            memory.flags,
        )
        self.data = Pointer(memory.ctypes.data)

    def __getitem__(self, index):
        assert isinstance(index, int | slice), "other indexing would compile one of CuPy's own kernels"
        return ndarray(self.memory[index])

    def reshape(self, size):
        assert self.flags.c_contiguous
        return ndarray(self.memory.reshape(size))

    def get(self, stream=None, out=None):
        if stream is not None:
            queued = [arguments for other in list(_streams) for arguments in list(other.in_flight)]
            if any(np.uint64(self.data.ptr).tobytes() in arguments for arguments in queued):
                raise KernelFault("another stream reads an array that a queued kernel may still be writing")
        (stream or _current_stream()).synchronize()
        COUNTS["bytes_to_host"] += self.nbytes
        if out is None:
            return self.memory.copy()
        assert (out.shape, out.dtype) == (self.shape, self.dtype)
        out[...] = self.memory
        return out

    def set(self, arr):
        assert (arr.shape, arr.dtype) == (self.shape, self.dtype)
        self.memory[...] = arr

    def __array__(self, *arguments, **options):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")


def empty(shape, dtype):
    size = int(np.prod(shape, dtype=object)) * np.dtype(dtype).itemsize
    if COUNTS["bytes_in_use"] + size > MACHINE["memory"]:
        raise MemoryError(f"Out of memory allocating {size} bytes")
    address = None
    if size >= _LAZY:
        buffer = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)  # MAP_NORESERVE
    else:
        address = _libc.malloc(size)  # of the exact size, so that AddressSanitizer sees an overrun
        ctypes.memset(address, 0xA5, size)
        buffer = (ctypes.c_char * size).from_address(address)
    COUNTS["bytes_in_use"] += size
    COUNTS["peak_bytes"] = max(COUNTS["peak_bytes"], COUNTS["bytes_in_use"])
    weakref.finalize(buffer, _release, address, size)
    return ndarray(np.frombuffer(buffer, dtype).reshape(shape))


def _release(address, size):
    COUNTS["bytes_in_use"] -= size
    _libc.free(address)


class RawKernel:
    def __init__(self, library, compiled, name):
        self._launch, signature = getattr(compiled or library, f"launch_{name}"), getattr(library, f"signature_{name}")
        self._counters = {kind: ctypes.c_uint64.in_dll(compiled, kind) for kind in _PTX_COUNTERS * bool(compiled)}
        self._launch.restype = signature.restype = ctypes.c_char_p
        self._launch.argtypes = [
            ctypes.c_int,
            ctypes.c_int,
            ctypes.c_size_t,
            ctypes.c_void_p,
            ctypes.c_uint64,
        ]
        self.name, self._signature = name, signature().decode().split()
        self.max_dynamic_shared_size_bytes = 48 << 10

    def __call__(self, grid, block, args, *, shared_mem=0):
        values = [np.array(value) for value in args]
        given = [f"{value.dtype.kind}{value.nbytes}" for value in values]
        if given != self._signature:
            raise KernelFault(f"{self.name} takes {self._signature}, not {given}")
        if block[0] > 1024 or not shared_mem <= self.max_dynamic_shared_size_bytes <= MACHINE["shared"]:
            raise CUDADriverError(1)
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        _current_stream().in_flight.append(b"".join(value.tobytes() for value in values))
        COUNTS["launches"] += 1
        COUNTS[self.name] += 1
        seed = random.Random(f"{MACHINE['order']} {COUNTS['launches']}").getrandbits(64)
        if fault := self._launch(grid[0], block[0], shared_mem, pointers, seed):
            raise KernelFault(f"{self.name}: {fault.decode()}")
        for kind, counter in self._counters.items():
            COUNTS[self.name, kind] += counter.value
            counter.value = 0


class RawModule:
    def __init__(self, *, code, options):
        self._code = faults.planted(code, MACHINE["edit"])

    def compile(self):
        self._library = ctypes.PyDLL(build.build(self._code))  # holds the GIL: one launch at a time
        self._compiled = ctypes.PyDLL(build.build(self._code, from_ptx=True)) if MACHINE["ptx"] else None

    def get_function(self, name):
        return RawKernel(self._library, self._compiled, name)


def _set_device(index):
    if not 0 <= index < MACHINE["gpus"]:
        raise CUDARuntimeError(101)
    if index == MACHINE["busy"]:
        raise CUDARuntimeError(46)
    _thread.device = index


class Device:
    def __init__(self, index):
        self.attributes = {
            "MultiProcessorCount": MACHINE["multiprocessors"],
            "MaxThreadsPerMultiProcessor": 2048,
            "L2CacheSize": 50 << 20,
            "MaxSharedMemoryPerBlock": 48 << 10,
            "MaxSharedMemoryPerBlockOptin": MACHINE["shared"],
            "MaxSharedMemoryPerMultiprocessor": MACHINE["shared"] + 1024,
        }


def _device_count():
    if MACHINE["driver"] // 1000 < MACHINE["cuda"] // 1000:
        raise CUDARuntimeError(35)
    if not MACHINE["gpus"] or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        raise CUDARuntimeError(100)
    return MACHINE["gpus"]


def _properties(index):
    major, minor = divmod(MACHINE["capability"], 10)
    return {"name": b"CPU emulator", "major": major, "minor": minor, "totalGlobalMem": MACHINE["memory"]}


def _nvrtc(answer):
    if not MACHINE["nvrtc"]:
        raise RuntimeError("CuPy failed to load libnvrtc.so.13")
    return answer


def get_default_memory_pool():
    def free_all_blocks():
        COUNTS["peak_bytes"] = COUNTS["bytes_in_use"]

    return SimpleNamespace(
        free_bytes=lambda: 0, total_bytes=lambda: COUNTS["peak_bytes"], free_all_blocks=free_all_blocks
    )


cuda = SimpleNamespace(
    Device=Device,
    Stream=Stream,
    get_current_stream=_current_stream,
    alloc_pinned_memory=bytearray,
    compiler=SimpleNamespace(CompileException=build.CompileError),
    driver=SimpleNamespace(
        CUDADriverError=CUDADriverError,
        ctxGetCurrent=lambda: hasattr(_thread, "device"),
        get_build_version=lambda: MACHINE["cuda"],
    ),
    nvrtc=SimpleNamespace(
        getVersion=lambda: _nvrtc((MACHINE["cuda"] // 1000, 0)),
        getSupportedArchs=lambda: _nvrtc((75 if MACHINE["cuda"] >= 13000 else 50, 90, 120)),
    ),
    runtime=SimpleNamespace(
        CUDARuntimeError=CUDARuntimeError,
        driverGetVersion=lambda: MACHINE["driver"],
        getDevice=lambda: getattr(_thread, "device", 0),
        setDevice=_set_device,
        getDeviceCount=_device_count,
        getDeviceProperties=_properties,
        memGetInfo=lambda: (
            MACHINE["claims_free"] or MACHINE["memory"] - COUNTS["bytes_in_use"],
            MACHINE["memory"],
        ),
    ),
)

# Like CuPy, it does not import unless it can make its cache folder.
if "EMULATED_MACHINE" in os.environ:
    os.makedirs(os.environ.get("CUPY_CACHE_DIR", os.path.expanduser("~/.cupy/kernel_cache")), exist_ok=True)
