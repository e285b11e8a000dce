// Types and warp helpers that every kernel shares. NVRTC has no <cstdint>.
//
// Blocks are one-dimensional and a whole number of warps. The launcher reads kernel signatures, and
// every struct marked SHARED_WITH_HOST, from these files: keep those to one `type name` a member.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

#define SHARED_WITH_HOST
#define DEVICE __device__ __forceinline__
#define KERNEL(threads, blocks) extern "C" __global__ void __launch_bounds__(threads, blocks)

// Marks a loop that mostly runs once or twice, where unrolling would only cost registers.
#define ROLLED _Pragma("unroll 1")

#ifndef SHARED  // the tests' emulator has its own
#define SHARED(Type, name) __shared__ Type name
#define DYNAMIC_SHARED(name) extern __shared__ __align__(16) u8 name[]
#endif

// As in gpuqueens/method/plans.py.
enum Phase : u32 { PLACING, PLACED, REPAIRING, SOLVED, STUCK };
enum : u32 { UNKNOWN = 0xFFFFFFFFu };

enum : u32 { ALL_LANES = 0xFFFFFFFFu };

DEVICE u32 lane() { return threadIdx.x % 32; }
DEVICE u32 lanes_before(u32 ballot) { return __popc(ballot & ((1u << lane()) - 1)); }

template <class T> DEVICE T lesser(T a, T b) { return b < a ? b : a; }
template <class T> DEVICE T greater(T a, T b) { return a < b ? b : a; }

// `value` modulo `size`, for a value under twice the size.
template <class T> DEVICE T wrapped(T value, T size) { return value < size ? value : value - size; }

template <class T> DEVICE T warp_min(T value) {
  for (u32 gap = 16; gap; gap /= 2) value = lesser(value, __shfl_xor_sync(ALL_LANES, value, gap));
  return value;
}

template <class T> DEVICE T warp_sum(T value) {
  for (u32 gap = 16; gap; gap /= 2) value += __shfl_xor_sync(ALL_LANES, value, gap);
  return value;
}

// The threads that serve one board: `blocks` consecutive blocks of the grid.
struct Team {
  u32 board, rank, size;
  DEVICE explicit Team(u32 blocks)
      : board(blockIdx.x / blocks), rank(blockIdx.x % blocks * blockDim.x + threadIdx.x), size(blocks * blockDim.x) {}
};
