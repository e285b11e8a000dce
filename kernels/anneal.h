// What annealing does for one move. gpuqueens/method/annealing.py explains the method, and
// gpuqueens/backends/numpy/annealer.py is the NumPy twin.
//
// A restart's memory holds, in this order:
//   - the column of each free row;
//   - if there are tight lines, the free row whose queen is in each column;
//   - a byte for each diagonal, which counts its queens;
//   - on a constrained board, a byte for each free row, which says whether its queen is on a blocked square.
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
  u32 words;  // the size of a restart's memory, in 32-bit words
  // See gpuqueens/method/free_space.py. Null on a plain board.
  const u32* free_rows;
  const u32* free_columns;
  const u8* taken;
  const u32* blocked_starts;  // free row i owns the entries blocked_starts[i] to blocked_starts[i + 1]
  const u32* blocked_columns;
  // See gpuqueens/method/tight_squares.py. Zero or null if no line is tight.
  u32 tight_offers;  // in each sweep
  u32 tight_rows;
  u32 tight_count;
  const u32* tight_lines;
  const u32* tight_starts;
  const u32* tight_crossings;
};

struct SHARED_WITH_HOST AnnealState {
  u64 weight_loss;  // minus the log weight, in fixed point
  u64 swaps;
  u64 conflicts;
};

// One sweep. It offers each free row, in order, a swap with the free row that is `shift` further on.
struct Sweep {
  u64 salts;
  u32 shift, odds;

  INLINE Sweep(const Annealing& plan, u64 key, u32 number)
      : salts(draw(key, number, TIE)),
        shift(1 + below(draw(key, number, SHIFT), plan.free - 1)),
        odds(plan.odds[number]) {}

  // Returns the random number that decides whether the swap offered to this free row is accepted.
  INLINE u32 luck(u32 index) const {
    u32 x = mix32(index, u32(salts));
    return mix32(x ^ x >> 16, salts >> 32);
  }

  // Given the threshold that accepts some rise in conflicts, returns the threshold for a rise that is one larger.
  INLINE u32 harder(u32 threshold) const { return u64(threshold) * odds >> 32; }

  // Metropolis's rule: a rise of d conflicts is accepted with chance (odds / 2^32)^d. Even the largest rise keeps its
  // chance, because refusing it outright would break detailed balance.
  INLINE bool accepts(u32 luck, int change) const {
    u32 threshold = odds;
    ROLLED for (; change > 1 && luck < threshold; --change) threshold = harder(threshold);
    return change <= 0 || luck < threshold;
  }

  // Hastings's rule, for a move that is offered at the rate `forth` while its reverse is offered at the rate `back`.
  INLINE bool accepts(u32 luck, int change, u32 forth, u32 back) const {
    u64 power = 1ull << 32;
    if (change < 0) {
      ROLLED for (; change < 0; ++change) power = power * odds >> 32;
      return (luck * power >> 32) * forth < u64(back) << 32;
    }
    ROLLED for (; change > 0 && u64(luck) * forth < power * back; --change) power = power * odds >> 32;
    return u64(luck) * forth < power * back;
  }
};

// Returns whether `value` is among the sorted entries of `list` from `at` up to `end`.
INLINE bool contains(const u32* list, u32 at, u32 end, u64 value) {
  u32 size = end - at;
  ROLLED for (; size > 1; size -= size / 2) at += list[at + size / 2] <= value ? size / 2 : 0;
  return size && list[at] == value;
}

// A free row with its queen.
struct Seat {
  u64 index, row, column;
};

// Returns whether the square in a's row and `a_column` shares a diagonal with that in b's row and `b_column`.
INLINE bool share_diagonal(Seat a, u64 a_column, Seat b, u64 b_column) {
  return (a.row + a_column == b.row + b_column) | (a.row - a_column == b.row - b_column);
}

// A move offered to a tight line. Free row a takes the column of b, b takes that of c, and c takes that of a. If c
// equals b, the move is a plain swap.
struct Cycle {
  u32 a, b, c;
  int change;
};

// The chain is compiled once for each kind of board, so that none spends time on constraints that it does not have.
enum Kind { PLAIN, CONSTRAINED, TIGHT };

