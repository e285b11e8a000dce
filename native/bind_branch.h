// Python's view of the complete search.
#ifndef GPUQUEENS_BIND_BRANCH_H
#define GPUQUEENS_BIND_BRANCH_H

#include "binding.h"
#include "branch.h"

inline void bind_branch(py::module_& module) {
  module.def("play_round", [](const py::dict& members, const py::dict& tuning, py::handle tick) {
    BranchRound result{};
    READ(rows), READ(words), READ(width), READ(lines), READ(masks);
    READ(bitsets), READ(entries), READ(bottom), READ(top), READ(search), READ(bits), READ(weights);
    READ(running), READ(count), READ(steps), READ(room), READ(dead_ends), READ(found), READ(solutions);
    unlocked(tuning, tick, play_round, result);
  });
}

#endif
