// Counts by colour on a GPU; see colours.h. One launch tallies a group of splits, and the next probes their tables.
//
// A block is one warp, and has a stack of nodes for each row in shared memory. A step takes the top 32 nodes of the
// deepest stack that has that many, so that every lane has work, and all work on the same row. A stack gets more nodes
// only while it has fewer than 32, so it never holds 64.
//
// A ticket is the number of one prefix of a split. The warps of a split draw tickets from one counter, 32 at a time.
// Some splits are several times as much work as others, so a warp that finds no ticket left helps with another split.
#ifndef GPUQUEENS_COLOURS_CUH
#define GPUQUEENS_COLOURS_CUH
#include "colours.h"
#include "common.cuh"

constexpr u32 STACK_NODES = 64;

struct SHARED_WITH_HOST Joining {
  u32* tables;  // `stride` entries for each split of the group
  u32* parked;  // for each block: a copy of its stacks, kept between launches
  u32* heights;  // for each block, 32 words: the height of each stack
  u32* slots;  // for each block: the split that it works on, as an index into the group
  u64* totals;  // for each split: its solutions so far
  u64* status;  // how often a block has returned with work left; then the tickets drawn for each split of the group
  u32 first;  // the first split of the group
  u32 group_size;
  u32 stride;
  u32 levels;  // how many stacks a block has room for
  u32 steps;  // after this many steps, a block saves its stacks and returns
};

// Pushes each lane's node, if it has options, on a stack of this height. Returns the new height.
INLINE u32 push(Placement<u32>* stack, u32 height, const Placement<u32>& node) {
  u32 kept = __ballot_sync(ALL_LANES, node.options != 0);
  if (node.options) stack[height + lanes_before(kept)] = node;
  return height + count_bits(kept);
}

// Copies the used entries of every stack. In lane i, `heights` is the height of stack i.
INLINE void copy_stacks(Placement<u32>* into, const Placement<u32>* from, u32 heights) {
  ROLLED for (u32 used = __ballot_sync(ALL_LANES, heights != 0); used; used &= used - 1) {
    u32 level = lowest_bit(used), height = __shfl_sync(ALL_LANES, heights, level);
    ROLLED for (u32 at = lane(); at < height; at += 32) into[level * STACK_NODES + at] = from[level * STACK_NODES + at];
  }
}

// Works on one split until it has no tickets left and the stacks are empty, or until the steps run out. Returns the
// number of steps left.
INLINE u32 serve(const Splits& splits, const Joining& joining, Side side, u32 slot, Placement<u32>* stacks,
                 u32& heights, u32 steps) {
  const Half half(splits, joining.first + slot, side);
  const Table table(splits, joining.first + slot, joining.tables + u64(slot) * joining.stride);
  // Lane i keeps the row that stack i works on.
  const u32 last = half.length - half.depth - 1, rows = lane() <= last ? half.rows[half.depth + lane()] : 0;
  u64 found = 0;
  bool drawing = true;
  ROLLED for (; steps; --steps) {
    __syncwarp();
    u32 full = __ballot_sync(ALL_LANES, heights >= 32), used = __ballot_sync(ALL_LANES, heights != 0);
    if (drawing && !full && !(used & 1)) {  // Draw only when stack 0 is empty, so that idle warps can take the rest.
      u64 ticket = lane() == 0 ? atomicAdd(joining.status + 1 + slot, 32ull) : 0;
      ticket = __shfl_sync(ALL_LANES, ticket, 0);
      drawing = ticket < half.tickets();
      Placement<u32> node = prefix_placement(half, u32(ticket) + lane());
      if (ticket + lane() >= half.tickets()) node.options = 0;
      u32 height = push(stacks, 0, node);
      if (lane() == 0) heights = height;
      continue;
    }
    if (!used) break;
    u32 level = full ? highest_bit(full) : lowest_bit(used);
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
  found = warp_sum(found);
  if (found && lane() == 0) atomicAdd(joining.totals + joining.first + slot, found);
  return steps;
}

// The grid must have at least one block for every split, and `steps` must be at least 2.
KERNEL(32, 16) join_splits(const Splits splits, const Joining joining, u32 side, u32 resume) {
  DYNAMIC_SHARED(shared);
  Placement<u32>* stacks = (Placement<u32>*)shared;
  Placement<u32>* parked = (Placement<u32>*)joining.parked + u64(blockIdx.x) * joining.levels * STACK_NODES;
  u32 heights = resume ? joining.heights[32 * blockIdx.x + lane()] : 0;
  u32 slot = resume ? joining.slots[blockIdx.x] : blockIdx.x % joining.group_size, steps = joining.steps;
  copy_stacks(stacks, parked, heights);

  ROLLED while ((steps = serve(splits, joining, Side(side), slot, stacks, heights, steps))) {
    // The warps of one split look at different splits, so that they do not all move to the same one.
    u32 other = (slot + blockIdx.x / joining.group_size + lane()) % joining.group_size;
    u64 drawn = atomicAdd(joining.status + 1 + other, 0ull);
    u32 open = __ballot_sync(ALL_LANES, drawn < Half(splits, joining.first + other, Side(side)).tickets());
    if (!open) break;
    slot = __shfl_sync(ALL_LANES, other, lowest_bit(open));
  }

  __syncwarp();
  copy_stacks(parked, stacks, heights);
  joining.heights[32 * blockIdx.x + lane()] = heights;
  if (lane() == 0) {
    joining.slots[blockIdx.x] = slot;
    if (!steps) atomicAdd(joining.status, 1ull);
  }
}

#endif
