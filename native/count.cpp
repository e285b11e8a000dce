// Backtracks below the prefixes of gpuqueens/method/tree.py. The threads take prefixes from one queue.
#include <array>

#include "calls.h"
#include "machine.h"

namespace {

constexpr u32 SHALLOW = 11;  // a subtree of this many rows takes milliseconds at most, so it needs no checkpoint

u64 leaves_below(Node node, const u32* allowed, u32 rows, Team& team) {
  if (rows == 1) return count_bits(node.options);
  u64 leaves = 0;
  if (rows > SHALLOW) {
    team.checkpoint();
    while (node.options) {
      Node child = descend(node);
      child.options = allowed[1] & child.safe();
      leaves += leaves_below(child, allowed + 1, rows - 1, team);
    }
    return leaves;
  }
  return tuned([=] {
    // Only nodes with options left stay on the stack. A node's row is the number of its columns in use.
    std::array<Node, SHALLOW + 1> stack;
    const u32 first = count_bits(node.columns), last = first + rows - 1;
    u64 found = 0;
    u32 top = 0;
    for (Node parent = node; parent.options || top;) {
      if (!parent.options) parent = stack[--top];
      Node child = descend(parent);
      u32 row = count_bits(child.columns);
      child.options = allowed[row - first] & child.safe();
      if (row == last) {
        found += count_bits(child.options);
      } else if (child.options) {
        stack[top] = parent;
        top += parent.options != 0;
        parent = child;
      }
    }
    return found;
  });
}

template <class Work> void each_prefix(const Forest& forest, const Tuning& tuning, const Tick& tick, const Work& work) {
  const u32 rows = forest.rows - forest.depth, group = rows > SHALLOW - 2 ? 1 : 64;
  const u32 items = (forest.count + group - 1) / group;
  Team team(greater(1u, lesser(tuning.threads, items)), tick);
  team.run(items, [&](u32 item, u32) {
    team.set_progress(double(item) / items);
    for (u32 prefix = item * group; prefix < lesser((item + 1) * group, forest.count); ++prefix) work(prefix, team);
  });
}

}  // namespace

void count_leaves(const Forest& forest, u64* leaves, const Tuning& tuning, const Tick& tick) {
  each_prefix(forest, tuning, tick, [&](u32 prefix, Team& team) {
    u32 tree = 0;
    Node node = prefix_node(forest, prefix, tree);
    leaves[prefix] =
        leaves_below(node, forest.allowed + 32 * u64(tree) + forest.depth, forest.rows - forest.depth, team);
  });
}

void list_leaves(const Forest& forest, const u64* firsts, u8* tails, const Tuning& tuning, const Tick& tick) {
  each_prefix(forest, tuning, tick, [&](u32 prefix, Team&) {
    std::array<Node, 32> stack;
    walk_leaves(forest, prefix, stack.data(), 1, tails + firsts[prefix] * (forest.rows - forest.depth));
  });
}
