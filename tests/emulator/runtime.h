// Runs CUDA kernels on one CPU thread, for tests. Each CUDA thread is a fiber that runs until it
// reaches a barrier or a warp operation; a seed decides which runs next, and the order of the blocks.
//
// Under ThreadSanitizer each fiber counts as a thread, ordered with others only by __syncthreads,
// __syncwarp and the ends of a launch. Blocks take their fibers one after another from a pool, so a race between
// two blocks is seen too, as long as the pool holds both.
#pragma once
#include <sanitizer/asan_interface.h>
#include <sanitizer/tsan_interface.h>
#include <ucontext.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

#ifdef __SANITIZE_THREAD__
#define IF_TSAN(...) __VA_ARGS__
#else
#define IF_TSAN(...)
#endif
#ifdef __SANITIZE_ADDRESS__
#define IF_ASAN(...) __VA_ARGS__
#else
#define IF_ASAN(...)
#endif
// The scheduler's own state is not kernel data.
#define UNWATCHED __attribute__((no_sanitize("thread"), noinline)) static

namespace emulator {

constexpr int POOL = 1024, STACK = 64 << 10, POISON = 0xA5, STATIC_BYTES = 1024;
enum Wait { READY, AT_BARRIER, AT_WARP, FINISHED };

struct Fiber {
  void* context[5];
  void* sanitizer;
  char* stack;
  bool parked;  // has finished a thread, and waits for the next
  Wait wait;
  int thread, line;
};

struct Warp {
  int arrived, turn, fences;
  uint64_t values[2][32];  // of the last two exchanges: a lane may run on before its neighbours have read
  char tags[2];
};

struct Block {  // shared memory is freed only when the launch ends, so that no two blocks share an address
  void* dynamic;
  char* statics;
  int static_line;
  char tags[2];
  Warp warps[32];
};

struct Dim {
  unsigned x;
};

static Fiber pool[POOL], host, *running, *threads[1024], *ready[1024];
static Block* block;
static int votes[2];  // of the last two barriers
static int ready_count, at_barrier, barriers, next_fiber, block_index, block_size, grid_size;
static uint64_t randomness;
static char error[200], launch_began, launch_ended;
static void (*body)(void**);
static void** arguments;
IF_ASAN(static const void* host_stack; static size_t host_stack_size;)

UNWATCHED uint32_t below(uint32_t limit) {
  randomness = randomness * 6364136223846793005u + 1442695040888963407u;
  return (randomness >> 32) * limit >> 32;
}

UNWATCHED Dim thread_index() { return {unsigned(running->thread)}; }
UNWATCHED Dim block_number() { return {unsigned(block_index)}; }
UNWATCHED Dim block_dim() { return {unsigned(block_size)}; }
UNWATCHED Dim grid_dim() { return {unsigned(grid_size)}; }

UNWATCHED void* poisoned(size_t size) {
  void* memory;
  if (posix_memalign(&memory, 16, size)) abort();
  for (size_t at = 0; at < size; ++at) ((volatile char*)memory)[at] = char(POISON);
  return memory;
}

UNWATCHED void* dynamic_shared() { return block->dynamic; }

// A kernel has at most one variable in static shared memory. Its end is fenced off on first use.
UNWATCHED void* static_shared(int line, size_t size) {
  if (size > STATIC_BYTES || (block->static_line && block->static_line != line)) abort();
  block->static_line = line;
  IF_ASAN(__asan_poison_memory_region(block->statics + size, STATIC_BYTES - size);)
  return block->statics;
}

UNWATCHED void fiber_main();

// swapcontext would make a system call at every switch, so it only starts a fiber.
__attribute__((no_sanitize("thread", "address"), noipa)) static void enter(Fiber& fiber, bool fresh) {
  if (!fresh) __builtin_longjmp(fiber.context, 1);
  static ucontext_t start;
  getcontext(&start);
  start.uc_stack = {fiber.stack, 0, STACK};
  makecontext(&start, fiber_main, 0);
  setcontext(&start);
}

UNWATCHED void transfer(Fiber& from, Fiber& to, bool fresh = false) {
  IF_ASAN(__sanitizer_start_switch_fiber(nullptr, &to == &host ? host_stack : to.stack,
                                         &to == &host ? host_stack_size : STACK);)
  IF_TSAN(__tsan_switch_to_fiber(to.sanitizer, __tsan_switch_to_fiber_no_sync);)
  if (!__builtin_setjmp(from.context)) enter(to, fresh);
  IF_ASAN(if (&from == &host) __sanitizer_finish_switch_fiber(nullptr, nullptr, nullptr);
          else __sanitizer_finish_switch_fiber(nullptr, &host_stack, &host_stack_size);)
}

UNWATCHED void fiber_main() {
  IF_ASAN(__sanitizer_finish_switch_fiber(nullptr, &host_stack, &host_stack_size);)
  for (Fiber& self = *running;; transfer(self, host)) {
    IF_TSAN(__tsan_acquire(&launch_began);)
    body(arguments);
    IF_TSAN(__tsan_release(&launch_ended);)
    self.wait = FINISHED;
  }
}

// Wakes `count` threads, which must all wait at the same line of the source.
UNWATCHED void wake(int first, int count) {
  for (int at = first; at < first + count; ++at) {
    if (threads[at]->line != running->line) {
      snprintf(error, sizeof error, "threads meet from lines %d and %d", threads[at]->line, running->line);
    }
    threads[at]->wait = READY;
    ready[ready_count++] = threads[at];
  }
}

// Returns the number of threads that have voted.
UNWATCHED int barrier(int line, bool vote = false) {
  Fiber& self = *running;
  int& count = votes[barriers % 2];
  count = vote + (at_barrier ? count : 0);
  self.wait = AT_BARRIER, self.line = line;
  IF_TSAN(char* tag = block->tags + barriers % 2; __tsan_release(tag);)
  if (++at_barrier == block_size) at_barrier = 0, ++barriers, wake(0, block_size);
  transfer(self, host);
  IF_TSAN(__tsan_acquire(tag);)
  return count;
}

// Every lane offers a value. Returns that of lane `from`, or with from < 0 a ballot of them all.
// As on the GPU, only __syncwarp orders memory.
UNWATCHED uint64_t exchange(unsigned mask, uint64_t value, int from, int line, bool fence = false) {
  Fiber& self = *running;
  Warp& warp = block->warps[self.thread / 32];
  if (mask != ~0u) snprintf(error, sizeof error, "line %d: only whole warps are emulated", line);
  uint64_t* values = warp.values[warp.turn % 2];
  values[self.thread % 32] = value;
  self.wait = AT_WARP, self.line = line;
  IF_TSAN(char* tag = warp.tags + warp.fences % 2; if (fence) __tsan_release(tag);)
  if (++warp.arrived == 32) warp.arrived = 0, ++warp.turn, warp.fences += fence, wake(self.thread / 32 * 32, 32);
  transfer(self, host);
  IF_TSAN(if (fence) __tsan_acquire(tag);)
  if (from >= 0) return values[from];
  uint64_t ballot = 0;
  for (int lane = 0; lane < 32; ++lane) ballot |= values[lane] << lane;
  return ballot;
}

UNWATCHED void run_block(bool uniform) {
  ready_count = at_barrier = barriers = 0;
  bool fresh[1024];
  for (int thread = 0; thread < block_size; ++thread) {
    Fiber& fiber = pool[next_fiber++ % POOL];
    fresh[thread] = !fiber.parked;
    if (!fiber.stack) fiber.stack = (char*)malloc(STACK);
    IF_ASAN(if (fresh[thread]) __asan_unpoison_memory_region(fiber.stack, STACK);)
    IF_TSAN(if (!fiber.sanitizer) fiber.sanitizer = __tsan_create_fiber(__tsan_switch_to_fiber_no_sync);)
    fiber.thread = thread, fiber.wait = READY, fiber.parked = false;
    ready[ready_count++] = threads[thread] = &fiber;
  }
  while (ready_count && !*error) {
    // A uniform draw hardly ever lets one warp run far ahead. A draw among the last few woken does.
    int pick = ready_count - 1 - below(uniform || ready_count < 4 ? ready_count : 4);
    running = ready[pick];
    ready[pick] = ready[--ready_count];
    bool starts = fresh[running->thread];
    fresh[running->thread] = false;
    transfer(host, *running, starts);
    running->parked = running->wait == FINISHED;
  }
  for (int thread = 0; thread < block_size && !*error; ++thread) {
    if (threads[thread]->wait == FINISHED) continue;
    snprintf(error, sizeof error, "deadlock: thread %d waits at line %d", thread, threads[thread]->line);
  }
}

// Returns what went wrong, or an empty string.
UNWATCHED const char* launch(void (*kernel)(void**), int grid, int size, size_t shared, void** values, uint64_t seed) {
  body = kernel, arguments = values, grid_size = grid, block_size = size, randomness = seed, *error = 0;
  next_fiber = 0;
  Block* blocks = (Block*)calloc(grid, sizeof(Block));
  int* order = (int*)calloc(grid, sizeof(int));
  for (int at = 0; at < grid; ++at) {
    int other = below(at + 1);
    order[at] = order[other], order[other] = at;
    blocks[at].dynamic = poisoned(shared), blocks[at].statics = (char*)poisoned(STATIC_BYTES);
  }
  IF_TSAN(host.sanitizer = __tsan_get_current_fiber(); __tsan_release(&launch_began);)
  for (int at = 0; at < grid && !*error; ++at) block = blocks + at, block_index = order[at], run_block(below(2));
  IF_TSAN(__tsan_acquire(&launch_ended);)
  for (int at = 0; at < grid; ++at) free(blocks[at].dynamic), free(blocks[at].statics);
  free(blocks), free(order);
  return error;
}

// Arguments come as cuLaunchKernel takes them: an array of pointers to the values.
template <class... A, size_t... I> void call(void (*kernel)(A...), void** values, std::index_sequence<I...>) {
  kernel(*(A*)values[I]...);
}
template <class... A> void call(void (*kernel)(A...), void** values) {
  call(kernel, values, std::index_sequence_for<A...>{});
}

// The compiler's view of a kernel's parameters: a letter for the kind of each, and its size.
template <class... A> const char* signature(void (*)(A...)) {
  static char text[200];
  int at = 0;
  ((at += sprintf(text + at, "%c%zu ", std::is_class_v<A> ? 'V' : std::is_signed_v<A> ? 'i' : 'u', sizeof(A))), ...);
  return text;
}

template <class T> struct Unqualified {
  using type = std::remove_const_t<T>;
};
template <class T> struct Unqualified<T*> {
  using type = std::remove_const_t<T>*;
};
template <class... A> auto unqualified(void (*)(A...)) -> void (*)(typename Unqualified<A>::type...);

template <class T> T shuffle(unsigned mask, T value, int from, int line) {
  return T(exchange(mask, value, from, line));
}

}  // namespace emulator

