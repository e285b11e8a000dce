"""Measures the card's copy and random-access rates, and how far the search is from them."""

import common

from gpuqueens.diagnostics.timing import seconds_of

# Scattered accesses a queen. Two reads a probe and the write to the band go to main memory. A claim's two atomics
# follow its probe and the verifier's three are sorted, so those fall in the L2 cache.
READS, ATOMICS, WRITES, MARKS = 3.0, 2.0, 1.0, 3.0


def card_rates():
    import cupy
    import cupyx
    import numpy as np

    def best(work):
        return min(seconds_of(lambda: (work(), cupy.cuda.runtime.deviceSynchronize())) for _ in range(4))

    size = 1 << 28
    words, other, pinned = cupy.empty(size, np.uint32), cupy.empty(size, np.uint32), cupyx.empty_pinned(size, np.uint32)
    words.data.memset(0, words.nbytes)
    kernel = cupy.RawKernel((common.ROOT / "bench" / "rates.cu").read_text(), "random_access")

    def accesses(span, atomic):
        arguments = words, np.uint32(span - 1), np.int32(64), np.int32(atomic), other
        return 16384 * 256 * 64 / best(lambda: kernel((16384,), (256,), arguments))

    return {
        "device_copy_bytes": words.nbytes / best(lambda: other.data.copy_from_device(words.data, words.nbytes)),
        "host_copy_bytes": words.nbytes / best(lambda: words.get(out=pinned)),
        "random_reads": accesses(size, False),
        "random_atomics": accesses(size, True),
        "random_reads_in_cache": accesses(1 << 20, False),
        "random_atomics_in_cache": accesses(1 << 20, True),
    }


def distances(rates, search_ns, stream_ns):
    """Our nanoseconds a queen over what the card's rates alone would take."""
    accesses = (READS + WRITES) / rates["random_reads"] + (ATOMICS + MARKS) / rates["random_atomics_in_cache"]
    return {
        "search_over_scattered_accesses": search_ns / 1e9 / accesses,
        "stream_over_host_copy": stream_ns / 1e9 / (4 / rates["host_copy_bytes"]),
    }