// The Markov chain of one restart: a view of its memory, and the moves that change it.
template <Kind KIND> struct Chain {
  const Annealing& plan;
  u32* columns;
  u32* holders;  // indexed by column
  u8* sums;
  u8* differences;  // indexed by column - row
  u8* on_blocked;

  INLINE Chain(const Annealing& plan, u32* memory)
      : plan(plan),
        columns(memory),
        holders(memory + plan.free),
        sums((u8*)(holders + (KIND == TIGHT ? plan.n : 0))),
        differences(sums + 3 * u64(plan.n) - 1),
        on_blocked(sums + 4 * u64(plan.n)) {}

  INLINE Seat seat(u64 index) const { return {index, KIND != PLAIN ? plan.free_rows[index] : index, columns[index]}; }
  INLINE u8& sum(Seat s, u64 column) const { return (sums + s.row)[column]; }
  INLINE u8& difference(Seat s, u64 column) const { return (differences - s.row)[column]; }
  INLINE int load(Seat s, u64 column) const { return sum(s, column) + difference(s, column); }

  INLINE bool blocked(Seat s, u64 column) const {
    return KIND != PLAIN &&
           contains(plan.blocked_columns, plan.blocked_starts[s.index], plan.blocked_starts[s.index + 1], column);
  }

  INLINE void put(Seat s, u64 column, bool is_blocked) const {
    sum(s, column) += 1, difference(s, column) += 1;
    columns[s.index] = u32(column);
    if (KIND != PLAIN) on_blocked[s.index] = is_blocked;
    if (KIND == TIGHT) holders[column] = u32(s.index);
  }

  INLINE void clear(u32 diagonal) const { sums[diagonal] = KIND != PLAIN ? plan.taken[diagonal] : 0; }

  // Gives the free rows a uniformly random permutation. The estimate of a count is unbiased only from this start.
  INLINE void deal(u64 key) const {
    ROLLED for (u32 index = 0; index < plan.free; ++index) {
      u32 other = below(draw(key, index, SHUFFLE), index + 1);
      if (other != index) columns[index] = columns[other];
      columns[other] = KIND != PLAIN ? plan.free_columns[index] : index;
    }
  }

  // Puts the queens of `columns` on the cleared diagonals.
  INLINE AnnealState begin() const {
    u64 conflicts = 0;
    ROLLED for (u32 index = 0; index < plan.free; ++index) {
      Seat s = seat(index);
      bool is_blocked = blocked(s, s.column);
      conflicts += load(s, s.column) + is_blocked;
      put(s, s.column, is_blocked);
    }
    return {0, 0, conflicts};
  }

  // Returns a lower bound on the change in conflicts from a swap. It is cheap, and is enough to reject most swaps.
  INLINE int least_change(Seat a, Seat b) const {
    int left = load(a, a.column) + load(b, b.column) + (KIND != PLAIN ? on_blocked[a.index] + on_blocked[b.index] : 0);
    return load(a, b.column) + load(b, a.column) - left + 4;  // each queen counted itself twice in `left`
  }

  struct Swap {
    Seat a, b;
    int change;
    bool a_blocked, b_blocked;
  };

  // Scores a swap exactly, given its lower bound. Two queens that share a diagonal share one afterwards too.
  INLINE Swap swap(Seat a, Seat b, int least) const {
    bool share = share_diagonal(a, a.column, b, b.column);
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

  // Returns the change in conflicts from a cycle, without counting the blocked squares that its queens enter.
  INLINE int least_change(Seat a, Seat b, Seat c) const {
    if (c.index == b.index) return least_change(a, b) + 2 * share_diagonal(a, a.column, b, b.column);
    // Each queen has one term. It covers her own move, and corrects for diagonals that she shares with the others.
    auto term = [&](Seat mine, Seat next, Seat last) {
      int loads = load(mine, next.column) - load(mine, mine.column) + 2 - on_blocked[mine.index];
      int both_left = share_diagonal(mine, mine.column, next, next.column),
          both_entered = share_diagonal(mine, next.column, next, last.column);
      return loads + both_left + both_entered - share_diagonal(mine, next.column, last, last.column);
    };
    return term(a, b, c) + term(b, c, a) + term(c, a, b);
  }

  // Draws and scores one of a sweep's offers to the tight lines, and returns whether it is accepted.
  //
  // Three times in four, the line is offered one of its usable squares. Otherwise it is offered any square, so that a
  // move away from an unusable square can be reversed. In every second offer a third queen moves too: the queen that is
  // in the way seldom fits the square that is left, but one of the other queens can often make room.
  INLINE bool offer_tight(const Sweep& sweep, u32 offer, Cycle& move) const {
    u64 line_bits = draw(sweep.salts, offer, PICK), square_bits = draw(sweep.salts, offer, JOIN);
    u32 at = below(line_bits, plan.tight_count), first = plan.tight_starts[at], end = plan.tight_starts[at + 1];
    bool is_row = at < plan.tight_rows, from_list = square_bits & 3;
    u32 line = plan.tight_lines[at];
    u32 target =
        from_list ? plan.tight_crossings[first + below(square_bits, end - first)] : below(square_bits, plan.free);
    if (is_row && !from_list) target = plan.free_columns[target];
    move.a = is_row ? line : target, move.b = holders[is_row ? target : line];
    if (move.a == move.b) return false;
    move.c = offer % 2 ? below(draw(sweep.salts, offer, ORIGIN), plan.free) : move.b;
    if (move.c == move.a) move.c = move.b;

    const Seat a = seat(move.a), b = seat(move.b), c = seat(move.c);
    const u32 unusable_rate = end - first, usable_rate = unusable_rate + 3 * plan.free, luck = u32(line_bits);
    move.change = least_change(a, b, c);
    // Most offers fail even under the most favourable assumptions, so try those before searching any list.
    if (!sweep.accepts(luck, move.change, from_list ? usable_rate : unusable_rate, usable_rate)) return false;
    u32 forth = from_list || contains(plan.tight_crossings, first, end, target) ? usable_rate : unusable_rate;
    u32 back = contains(plan.tight_crossings, first, end, is_row ? a.column : b.index) ? usable_rate : unusable_rate;
    move.change += blocked(a, b.column) + blocked(c, a.column) + (move.c != move.b && blocked(b, c.column));
    return sweep.accepts(luck, move.change, forth, back);
  }

  INLINE void make(const Cycle& move) const {
    make(swap(seat(move.a), seat(move.b), 0));
    if (move.c != move.b) make(swap(seat(move.b), seat(move.c), 0));
  }
};

#endif
