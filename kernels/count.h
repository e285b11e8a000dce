// A node of the backtracking tree of gpuqueens/method/tree.py.
//
// A node is three masks over the columns of the next row: the columns in use, and those attacked along each kind of
// diagonal. Its depth equals the number of columns in use, so a stack entry need not store it.
#ifndef GPUQUEENS_COUNT_H
#define GPUQUEENS_COUNT_H
#include "base.h"

struct SHARED_WITH_HOST Forest {
  const u32* allowed;  // 32 masks for each tree: the usable columns of each row
  const u32* weights;  // how many solutions one leaf of each tree stands for
  const u32* prefixes;  // four arrays of `count` words: columns, rising, falling and tree
  u32 count;
  u32 depth;  // rows that a prefix has filled
  u32 rows;  // rows that a leaf has filled; to count leaves on a GPU, it must be more than depth + 1
};

struct alignas(16) Node {
  u32 columns, rising, falling, options;

  INLINE u32 safe() const { return ~(columns | rising | falling); }
};

INLINE Node prefix_node(const Forest& forest, u64 prefix, u32& tree) {
  const u32* words = forest.prefixes + prefix;
  u64 stride = forest.count;
  Node node{words[0], words[stride], words[2 * stride], 0};
  tree = words[3 * stride];
  node.options = forest.allowed[32 * tree + forest.depth] & node.safe();
  return node;
}

// Removes the node's lowest option, and returns the child with a queen there. The caller sets the child's options.
INLINE Node descend(Node& node) {
  u32 queen = node.options & (0 - node.options);
  node.options ^= queen;
  return {node.columns | queen, (node.rising | queen) << 1, (node.falling | queen) >> 1, 0};
}

// Walks all of one shallow subtree, lowest column first, and returns the number of its leaves. Unless `tails` is null,
// it also writes each leaf there, as the columns of the rows from `depth` on. The entries of `stack` lie `stride`
// apart.
INLINE u32 walk_leaves(const Forest& forest, u32 prefix, Node* stack, u64 stride, u8* tails) {
  u32 tree = 0, level = 0, leaves = 0, length = forest.rows - forest.depth;
  Node node = prefix_node(forest, prefix, tree);
  while (node.options || level) {
    if (!node.options) {
      node = stack[--level * stride];
    } else if (level + 1 < length) {
      Node child = descend(node);
      stack[level++ * stride] = node;
      child.options = forest.allowed[32 * tree + forest.depth + level] & child.safe();
      node = child;
    } else {
      if (tails) {
        u8* tail = tails + u64(leaves) * length;
        ROLLED for (u32 at = 0; at < level; ++at) {
          u32 below = at + 1 < level ? stack[(at + 1) * stride].columns : node.columns;
          tail[at] = lowest_bit(below ^ stack[at * stride].columns);
        }
        tail[level] = lowest_bit(node.options);
      }
      leaves += 1;
      node.options &= node.options - 1;
    }
  }
  return leaves;
}

#endif
