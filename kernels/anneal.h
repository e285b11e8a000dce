// Annealed restarts: what is done for one swap. Twin of gpuqueens/backends/numpy/annealer.py.
//
// A restart's memory is the column of each free row, then a byte for each diagonal, then on a constrained
// board a byte for each free row: whether its queen stands on a blocked square.
#ifndef GPUQUEENS_ANNEAL_H
#define GPUQUEENS_ANNEAL_H
#include "rng.h"

struct SHARED_WITH_HOST Annealing {
  // See Annealing in gpuqueens/method/annealing.py.
  const u32* rises;
  const u32* odds;
  u32 sweeps;
  u32 n;
  u32 free;
  u32 words;  // of a restart's memory
  // See gpuqueens/method/free_space.py. Null on a plain board.
  const u32* free_rows;
  const u32* free_columns;
  const u8* taken;
  const u32* blocked_starts;  // free row i owns the entries blocked_starts[i] to blocked_starts[i + 1]
  const u32* blocked_columns;
};

struct SHARED_WITH_HOST AnnealState {
  u64 paid;  // each rise, times the conflicts at the time
  u64 swaps;
  u64 conflicts;
};

// A sweep offers each free row in turn a swap with the one `shift` further on.
struct Sweep {
  u64 salts;
  u32 shift, odds;

  INLINE Sweep(const Annealing& plan, u64 key, u32 number)
      : salts(draw(key, number, TIE)), shift(1 + below(draw(key, number, TURN), plan.free - 1)), odds(plan.odds[number]) {}

  INLINE u32 luck(u32 index) const {
    u32 x = mix32(index, u32(salts));
    return mix32(x ^ x >> 16, salts >> 32);
  }

  // From the threshold for one change in conflicts, that for the next larger.
  INLINE u32 harder(u32 threshold) const { return u64(threshold) * odds >> 32; }

  // Metropolis's rule. No change is too large to be taken: that would break detailed balance.
  INLINE bool accepts(u32 luck, int change) const {
    u32 threshold = odds;
    ROLLED for (; change > 1 && luck < threshold; --change) threshold = harder(threshold);
    return change <= 0 || luck < threshold;
  }
};

// A free row with its queen.
struct Seat {
  u64 index, row, column;
};

template <bool CONSTRAINED> struct Chain {
  const Annealing& plan;
  u32* columns;
  u8* sums;
  u8* differences;  // indexed by column - row
  u8* on_blocked;

  INLINE Chain(const Annealing& plan, u32* memory)
      : plan(plan), columns(memory), sums((u8*)(memory + plan.free)), differences(sums + 3 * u64(plan.n) - 1), on_blocked(sums + 4 * u64(plan.n)) {}

  INLINE Seat seat(u64 index) const { return {index, CONSTRAINED ? plan.free_rows[index] : index, columns[index]}; }
  INLINE u8& sum(Seat s, u64 column) const { return (sums + s.row)[column]; }
  INLINE u8& difference(Seat s, u64 column) const { return (differences - s.row)[column]; }
  INLINE int load(Seat s, u64 column) const { return sum(s, column) + difference(s, column); }

  INLINE bool blocked(Seat s, u64 column) const {
    if (!CONSTRAINED) return false;
    u32 at = plan.blocked_starts[s.index], size = plan.blocked_starts[s.index + 1] - at;
    ROLLED for (; size > 1; size -= size / 2) at += plan.blocked_columns[at + size / 2] <= column ? size / 2 : 0;
    return size && plan.blocked_columns[at] == column;
  }

  INLINE void put(Seat s, u64 column, bool is_blocked) const {
    sum(s, column) += 1, difference(s, column) += 1;
    columns[s.index] = u32(column);
    if (CONSTRAINED) on_blocked[s.index] = is_blocked;
  }

  INLINE void clear(u32 diagonal) const { sums[diagonal] = CONSTRAINED ? plan.taken[diagonal] : 0; }

  // Puts a uniformly random permutation on the cleared diagonals. The weights are right for no other start.
  INLINE AnnealState deal(u64 key) const {
    ROLLED for (u32 index = 0; index < plan.free; ++index) {
      u32 other = below(draw(key, index, SHUFFLE), index + 1);
      if (other != index) columns[index] = columns[other];
      columns[other] = CONSTRAINED ? plan.free_columns[index] : index;
    }
    u64 conflicts = 0;
    ROLLED for (u32 index = 0; index < plan.free; ++index) {
      Seat s = seat(index);
      bool is_blocked = blocked(s, s.column);
      conflicts += load(s, s.column) + is_blocked;
      put(s, s.column, is_blocked);
    }
    return {0, 0, conflicts};
  }

  // The least that a swap can change the conflicts by. It is cheap, and settles most swaps.
  INLINE int least_change(Seat a, Seat b) const {
    int left = load(a, a.column) + load(b, b.column) + (CONSTRAINED ? on_blocked[a.index] + on_blocked[b.index] : 0);
    return load(a, b.column) + load(b, a.column) - left + 4;  // each queen counted itself twice in `left`
  }

  struct Swap {
    Seat a, b;
    int change;
    bool a_blocked, b_blocked;
  };

  // Two queens that share a diagonal share one afterwards too.
  INLINE Swap swap(Seat a, Seat b, int least) const {
    bool share = (a.row + a.column == b.row + b.column) | (a.row - a.column == b.row - b.column);
    bool a_blocked = blocked(a, b.column), b_blocked = blocked(b, a.column);
    return {a, b, least + 2 * share + a_blocked + b_blocked, a_blocked, b_blocked};
  }

  INLINE void make(const Swap& swap) const {
    Seat a = swap.a, b = swap.b;
    sum(a, a.column) -= 1, difference(a, a.column) -= 1;
    sum(b, b.column) -= 1, difference(b, b.column) -= 1;
    put(a, b.column, swap.a_blocked);
    put(b, a.column, swap.b_blocked);
  }
};

#endif
