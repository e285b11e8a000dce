// Bitmask backtracking over the prefixes of gpuqueens/method/tree.py. Twin of gpuqueens/backends/numpy/backtrack.py.
//
// A node is three masks over the columns of the next row: those in use, and those attacked along each
// kind of diagonal. Its depth is the number of columns in use, so no stack entry has to hold it.
#include "common.cuh"

struct SHARED_WITH_HOST Forest {
  const u32* allowed;  // 32 masks for each tree: the usable columns of each row
  const u32* weights;  // how many solutions one leaf of each tree stands for
  const u32* prefixes;  // four rows of `count` words: columns, rising, falling, tree
  u32 count;
  u32 depth;  // rows that a prefix has filled
  u32 rows;  // rows that a leaf has filled; more than depth + 1, if they are counted
};

struct alignas(16) Node {
  u32 columns, rising, falling, options;
};

DEVICE Node prefix_node(const Forest& forest, u64 prefix, u32& tree) {
  const u32* words = forest.prefixes + prefix;
  u64 stride = forest.count;
  Node node{words[0], words[stride], words[2 * stride], 0};
  tree = words[3 * stride];
  node.options = forest.allowed[32 * tree + forest.depth] & ~(node.columns | node.rising | node.falling);
  return node;
}

// Puts a queen on the node's lowest option, which is struck off. The child's options are left to the caller.
DEVICE Node descend(Node& node) {
  u32 queen = node.options & (0 - node.options);
  node.options ^= queen;
  return {node.columns | queen, (node.rising | queen) << 1, (node.falling | queen) >> 1, 0};
}

constexpr u32 COUNT_THREADS = 64;  // a constant, so that a stack's stride costs no instruction
constexpr u32 BURST = 8;  // nodes between two looks at the queue, with no branch among them

// Each thread takes prefixes from a common queue until none is left, so that lanes stay busy however
// uneven the subtrees. After `bursts` it parks its stack and returns. totals[0] is the queue's
// position; a launch adds its solutions to totals[1], and its threads with work in hand to totals[2].
//
// Shared memory holds, for each thread and each row below the prefix, a stack entry and its tree's
// mask, interleaved with its neighbours' so that a warp hits no bank twice. Only nodes with options
// left are pushed. `parked` has one entry more than a stack, for the height and the tree.
KERNEL(64, 8) count_leaves(const Forest forest, u32* parked, u64* totals, u32 bursts) {
  DYNAMIC_SHARED(shared);
  u32 threads = gridDim.x * COUNT_THREADS, last = forest.rows - 1, first = forest.depth + 1, levels = forest.rows - first;
  Node* stack = (Node*)shared + threadIdx.x;
  u32* masks = (u32*)((Node*)shared + levels * COUNT_THREADS) + threadIdx.x;
  Node* saved = (Node*)parked + (blockIdx.x * COUNT_THREADS + threadIdx.x);
  u32 height = saved[0].columns, tree = saved[0].rising;
  auto load_masks = [&] {
    ROLLED for (u32 level = 0; level < levels; ++level) masks[level * COUNT_THREADS] = forest.allowed[32 * tree + first + level];
  };
  load_masks();
  ROLLED for (u32 level = 0; level < height; ++level) stack[level * COUNT_THREADS] = saved[(level + 1) * threads];

  u32 top = height * COUNT_THREADS, leaves = 0;
  u64 found = 0;
  Node node{0, 0, 0, 0};
  if (top) node = stack[top -= COUNT_THREADS];
  ROLLED for (; bursts; --bursts) {
    if (!node.options) {  // so the stack is empty too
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
      child.options = (working ? masks[(row - first) * COUNT_THREADS] : 0) & ~(child.columns | child.rising | child.falling);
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

// A thread walks all of one shallow subtree, lowest column first. It is launched twice: with `tails`
// null, to count each prefix's leaves, and then to write them from line firsts[prefix] on. A line has
// the columns of the rows from depth on.
KERNEL(128, 4) list_leaves(const Forest forest, u32* counts, const u64* firsts, u8* tails) {
  DYNAMIC_SHARED(shared);
  u32 prefix = blockIdx.x * blockDim.x + threadIdx.x, length = forest.rows - forest.depth;
  if (prefix >= forest.count) return;
  Node* stack = (Node*)shared + threadIdx.x;
  u32 tree, level = 0, leaves = 0;
  Node node = prefix_node(forest, prefix, tree);
  while (node.options || level) {
    if (!node.options) {
      node = stack[--level * blockDim.x];
    } else if (level + 1 < length) {
      Node child = descend(node);
      stack[level++ * blockDim.x] = node;
      child.options = forest.allowed[32 * tree + forest.depth + level] & ~(child.columns | child.rising | child.falling);
      node = child;
    } else {
      if (tails) {
        u8* tail = tails + (firsts[prefix] + leaves) * length;
        ROLLED for (u32 at = 0; at < level; ++at) {
          u32 below = at + 1 < level ? stack[(at + 1) * blockDim.x].columns : node.columns;
          tail[at] = __ffs(below ^ stack[at * blockDim.x].columns) - 1;
        }
        tail[level] = __ffs(node.options) - 1;
      }
      leaves += 1;
      node.options &= node.options - 1;
    }
  }
  counts[prefix] = leaves;
}
