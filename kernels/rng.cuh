// Counter-based randomness, the twin of gpuqueens/method/rng.py. Nothing here depends on a thread index.
#include "common.cuh"

enum Purpose : u32 { DEAL, SHUFFLE, TURN, ORIGIN, PICK, TIE };

DEVICE u64 mix64(u64 x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ull;
  x = (x ^ x >> 27) * 0x94D049BB133111EBull;
  return x ^ x >> 31;
}

DEVICE u32 mix32(u32 x, u32 salt) {
  x = (x ^ salt) * 0x9E3779B1u;
  return (x ^ x >> 15) * 0x85EBCA6Bu;
}

DEVICE u64 draw(u64 key, u64 step, Purpose purpose) { return mix64(key + (step * 8 + purpose) * 0x9E3779B97F4A7C15ull); }

DEVICE u32 below(u64 bits, u32 limit) { return (bits >> 32) * limit >> 32; }

// Element x of the permutation of range(size) that the key gives.
DEVICE u32 shuffled(u32 size, u64 key, u32 x) {
#pragma unroll 2
  for (u32 stage = 0; stage < 16; ++stage) {
    u64 bits = draw(key, stage, SHUFFLE);
    u32 partner = wrapped(below(bits, size) + size - x, size);
    if (mix32(greater(x, partner), u32(bits)) >> 31) x = partner;
  }
  return x;
}
