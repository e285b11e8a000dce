// Types and helpers for the code that both NVRTC and the host's compiler read. NVRTC has no <cstdint>.
//
// A .h file in this folder says what one thread does for one queen, and serves both the kernels and native/. A .cuh or
// .cu file maps that work to warps and blocks.
//
// Python reads the kernel signatures, and every struct marked SHARED_WITH_HOST, from these files. So declare each of
// their members by itself, as `type name`.
#ifndef GPUQUEENS_BASE_H
#define GPUQUEENS_BASE_H

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

#define SHARED_WITH_HOST

#ifdef __CUDACC__
#define INLINE __device__ __forceinline__
#define ROLLED _Pragma("unroll 1")  // marks a loop where unrolling would only cost registers
INLINE u32 count_bits(u32 bits) { return __popc(bits); }
INLINE u32 lowest_bit(u32 bits) { return __ffs(bits) - 1; }
INLINE u32 highest_bit(u32 bits) { return 31 - __clz(bits); }
#else
#define INLINE inline __attribute__((always_inline))
#define ROLLED
INLINE u32 count_bits(u32 bits) { return __builtin_popcount(bits); }
INLINE u32 lowest_bit(u32 bits) { return __builtin_ctz(bits); }
INLINE u32 highest_bit(u32 bits) { return 31 - __builtin_clz(bits); }
#endif

// The phases of a restart, as in gpuqueens/method/plans.py.
enum Phase : u32 { PLACING, PLACED, REPAIRING, SOLVED, STUCK };
enum : u32 { UNKNOWN = 0xFFFFFFFFu };

template <class T> INLINE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> INLINE T greater(T a, T b) { return a < b ? b : a; }

// Returns `value` modulo `size`. The value must be less than twice the size.
template <class T> INLINE T wrapped(T value, T size) { return value < size ? value : value - size; }

#endif
