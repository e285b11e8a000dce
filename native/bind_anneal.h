// Python's view of annealing.
#ifndef GPUQUEENS_BIND_ANNEAL_H
#define GPUQUEENS_BIND_ANNEAL_H

#include "anneal_call.h"
#include "binding.h"

inline Annealing annealing_of(const py::dict& members) {
  Annealing result{};
  READ(rises), READ(odds), READ(sweeps), READ(n), READ(free), READ(words);
  READ(free_rows), READ(free_columns), READ(taken), READ(blocked_starts), READ(blocked_columns);
  READ(tight_offers), READ(tight_rows), READ(tight_count), READ(tight_lines), READ(tight_starts), READ(tight_crossings);
  return result;
}

inline void bind_anneal(py::module_& module) {
  module.def("anneal", [](const py::dict& members, const Array<u64>& keys, const Array<u32>& starts, const py::dict& tuning, py::handle tick) {
    const Annealing plan = annealing_of(members);
    const u32* given = starts.size() ? starts.data() : nullptr;
    Array<u32> columns({keys.size(), py::ssize_t{plan.free}});
    Array<u64> states({keys.size(), py::ssize_t{sizeof(AnnealState) / 8}});
    unlocked(tuning, tick, anneal, plan, keys.data(), given, u32(keys.size()), columns.mutable_data(),
             reinterpret_cast<AnnealState*>(states.mutable_data()));
    return py::make_tuple(columns, states);
  });
}

#endif
