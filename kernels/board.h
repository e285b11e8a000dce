// One restart's board, and the histograms that count the queens on its diagonals. The NumPy twin is
// gpuqueens/backends/numpy/diagonals.py, and gpuqueens/method/diagonals.py gives the numbering.
#ifndef GPUQUEENS_BOARD_H
#define GPUQUEENS_BOARD_H
#include "base.h"

struct SHARED_WITH_HOST Descent {
  // See Descent in gpuqueens/method/plans.py.
  u32 n;
  u32 free;
  u32 words;
  u32 word_width;
  u32 wave_slots;
  u32 stages;
  u32 idle_rounds;
  u32 most_left;
  u32 classic;
  u32 partners;
  u32 idle_steps;
  u32 step_budget;
  u32 suspect_capacity;
  u32 taken_words;
  // See gpuqueens/method/free_space.py. Null on a plain board.
  const u32* preset_board;
  const u32* preset_taken;
  const u32* free_rows;
  const u32* word_firsts;
  const u32* word_columns;
  const u64* blocked;
  u64 blocked_count;
};

struct SHARED_WITH_HOST State {
  u32 phase;
  u32 rounds;
  u32 waiting;  // rows without a queen
  u32 live;  // words with a free column
  u32 idle;  // rounds or steps since the last gain
  u32 steps;
  u32 swaps;
  u32 conflicts;
  u32 suspects;
  u32 cursor;
};

template <class Index> INLINE u32 mask_of(Index at) { return 1u << u32(at) % 32; }
template <class Index> INLINE u32 bit(const u32* set, Index at) { return set[at / 32] >> u32(at) % 32 & 1; }

// Histograms with a byte for each diagonal. They are the fastest kind, and take 4 bytes a queen.
struct ByteCounts {
  u8* bytes;

  template <class Index> INLINE int at(Index line) const { return bytes[line]; }
  template <class Index> INLINE void add(Index line) const { bytes[line] += 1; }
  template <class Index> INLINE void remove(Index line) const { bytes[line] -= 1; }

  // Expands four of the bits that placement left into the four bytes from index 4 * quad on.
  template <class Index> INLINE void spread(const u32* taken, Index quad) const {
    ((u32*)bytes)[quad] = (taken[quad / 8] >> u32(quad) % 8 * 4 & 15) * 0x00204081u & 0x01010101u;
  }
};

// Histograms for a large board with few conflicts. They keep the bits that placement left, and add a list with an entry
// for every queen after the first on a diagonal. All but one queen of a diagonal are suspects, so the list needs two
// entries for each suspect, and a few more during a swap.
struct BitCounts {
  u32* taken;
  u64* crowded;  // the length of the list, followed by its entries

  template <class Index> INLINE int at(Index line) const {
    if (!bit(taken, line)) return 0;
    int count = 1;
    ROLLED for (u32 entry = u32(crowded[0]); entry; --entry) count += crowded[entry] == line;
    return count;
  }

  template <class Index> INLINE void add(Index line) const {
    if (bit(taken, line)) crowded[++crowded[0]] = line;
    taken[line / 32] |= mask_of(line);
  }

  template <class Index> INLINE void remove(Index line) const {
    ROLLED for (u32 entry = u32(crowded[0]); entry; --entry) {
      if (crowded[entry] != line) continue;
      crowded[entry] = crowded[crowded[0]];
      crowded[0] -= 1;
      return;
    }
    taken[line / 32] &= ~mask_of(line);
  }
};

// A whole board, or one band of it. In a band, rows are counted from the top of the band. Index is the type that holds
// the number of a diagonal, and Column is the type in which a column is stored. On a plain board, the code for
// constraints is compiled out.
template <class Index_, class Counts, bool CONSTRAINED_, class Column_ = u32> struct Board {
  using Index = Index_;
  using Column = Column_;
  static constexpr bool constrained = CONSTRAINED_;

  struct Queen {
    u32 row;
    Index column;
  };

  const Descent& plan;
  Index first_sum, first_difference;  // the diagonals through row 0, column 0
  u64 key;
  Column* column;  // of each row
  u32* taken;  // a bit for each diagonal
  u32* suspects;
  Counts counts;  // valid only once placing is over

  // Both numbers rise with the column, so the diagonals through consecutive squares of a row are consecutive bits.
  INLINE Index sum(u32 row, Index c) const { return first_sum + row + c; }
  INLINE Index difference(u32 row, Index c) const { return first_difference - row + c; }

  INLINE u32 real_row(u32 index) const { return constrained ? plan.free_rows[index] : index; }
  INLINE Queen queen(u32 row) const { return {row, column[row]}; }

  // Returns a bit for each of `count` squares of a row, from column `first` on, which is set if the square is blocked.
  INLINE u32 blocked(u32 row, Index first, u32 count) const {
    if (!constrained || !plan.blocked_count) return 0;
    u64 square = u64(row) << 32 | first, at = 0;
    ROLLED for (u64 size = plan.blocked_count; size > 1; size -= size / 2) {
      at += plan.blocked[at + size / 2] < square ? size / 2 : 0;
    }
    u32 found = 0;
    ROLLED for (at += plan.blocked[at] < square; at < plan.blocked_count && plan.blocked[at] - square < count; ++at) {
      found |= 1u << (plan.blocked[at] - square);
    }
    return found;
  }

  // Returns the number of queens on the two diagonals through a square, plus one if the square is blocked.
  INLINE int cost(u32 row, Index c) const {
    return counts.at(sum(row, c)) + counts.at(difference(row, c)) + int(blocked(row, c, 1));
  }

  INLINE void put(Queen queen) const {
    counts.add(sum(queen.row, queen.column));
    counts.add(difference(queen.row, queen.column));
    column[queen.row] = Column(queen.column);
  }

  INLINE void lift(Queen queen) const {
    counts.remove(sum(queen.row, queen.column));
    counts.remove(difference(queen.row, queen.column));
  }
};

// Returns `first_difference` for a whole board, whose `first_sum` is 0.
template <class Index> INLINE Index first_difference_of(const Descent& plan) { return 3 * Index(plan.n) - 1; }

template <class B> using Queen = typename B::Queen;

template <class B> INLINE bool attacked(const B& board, Queen<B> queen) {
  return board.cost(queen.row, queen.column) > 2;
}

template <class B> INLINE bool share_diagonal(const B& board, Queen<B> a, Queen<B> b) {
  return board.sum(a.row, a.column) == board.sum(b.row, b.column) ||
         board.difference(a.row, a.column) == board.difference(b.row, b.column);
}

// Change in conflicts if queens a and b trade columns.
template <class B> INLINE int swap_delta(const B& board, Queen<B> a, Queen<B> b) {
  int entered = board.cost(a.row, b.column) + board.cost(b.row, a.column);
  int left = board.cost(a.row, a.column) + board.cost(b.row, b.column);
  // Each queen counted itself twice in `left`. Two that share a diagonal share one afterwards too.
  return entered - left + 4 + 2 * share_diagonal(board, a, b);
}

#endif
