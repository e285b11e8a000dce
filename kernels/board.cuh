// One restart's memory, and its diagonal histograms (twin of gpuqueens/backends/numpy/diagonals.py).
//
// The same code runs on a board in shared memory (16-bit rows, 32-bit indices) and on one in global
// memory (32-bit rows, 64-bit indices). CONSTRAINED is 0 or 1, so that plain boards pay nothing.
#include "common.cuh"

struct SHARED_WITH_HOST State {
  u32 phase;
  u32 rounds;
  u32 waiting;  // rows without a queen
  u32 head;  // of the ring of free columns
  u32 idle;  // rounds or steps since the last gain
  u32 steps;
  u32 swaps;
  u32 conflicts;
  u32 suspects;
  u32 cursor;
};

struct SHARED_WITH_HOST Batch {
  const u64* keys;
  State* states;
  State* frozen;  // the states as the present round found them
  u32* boards;
  u8* work;
  // Bytes of work for one restart, and where its parts begin; see gpuqueens/backends/cuda/layout.py.
  u64 work_bytes;
  u64 at_ring;
  u64 at_taken;
  u64 at_clashed;
  u64 at_order;
  u64 at_rows;
  u64 at_pairs;
  u64 at_marks;
  u64 at_wins;
  u32 words;  // in a set of one bit a diagonal
  u32 warps;  // the most that serve one board
  // See Descent in gpuqueens/method/plans.py.
  u32 n;
  u32 focus;
  u32 free;
  u32 window;
  u32 patience;
  u32 partners;
  u32 step_budget;
  u32 hands;
  u32 in_windows;
  u32 order_size;
  u32 suspect_capacity;
  u32 laps;
  u32 lap_stride;
  // See gpuqueens/method/openings.py. Null on a plain board.
  const u32* preset_board;
  const u32* preset_taken;
  const u32* free_rows;
  const u32* free_columns;
  const u64* blocked;
  u64 blocked_count;
};

struct Queen {
  u32 row, column;
};

template <class Line_, class Index_>
struct Board {
  using Line = Line_;  // holds a row or a column
  using Index = Index_;  // holds a diagonal
  struct alignas(2 * sizeof(Line)) Pair {
    Line row, column;
  };

  const Batch& plan;
  u64 key;
  Line* column;
  u8* work;

  DEVICE Line* ring() const { return (Line*)(work + Index(plan.at_ring)); }
  DEVICE u8* counts() const { return work + Index(plan.at_ring); }  // take the ring's room after placement
  DEVICE u32* taken() const { return (u32*)(work + Index(plan.at_taken)); }
  DEVICE u32* clashed() const { return (u32*)(work + Index(plan.at_clashed)); }
  DEVICE Line* order() const { return (Line*)(work + Index(plan.at_order)); }
  DEVICE Line* rows() const { return (Line*)(work + Index(plan.at_rows)); }  // the window, then the suspects
  DEVICE Pair* pairs() const { return (Pair*)(work + Index(plan.at_pairs)); }
  DEVICE u8* marks() const { return work + Index(plan.at_marks); }
  DEVICE u32* wins() const { return (u32*)(work + Index(plan.at_wins)); }

  DEVICE Index sum(u32 row, u32 c) const { return Index(row) + c; }
  DEVICE Index difference(u32 row, u32 c) const { return 3 * Index(plan.n) - 1 + row - c; }

  DEVICE u32 real_row(u32 index) const { return CONSTRAINED ? plan.free_rows[index] : index; }
  DEVICE u32 real_column(u32 index) const { return CONSTRAINED ? plan.free_columns[index] : index; }
  DEVICE Queen queen(u32 row) const { return {row, column[row]}; }

  DEVICE bool is_blocked(u32 row, u32 c) const {
    if (!CONSTRAINED || !plan.blocked_count) return false;
    u64 square = u64(row) << 32 | c, low = 0;
    ROLLED for (u64 size = plan.blocked_count; size > 1; size -= size / 2) {
      if (plan.blocked[low + size / 2] <= square) low += size / 2;
    }
    return plan.blocked[low] == square;
  }

  // Queens on the two diagonals through a square, and one more if it is blocked.
  DEVICE int cost(u32 row, u32 c) const {
    return counts()[sum(row, c)] + counts()[difference(row, c)] + is_blocked(row, c);
  }
};

using SharedBoard = Board<u16, u32>;
using GlobalBoard = Board<u32, u64>;

DEVICE GlobalBoard global_board(const Batch& batch, u32 board) {
  return {batch, batch.keys[board], batch.boards + u64(board) * batch.n, batch.work + board * batch.work_bytes};
}

template <class B> DEVICE bool attacked(const B& board, Queen queen) { return board.cost(queen.row, queen.column) > 2; }

template <class B> DEVICE bool share_diagonal(const B& board, Queen a, Queen b) {
  return board.sum(a.row, a.column) == board.sum(b.row, b.column) ||
         board.difference(a.row, a.column) == board.difference(b.row, b.column);
}

// Change in conflicts if queens a and b trade columns.
template <class B> DEVICE int swap_delta(const B& board, Queen a, Queen b) {
  int entered = board.cost(a.row, b.column) + board.cost(b.row, a.column);
  int left = board.cost(a.row, a.column) + board.cost(b.row, b.column);
  // Each queen counted itself twice in `left`. Two that share a diagonal share one afterwards too.
  return entered - left + 4 + 2 * share_diagonal(board, a, b);
}
