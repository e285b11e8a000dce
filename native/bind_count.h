// Python's view of counting.
#ifndef GPUQUEENS_BIND_COUNT_H
#define GPUQUEENS_BIND_COUNT_H

#include "binding.h"

inline Forest forest_of(const py::dict& members) {
  Forest result{};
  READ(allowed), READ(weights), READ(prefixes), READ(count), READ(depth), READ(rows);
  return result;
}

inline Splits splits_of(const py::dict& members) {
  Splits result{};
  READ(rows), READ(lengths), READ(sizes), READ(widths), READ(mirrored), READ(ranks), READ(count), READ(free), READ(sets), READ(depth);
  return result;
}

inline void bind_count(py::module_& module) {
  module.def("join_splits", [](const py::dict& members, const py::dict& tuning, py::handle tick) {
    const Splits splits = splits_of(members);
    Array<u64> totals(py::ssize_t{splits.count});
    if (splits.count) unlocked(tuning, tick, join_splits, splits, totals.mutable_data());
    return totals;
  });

  module.def("count_leaves", [](const py::dict& members, const py::dict& tuning, py::handle tick) {
    const Forest forest = forest_of(members);
    Array<u64> leaves(py::ssize_t{forest.count});
    unlocked(tuning, tick, count_leaves, forest, leaves.mutable_data());
    return leaves;
  });

  module.def("list_leaves", [](const py::dict& members, const Array<u64>& firsts, py::ssize_t total, const py::dict& tuning, py::handle tick) {
    const Forest forest = forest_of(members);
    Array<u8> tails({total, py::ssize_t{forest.rows - forest.depth}});
    unlocked(tuning, tick, list_leaves, forest, firsts.data(), tails.mutable_data());
    return tails;
  });
}

#endif
