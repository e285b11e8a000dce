// The card's own limits: reads and atomics at random addresses.
extern "C" __global__ void random_access(unsigned* words, unsigned mask, int each, int atomic, unsigned* sink) {
  unsigned x = (blockIdx.x * blockDim.x + threadIdx.x) * each, sum = 0;
#pragma unroll 8
  for (int step = 0; step < each; ++step) {
    unsigned at = (x + step) * 0x9E3779B1u;
    at = (at ^ at >> 15) * 0x85EBCA6Bu;
    at = (at ^ at >> 13) & mask;
    sum += atomic ? atomicOr(words + at, 1u << step % 32) : words[at];
  }
  if (sum == 0x12345678) *sink = sum;  // keeps the reads alive
}
