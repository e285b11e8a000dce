// Backtracks below the prefixes of count.h on a GPU. gpuqueens/backends/numpy/counter.py is the NumPy twin.
//
// This module also holds the kernel that counts by colour, from colours.cuh.
#include "colours.cuh"
#include "common.cuh"
#include "count.h"

constexpr u32 COUNT_THREADS = 64;  // a constant, so that a stack's stride costs no instruction
constexpr u32 BURST = 8;  // how many nodes a thread visits, without branching, before it checks for new work

// Counts the leaves below the prefixes. Each thread takes prefixes from a common queue until none is left, so that
// lanes stay busy however uneven the subtrees are. After `bursts` bursts, a thread saves its stack in `parked` and
// returns. totals[0] is the position of the queue. A launch adds its solutions to totals[1], and the number of threads
// that still have work to totals[2].
//
// For each thread and each row below the prefix, shared memory holds a stack entry and the row's mask of usable
// columns. The threads' entries are interleaved, so that a warp hits no bank twice. Only nodes with options left are
// pushed. `parked` has one more entry than a stack, which holds the stack's height and the tree.
KERNEL(64, 8) count_leaves(const Forest forest, u32* parked, u64* totals, u32 bursts) {
  DYNAMIC_SHARED(shared);
  u32 threads = gridDim.x * COUNT_THREADS, last = forest.rows - 1, first = forest.depth + 1,
      levels = forest.rows - first;
  Node* stack = (Node*)shared + threadIdx.x;
  u32* masks = (u32*)((Node*)shared + levels * COUNT_THREADS) + threadIdx.x;
  Node* saved = (Node*)parked + (blockIdx.x * COUNT_THREADS + threadIdx.x);
  u32 height = saved[0].columns, tree = saved[0].rising;
  auto load_masks = [&] {
    ROLLED for (u32 level = 0; level < levels; ++level) {
      masks[level * COUNT_THREADS] = forest.allowed[32 * tree + first + level];
    }
  };
  load_masks();
  ROLLED for (u32 level = 0; level < height; ++level) stack[level * COUNT_THREADS] = saved[(level + 1) * threads];

  u32 top = height * COUNT_THREADS, leaves = 0;
  u64 found = 0;
  Node node{0, 0, 0, 0};
  if (top) node = stack[top -= COUNT_THREADS];
  ROLLED for (; bursts; --bursts) {
    if (!node.options) {  // The stack is empty too, so take the next prefix.
      found += u64(leaves) * forest.weights[tree];
      leaves = 0;
      u64 prefix = atomicAdd(totals, 1ull);
      if (prefix >= forest.count) break;
      node = prefix_node(forest, prefix, tree);
      load_masks();
    }
#pragma unroll
    for (u32 step = 0; step < BURST; ++step) {
      bool working = node.options;
      Node child = descend(node);
      u32 row = __popc(child.columns);
      child.options = (working ? masks[(row - first) * COUNT_THREADS] : 0) & child.safe();
      if (row == last) leaves += __popc(child.options);
      bool down = child.options && row != last;
      if (down && node.options) stack[top] = node, top += COUNT_THREADS;
      if (down) node = child;
      if (!node.options && top) node = stack[top -= COUNT_THREADS];
    }
  }

  if (node.options) stack[top] = node, top += COUNT_THREADS;
  height = top / COUNT_THREADS;
  saved[0] = {height, tree, 0, 0};
  ROLLED for (u32 level = 0; level < height; ++level) saved[(level + 1) * threads] = stack[level * COUNT_THREADS];
  found = warp_sum(found + u64(leaves) * forest.weights[tree]);
  u32 busy = __popc(__ballot_sync(ALL_LANES, height != 0));
  if (lane() == 0) {
    atomicAdd(totals + 1, found);
    atomicAdd(totals + 2, u64(busy));
  }
}

// Lists leaves, with one thread for each prefix. It is launched twice. The first time `tails` is null, and it counts
// each prefix's leaves. The second time it writes them to `tails`, from index firsts[prefix] on.
KERNEL(128, 4) list_leaves(const Forest forest, u32* counts, const u64* firsts, u8* tails) {
  DYNAMIC_SHARED(shared);
  u32 prefix = blockIdx.x * blockDim.x + threadIdx.x;
  if (prefix >= forest.count) return;
  if (tails) tails += firsts[prefix] * (forest.rows - forest.depth);
  counts[prefix] = walk_leaves(forest, prefix, (Node*)shared + threadIdx.x, blockDim.x, tails);
}
