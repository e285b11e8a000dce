// Joins the splits of colours.h on a GPU. One launch tallies a batch of splits, and the next probes their tables.
//
// A block is one warp, and serves one split with every `team`th run of 32 tickets. It has a stack of nodes for each
// row in shared memory. A step takes the top 32 nodes of the deepest stack that has as many, so that every lane works,
// and all on the same row. A stack gets more only while it has fewer than that, so it never holds 64.
#ifndef GPUQUEENS_COLOURS_CUH
#define GPUQUEENS_COLOURS_CUH
#include "colours.h"
#include "common.cuh"

constexpr u32 STACK_NODES = 64;

struct SHARED_WITH_HOST Joining {
  u32* tables;  // `stride` entries for each split of the batch
  u32* parked;  // for each block: its stacks, as in shared memory
  u32* heights;  // for each block, 32 words: the height of each stack
  u32* turns;  // for each block: the runs of tickets that it has taken
  u64* totals;  // for each split: its solutions so far
  u64* status;  // a launch adds the blocks with work left, and the runs of tickets that all have taken
  u32 first;  // split of the batch
  u32 batch;
  u32 stride;
  u32 levels;  // stacks that a block has room for
  u32 steps;  // after which a block parks its stacks and returns
};

// Puts the lanes' nodes that have options on a stack, from `height` on. Returns its new height.
INLINE u32 push(Placement<u32>* stack, u32 height, const Placement<u32>& node) {
  u32 kept = __ballot_sync(ALL_LANES, node.options != 0);
  if (node.options) stack[height + lanes_before(kept)] = node;
  return height + count_bits(kept);
}

// Lane i holds the height of stack i.
INLINE void copy_stacks(Placement<u32>* into, const Placement<u32>* from, u32 heights) {
  ROLLED for (u32 used = __ballot_sync(ALL_LANES, heights != 0); used; used &= used - 1) {
    u32 level = lowest_bit(used), height = __shfl_sync(ALL_LANES, heights, level);
    ROLLED for (u32 at = lane(); at < height; at += 32) into[level * STACK_NODES + at] = from[level * STACK_NODES + at];
  }
}

KERNEL(32, 16) join_splits(const Splits splits, const Joining joining, u32 side, u32 resume) {
  DYNAMIC_SHARED(shared);
  const u32 slot = blockIdx.x % joining.batch, rank = blockIdx.x / joining.batch, team = gridDim.x / joining.batch;
  const Half half(splits, joining.first + slot, Side(side));
  const Table table(splits, joining.first + slot, joining.tables + u64(slot) * joining.stride);
  const u32 last = half.length - half.depth - 1, runs = (half.tickets() + 31) / 32;
  Placement<u32>* stacks = (Placement<u32>*)shared;
  Placement<u32>* parked = (Placement<u32>*)joining.parked + u64(blockIdx.x) * joining.levels * STACK_NODES;

  // Lane i holds the row of stack i, too.
  const u32 rows = lane() <= last ? half.rows[half.depth + lane()] : 0;
  u32 heights = resume ? joining.heights[32 * blockIdx.x + lane()] : 0, turn = resume ? joining.turns[blockIdx.x] : 0;
  copy_stacks(stacks, parked, heights);

  u64 found = 0;
  ROLLED for (u32 steps = joining.steps; steps; --steps) {
    __syncwarp();
    u32 full = __ballot_sync(ALL_LANES, heights >= 32), run = turn * team + rank;
    if (!full && run < runs) {
      u32 ticket = 32 * run + lane();
      Placement<u32> node = prefix_placement(half, ticket);
      if (ticket >= half.tickets()) node.options = 0;
      u32 height = push(stacks, __shfl_sync(ALL_LANES, heights, 0), node);
      if (lane() == 0) heights = height;
      turn += 1;
      continue;
    }
    u32 used = full ? full : __ballot_sync(ALL_LANES, heights != 0);
    if (!used) break;
    u32 level = full ? highest_bit(full) : lowest_bit(used);  // at the end, the stacks are emptied from the top down
    u32 height = __shfl_sync(ALL_LANES, heights, level), first = height - lesser(height, 32u);
    bool working = first + lane() < height;
    Placement<u32>* stack = stacks + level * STACK_NODES;
    Placement<u32> node{0, 0, 0, 0}, child;
    if (working) node = stack[first + lane()];
    __syncwarp();
    node.descend(Row(__shfl_sync(ALL_LANES, rows, level)), child);
    height = push(stack, first, node);
    if (lane() == level) heights = height;
    if (level < last) {
      child.enter(Row(__shfl_sync(ALL_LANES, rows, level + 1)));
      if (!working) child.options = 0;
      height = push(stack + STACK_NODES, __shfl_sync(ALL_LANES, heights, level + 1), child);
      if (lane() == level + 1) heights = height;
    } else if (working) {
      if (side == TALLY) atomicAdd(table.entries + table.entry(child.columns), 1u);
      else found += table.probe(child.columns);
    }
  }

  __syncwarp();
  copy_stacks(parked, stacks, heights);
  joining.heights[32 * blockIdx.x + lane()] = heights;
  bool busy = __ballot_sync(ALL_LANES, heights != 0) || turn * team + rank < runs;
  found = warp_sum(found);
  if (lane() == 0) {
    joining.turns[blockIdx.x] = turn;
    if (found) atomicAdd(joining.totals + joining.first + slot, found);
    if (busy) atomicAdd(joining.status, 1ull);
    atomicAdd(joining.status + 1, u64(turn));
  }
}

#endif
