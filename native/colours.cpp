// Counts by colour; see gpuqueens/method/colours.py. Each thread takes whole splits, and has a table of its own.
//
// Plain backtracking would mispredict a branch at nearly every node. Instead, each row has a stack of nodes. A pass
// takes the lowest option of a few hundred of them without branching, eight at a time with AVX2.
#include <algorithm>
#include <array>
#include <cstring>

#include "avx2.h"
#include "calls.h"
#include "machine.h"

namespace {

constexpr u32 PASS = 256;  // nodes in a pass; a stack that holds this many is worked on before it gets more
constexpr u32 ROOM = 2 * PASS + 8;
constexpr u32 CLEARED = 1 << 20;  // table entries that are cleared between two checkpoints
constexpr u64 WHOLE = 1 << 28;  // the progress that one side of a split is worth

struct Stack {
  std::array<u32, ROOM> columns, sums, differences, options;
  u32 height;
};

// Single and Eight say how many nodes a Word holds, and how the nodes with options left are packed together.
struct Single {
  using Word = u32;
  static constexpr u32 WIDTH = 1;
  struct Packing {
    u32 count;
    Packing(const Word& options, u32) : count(options != 0) {}
    static void store(u32* into, const Word& word) { *into = word; }
  };
};

#ifdef __x86_64__
struct Eight {
  using Word = avx2::Lanes;
  static constexpr u32 WIDTH = 8;
  struct Packing {
    __m256i order;
    u32 count;
    AVX2 Packing(const Word& options, u32 nodes) {
      u32 mask = _bzhi_u32(~avx2::mask_from(options == 0), lesser(nodes, WIDTH));
      order = avx2::order_of(mask), count = count_bits(mask);
    }
    AVX2 void store(u32* into, const Word& word) const { avx2::store(into, avx2::permuted(word, order)); }
  };
};
#else
using Eight = Single;
#endif

template <class Nodes> struct Passes {
  using Word = typename Nodes::Word;
  using Packing = typename Nodes::Packing;

  static void load(const Stack& stack, u32 at, Placement<Word>& node) {
    std::memcpy(&node.columns, &stack.columns[at], sizeof(Word));
    std::memcpy(&node.sums, &stack.sums[at], sizeof(Word));
    std::memcpy(&node.differences, &stack.differences[at], sizeof(Word));
    std::memcpy(&node.options, &stack.options[at], sizeof(Word));
  }

  // Stores those of the first `nodes` nodes that have options left, and returns their number.
  static u32 keep(Stack& stack, u32 at, const Placement<Word>& node, u32 nodes) {
    const Packing packing(node.options, nodes);
    packing.store(&stack.columns[at], node.columns), packing.store(&stack.sums[at], node.sums);
    packing.store(&stack.differences[at], node.differences), packing.store(&stack.options[at], node.options);
    return packing.count;
  }

  static void inner(Stack& stack, const Row row, Stack& below, const Row next) {
    const u32 end = stack.height;
    u32 kept = end - lesser(end, PASS), born = below.height;
    for (u32 at = kept; at < end; at += Nodes::WIDTH) {
      Placement<Word> node, child;
      load(stack, at, node);
      node.descend(row, child);
      child.enter(next);
      kept += keep(stack, kept, node, end - at);
      born += keep(below, born, child, end - at);
    }
    stack.height = kept, below.height = born;
  }

  // A pass over the last row, where only the columns matter. It writes the columns of each finished placement to
  // `leaves`, and returns their number.
  static u32 last(Stack& stack, const Row row, u32* leaves) {
    const u32 end = stack.height, first = end - lesser(end, PASS);
    u32 kept = first;
    for (u32 at = first; at < end; at += Nodes::WIDTH) {
      Placement<Word> node, child;
      load(stack, at, node);
      node.descend(row, child);
      std::memcpy(leaves + (at - first), &child.columns, sizeof(Word));
      const Packing packing(node.options, end - at);
      packing.store(&stack.columns[kept], node.columns), packing.store(&stack.options[kept], node.options);
      kept += packing.count;
    }
    stack.height = kept;
    return end - first;
  }
};

// One thread's memory. Its stacks are empty between two walks.
struct Workspace {
  explicit Workspace(u32 entries) : table(entries) {}
  Buffer<u32> table;
  std::array<Stack, 32> stacks{};
  std::array<u32, ROOM> leaves{};
};

class Walk {
 public:
  Walk(const Half& half, Side side, const Table& table, Workspace& space, Team& team)
      : half_(half), side_(side), table_(table), space_(space), team_(team) {}

