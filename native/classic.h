// Finds the best of all swaps, for the classic method, without scoring most of them.
//
// A swap can gain at most what its two queens cost now. So the rows are taken in order of falling cost, and a loop ends
// when its rows can no longer beat the best swap so far. That finds the same swap as scoring them all.
#ifndef GPUQUEENS_CLASSIC_H
#define GPUQUEENS_CLASSIC_H

#include <algorithm>
#include <utility>
#include <vector>

#include "repair.h"

class AllSwaps {
 public:
  template <class B> u64 best(const B& board, u32 origin) {
    sort_by_cost(board);
    auto queen = [](const Row& row) { return Queen<B>{row.row, row.column}; };
    u64 best = swap_rank(0, partner_rank(0, 0));  // only a swap that gains ranks lower than this
    for (const Row& a : rows_) {
      if (a.cost <= 2) break;
      for (const Row& b : rows_) {
        if (swap_rank(a.row, partner_rank(4 - a.cost - b.cost, 0)) >= best) break;
        u32 offset = wrapped(b.index + board.plan.free - origin, board.plan.free);
        best = lesser(best, swap_rank(a.row, partner_rank(swap_delta(board, queen(a), queen(b)), offset)));
      }
    }
    return best;
  }

 private:
  struct Row {
    u32 row, column;
    u32 index;  // among the free rows
    int cost;
  };

  // A counting sort by falling cost. Rows of equal cost keep their order, which is also the order of their ranks.
  template <class B> void sort_by_cost(const B& board) {
    u32 free = board.plan.free;
    costs_.resize(free);
    rows_.resize(free);
    for (u32 index = 0; index < free; ++index) {
      Queen<B> queen = board.queen(board.real_row(index));
      costs_[index] = board.cost(queen.row, queen.column);
    }
    starts_.assign(*std::max_element(costs_.begin(), costs_.end()) + 1, 0);
    for (int cost : costs_) starts_[cost] += 1;
    for (u32 cost = u32(starts_.size()), before = 0; cost--;) before += std::exchange(starts_[cost], before);
    for (u32 index = 0; index < free; ++index) {
      u32 row = board.real_row(index);
      rows_[starts_[costs_[index]]++] = {row, board.column[row], index, costs_[index]};
    }
  }

  std::vector<int> costs_;
  std::vector<u32> starts_;
  std::vector<Row> rows_;
};

#endif