#define EXPORT(kernel)                                                                                       \
  extern "C" const char* launch_##kernel(int grid, int block, size_t shared, void** values, uint64_t seed) { \
    return emulator::launch([](void** v) { emulator::call(kernel, v); }, grid, block, shared, values, seed); \
  }                                                                                                          \
  extern "C" const char* signature_##kernel() { return emulator::signature(kernel); }

// The part of CUDA that the kernels use.
#define __CUDACC__
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define SHARED(Type, name) Type& name = *(Type*)emulator::static_shared(__LINE__, sizeof(Type))
#define DYNAMIC_SHARED(name) unsigned char* name = (unsigned char*)emulator::dynamic_shared()
#define threadIdx emulator::thread_index()
#define blockIdx emulator::block_number()
#define blockDim emulator::block_dim()
#define gridDim emulator::grid_dim()
#define __syncthreads() emulator::barrier(__LINE__)
#define __syncthreads_count(vote) emulator::barrier(__LINE__, vote)
#define __syncthreads_or(vote) int(emulator::barrier(__LINE__, vote) > 0)
#define __syncwarp() emulator::exchange(~0u, 0, 0, __LINE__, true)
#define __ballot_sync(mask, vote) unsigned(emulator::exchange(mask, bool(vote), -1, __LINE__))
#define __shfl_sync(mask, value, lane) emulator::shuffle(mask, value, lane, __LINE__)
#define __shfl_xor_sync(mask, value, gap) emulator::shuffle(mask, value, threadIdx.x % 32 ^ (gap), __LINE__)
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
inline int __popc(unsigned value) { return __builtin_popcount(value); }
template <class T> T __ldcs(const T* at) { return *at; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return (uint64_t(high) << 32 | low) >> by % 32;
}
inline int __clz(int value) { return __builtin_clz(value); }
inline int __ffs(int value) { return __builtin_ffs(value); }
inline unsigned atomicAdd(unsigned* at, unsigned value) { return __atomic_fetch_add(at, value, __ATOMIC_RELAXED); }
inline unsigned atomicOr(unsigned* at, unsigned value) { return __atomic_fetch_or(at, value, __ATOMIC_RELAXED); }
inline unsigned atomicXor(unsigned* at, unsigned value) { return __atomic_fetch_xor(at, value, __ATOMIC_RELAXED); }
inline unsigned atomicAnd(unsigned* at, unsigned value) { return __atomic_fetch_and(at, value, __ATOMIC_RELAXED); }
inline unsigned long long atomicAdd(unsigned long long* at, unsigned long long value) {
  return __atomic_fetch_add(at, value, __ATOMIC_RELAXED);
}