  // Tallies every placement, or returns the sum of their probes. It calls advance(share) as it goes, and the shares add
  // up to WHOLE.
  template <class Advance> u64 run(const Advance& advance) {
    Stack& top = space_.stacks[half_.depth];
    for (u32 ticket = 0, told = 0; ticket < half_.tickets();) {
      top.height += Passes<Single>::keep(top, top.height, prefix_placement(half_, ticket++), 1);
      if (ticket % (1 << 16) == 0) team_.checkpoint();
      if (top.height < PASS / 8 && ticket < half_.tickets()) continue;
      drain(half_.depth, 1);
      advance(WHOLE / half_.tickets() * (ticket - told));
      told = ticket;
    }
    for (u32 level = half_.depth + 1; level < half_.length; ++level) drain(level, 1);
    return found_;
  }

 private:
  void drain(u32 level, u32 least) {
    while (space_.stacks[level].height >= least) {
      if (++passes_ % 1024 == 0) team_.checkpoint();
      if (use_avx2.load(std::memory_order_relaxed)) with_avx2([&] { pass<Eight>(level); });
      else portable([&] { pass<Single>(level); });
      if (level + 1 < half_.length) drain(level + 1, PASS);
    }
  }

  template <class Nodes> void pass(u32 level) {
    Stack& stack = space_.stacks[level];
    const Row row(half_.rows[level]);
    if (level + 1 < half_.length) {
      return Passes<Nodes>::inner(stack, row, space_.stacks[level + 1], Row(half_.rows[level + 1]));
    }
    u32* leaves = space_.leaves.data();
    const u32 count = Passes<Nodes>::last(stack, row, leaves);
    const Table table = table_;
    u64 found = 0;
    if (side_ == TALLY) {
      for (u32 at = 0; at < count; ++at) table.entries[table.entry(leaves[at])] += 1;
    } else {
      for (u32 at = 0; at < count; ++at) found += table.probe(leaves[at]);
    }
    found_ += found;
  }

  const Half half_;
  const Side side_;
  const Table table_;
  Workspace& space_;
  Team& team_;
  u64 found_ = 0;
  u32 passes_ = 0;
};

}  // namespace

void join_splits(const Splits& splits, u64* totals, const Tuning& tuning, const Tick& tick) {
  const u32 entries = *std::max_element(splits.sizes, splits.sizes + splits.count);
  Team team(lesser(tuning.threads, splits.count), tick);
  std::vector<std::unique_ptr<Workspace>> spaces(team.size());
  std::atomic<u64> progress{0};
  auto advance = [&](u64 share) { team.set_progress(double(progress += share) / double(2 * WHOLE * splits.count)); };
  team.run(splits.count, [&](u32 split, u32 member) {
    if (!spaces[member]) spaces[member] = std::make_unique<Workspace>(entries);
    Workspace& space = *spaces[member];
    const Table table(splits, split, space.table.get());
    for (u32 first = 0; first <= table.last; first += CLEARED) {
      if (first) team.checkpoint();
      std::fill_n(table.entries + first, lesser(CLEARED, table.last + 1 - first), 0);
    }
    for (Side side : {TALLY, PROBE}) {
      totals[split] = Walk(Half(splits, split, side), side, table, space, team).run(advance);
    }
  });
}
