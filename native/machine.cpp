#include <Python.h>
#include <sys/mman.h>

#include <cstdint>
#include <new>

#include "machine.h"

void* allocate(u64 bytes) {
  void* memory = PyMem_RawMalloc(bytes);
  if (!memory) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  constexpr u64 PAGE = 1 << 16, HUGE_PAGE = 1 << 21;  // PAGE is a multiple of every size of ordinary page
  u64 skipped = (0 - reinterpret_cast<std::uintptr_t>(memory)) % PAGE;
  if (bytes >= 2 * HUGE_PAGE) madvise(static_cast<u8*>(memory) + skipped, bytes - skipped, MADV_HUGEPAGE);
#endif
  return memory;
}

void release(void* memory) { PyMem_RawFree(memory); }

bool has_avx2() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
         __builtin_cpu_supports("popcnt");
#else
  return false;
#endif
}

std::atomic<bool> use_avx2{false};
