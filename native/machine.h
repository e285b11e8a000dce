// What the native code asks of the machine: memory in huge pages, and the processor's best instructions.
#ifndef GPUQUEENS_MACHINE_H
#define GPUQUEENS_MACHINE_H

#include <atomic>
#include <memory>
#include <type_traits>

#include "base.h"

// Work memory comes from Python's raw allocator, so that tracemalloc counts it. Throws std::bad_alloc.
void* allocate(u64 bytes);
void release(void* memory);

// An array whose elements are not initialised.
template <class T> class Buffer {
 public:
  explicit Buffer(u64 size) : memory_(static_cast<T*>(allocate(size * sizeof(T))), release) {}
  T* get() const { return memory_.get(); }

 private:
  std::unique_ptr<T, void (*)(void*)> memory_;
};

// Prefetches a cache line that another core may hold. A plain prefetch would leave it shared, and the write would have
// to wait again.
INLINE void prefetch_to_write(void* address) {
#ifdef __x86_64__
  asm volatile("prefetchw %0" : : "m"(*static_cast<char*>(address)));
#else
  __builtin_prefetch(address, 1);
  asm volatile("");
#endif
}

// GCC deletes a function that only prefetches, because it sees no effect. The empty asm statement prevents that.
INLINE void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

// Whether `tuned` runs the AVX2 build. It starts as true if the processor has AVX2, and tests switch it off.
extern std::atomic<bool> use_avx2;
bool has_avx2();

// `portable` and `with_avx2` run `work`, with everything that it calls inlined and compiled for one kind of processor.
template <class Work> __attribute__((flatten, noinline)) auto portable(const Work& work) { return work(); }

#ifdef __x86_64__
constexpr bool HAS_VECTORS = true;
#define AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
template <class Work> AVX2 __attribute__((flatten, noinline)) auto with_avx2(const Work& work) { return work(); }
#else
constexpr bool HAS_VECTORS = false;
template <class Work> auto with_avx2(const Work& work) { return portable(work); }
#endif

// Compiles `work` for both kinds of processor and chooses at run time, so that one wheel suits any processor.
template <class Work> auto tuned(const Work& work) { return use_avx2 ? with_avx2(work) : portable(work); }

// The same for work that has a version with explicit vectors. Its argument is std::true_type in that version, and
// std::false_type in the other.
template <class Work> auto tuned(bool vectors_suit, const Work& work) {
  if (use_avx2 && vectors_suit) return with_avx2([&] { return work(std::bool_constant<HAS_VECTORS>()); });
  return portable([&] { return work(std::false_type()); });
}

#endif
