// The extension module: binds each call of calls.h for Python. gpuqueens/backends/native/ is its only user.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <tuple>
#include <utility>

#include "binding.h"
#include "machine.h"

namespace {

Descent descent_of(const py::dict& members) {
  Descent result{};
  READ(n), READ(free), READ(words), READ(word_width), READ(wave_slots), READ(idle_rounds), READ(most_left),
      READ(classic);
  READ(stages), READ(partners), READ(idle_steps), READ(step_budget), READ(suspect_capacity), READ(taken_words);
  READ(preset_board), READ(preset_taken), READ(free_rows), READ(word_firsts), READ(word_columns), READ(blocked),
      READ(blocked_count);
  if (result.wave_slots > MOST_WAVE_SLOTS) throw py::value_error("a wave has too many slots");
  return result;
}

Bands bands_of(const py::dict& members) {
  Bands result{};
  result.plan = descent_of(members["plan"]);
  READ(n), READ(wide_words), READ(first_difference), READ(count), READ(zones);
  READ(zone_words), READ(shares), READ(taken), READ(free_columns), READ(crowded);
  return result;
}

Marks marks_of(const py::dict& members) {
  Marks result{};
  READ(bits), READ(tallies), READ(repeats), READ(n), READ(first_ring), READ(ring), READ(most_repeats), READ(shift);
  return result;
}

Weighted weighted_of(const py::dict& members) {
  Weighted result{};
  READ(starts), READ(squares), READ(line_count), READ(free), READ(step_budget), READ(decay_period), READ(rows_per_step);
  return result;
}

Annealing annealing_of(const py::dict& members) {
  Annealing result{};
  READ(rises), READ(odds), READ(sweeps), READ(n), READ(free), READ(words);
  READ(free_rows), READ(free_columns), READ(taken), READ(blocked_starts), READ(blocked_columns);
  READ(tight_offers), READ(tight_rows), READ(tight_count), READ(tight_lines), READ(tight_starts), READ(tight_crossings);
  return result;
}

Forest forest_of(const py::dict& members) {
  Forest result{};
  READ(allowed), READ(weights), READ(prefixes), READ(count), READ(depth), READ(rows);
  return result;
}

Splits splits_of(const py::dict& members) {
  Splits result{};
  READ(rows), READ(lengths), READ(sizes), READ(widths), READ(mirrored), READ(ranks), READ(count), READ(free),
      READ(sets), READ(depth);
  return result;
}

// Returns a NumPy dtype for struct T that has these members, all of type Field. Python reads a state by their names.
template <class T, class Field> py::dtype dtype_of(std::initializer_list<std::pair<const char*, size_t>> members) {
  py::list names, formats, offsets;
  for (const auto& [name, offset] : members) {
    names.append(name);
    formats.append(py::dtype::of<Field>());
    offsets.append(offset);
  }
  return py::dtype(names, formats, offsets, sizeof(T));
}
#define MEMBER(T, name) std::pair(#name, offsetof(T, name))

// Runs a batch of restarts. Returns a (restarts, width) array of their results, and their states as raw words.
template <class Plan, class Outcome>
py::tuple search(void (*call)(const Plan&, const u64*, u32, u32*, Outcome*, const Tuning&, const Tick&),
                 const Plan& plan, u32 width, const Array<u64>& keys, const py::dict& tuning, py::handle tick) {
  Array<u32> results({keys.size(), py::ssize_t(width)}), states({keys.size(), py::ssize_t(sizeof(Outcome) / 4)});
  if (keys.size() > 0) {
    unlocked(tuning, tick, call, plan, keys.data(), u32(keys.size()), results.mutable_data(),
             reinterpret_cast<Outcome*>(states.mutable_data()));
  }
  return py::make_tuple(results, states);
}

// Converts columns of any integer type. A value that does not fit becomes 2^32 - 1, which is off every board.
template <class T> void convert(const u8* from, i64 stride, u32 count, u32* into) {
  for (u32 at = 0; at < count; ++at) {
    T value;
    std::memcpy(&value, from + at * stride, sizeof value);
    into[at] = u32(lesser<u64>(u64(value), 0xFFFFFFFFu));  // NOLINT(bugprone-signed-char-misuse): it holds a number
  }
}

template <class... Types> auto converter_of(const py::array& array) {
  decltype(Boards::convert) found = nullptr;
  ((found = array.dtype().equal(py::dtype::of<Types>()) ? convert<Types> : found), ...);
  if (!found) throw py::type_error("boards must be integers in this machine's byte order");
  return found;
}

py::tuple verify(const py::array& array, u64 first, const py::dict& tuning, py::handle tick) {
  if (array.ndim() != 2 || array.shape(1) < 1 || array.shape(1) > 0xFFFFFFFFll / 5) {
    throw py::value_error("boards must be (count, n)");
  }
  Boards boards{static_cast<const u8*>(array.data()),
                u64(array.shape(0)),
                first,
                u32(array.shape(1)),
                array.strides(0),
                array.strides(1),
                nullptr};
  if (!Array<u32>::check_(array) || reinterpret_cast<std::uintptr_t>(boards.data) % 4 != 0) {
    boards.convert = converter_of<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(array);
  }
  Array<bool> valid(array.shape(0));
  Array<u64> fingerprints(array.shape(0));
  if (boards.count) unlocked(tuning, tick, verify_boards, boards, valid.mutable_data(), fingerprints.mutable_data());
  return py::make_tuple(valid, fingerprints);
}

// Binds the calls that take the columns of a band. The dtype of Python's array chooses between the overloads.
template <class Column> void bind_bands(py::module_& module) {
  auto define = [&](const char* name, auto call) {
    module.def(name, call, py::arg("columns").noconvert(), py::arg(), py::arg(), py::arg(), py::arg());
  };
  using Attempt = std::tuple<u32, u64, u64>;  // the number, offset and key of a Band
  auto band_of = [](Array<Column>& columns, const Bands& bands, const Attempt& attempt) {
    const Band<Column> band{bands, std::get<0>(attempt), std::get<1>(attempt), std::get<2>(attempt),
                            const_cast<Column*>(columns.data())};
    if (!bands.shares || band.number >= bands.count || band.height() != columns.size()) {
      throw py::value_error("these are not the columns of that band");
    }
    return band;
  };
  define("search_band", [=](Array<Column> columns, const py::dict& members, const Attempt& attempt,
                            const py::dict& tuning, py::handle tick) {
    State state{};
    unlocked(tuning, tick, search_band<Column>, band_of(columns, bands_of(members), attempt), &state);
    return py::make_tuple(state.phase, state.swaps);
  });
  define("flip_band", [=](Array<Column> columns, const py::dict& members, const Attempt& attempt,
                          const py::dict& tuning, py::handle tick) {
    unlocked(tuning, tick, flip_band<Column>, band_of(columns, bands_of(members), attempt));
  });
  using Position = std::tuple<Array<u64>, u64, u64>;  // the sorted, place and ring_offset of a MarkedBand
  define("mark_band", [](const Array<Column>& columns, const py::dict& members, Position position,
                         const py::dict& tuning, py::handle tick) {
    auto& [sorted, place, ring_offset] = position;
    if (columns.size() < 1 || columns.size() > sorted.size()) throw py::value_error("the band is empty, or too high");
    const MarkedBand<Column> band{columns.data(), reinterpret_cast<Sorted*>(sorted.mutable_data()), place, ring_offset,
                                  u32(columns.size())};
    unlocked(tuning, tick, mark_band<Column>, marks_of(members), band);
  });
}

void bind_search(py::module_& module) {
  module.attr("STATE") = dtype_of<State, u32>({MEMBER(State, phase), MEMBER(State, swaps), MEMBER(State, conflicts)});
  module.attr("WEIGHTED_STATE") = dtype_of<WeightedState, u32>(
      {MEMBER(WeightedState, phase), MEMBER(WeightedState, moves), MEMBER(WeightedState, fewest)});

  module.def("search_descent",
             [](const py::dict& members, const Array<u64>& keys, const py::dict& tuning, py::handle tick) {
               const Descent plan = descent_of(members);
               return search(search_descent, plan, plan.n, keys, tuning, tick);
             });

  module.def("search_weighted",
             [](const py::dict& members, const Array<u64>& keys, const py::dict& tuning, py::handle tick) {
               const Weighted plan = weighted_of(members);
               return search(search_weighted, plan, plan.free, keys, tuning, tick);
             });
}

void bind_branch(py::module_& module) {
  module.def("play_round", [](const py::dict& members, const py::dict& tuning, py::handle tick) {
    BranchRound result{};
    READ(rows), READ(words), READ(width), READ(lines), READ(masks);
    READ(bitsets), READ(entries), READ(bottom), READ(top), READ(search), READ(bits), READ(weights);
    READ(running), READ(count), READ(steps), READ(room), READ(dead_ends), READ(found), READ(solutions);
    unlocked(tuning, tick, play_round, result);
  });
}

void bind_anneal(py::module_& module) {
  module.attr("ANNEAL_STATE") = dtype_of<AnnealState, u64>(
      {MEMBER(AnnealState, weight_loss), MEMBER(AnnealState, swaps), MEMBER(AnnealState, conflicts)});

  module.def("anneal", [](const py::dict& members, const Array<u64>& keys, const Array<u32>& starts,
                          const py::dict& tuning, py::handle tick) {
    const Annealing plan = annealing_of(members);
    const u32* given = starts.size() ? starts.data() : nullptr;
    Array<u32> columns({keys.size(), py::ssize_t{plan.free}});
    Array<u64> states({keys.size(), py::ssize_t{sizeof(AnnealState) / 8}});
    unlocked(tuning, tick, anneal, plan, keys.data(), given, u32(keys.size()), columns.mutable_data(),
             reinterpret_cast<AnnealState*>(states.mutable_data()));
    return py::make_tuple(columns, states);
  });
}

void bind_count(py::module_& module) {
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

  module.def("list_leaves", [](const py::dict& members, const Array<u64>& firsts, py::ssize_t total,
                               const py::dict& tuning, py::handle tick) {
    const Forest forest = forest_of(members);
    Array<u8> tails({total, py::ssize_t{forest.rows - forest.depth}});
    unlocked(tuning, tick, list_leaves, forest, firsts.data(), tails.mutable_data());
    return tails;
  });
}

}  // namespace

#define QUOTED(text) #text
#define STRING(text) QUOTED(text)

PYBIND11_MODULE(_compiled, module) {
  use_avx2 = has_avx2();
  module.attr("SOURCE_HASH") = STRING(SOURCE_HASH);
  module.def("instructions", [] { return use_avx2 ? "AVX2" : "portable"; });
  module.def("allow_avx2", [](bool allowed) { use_avx2 = allowed && has_avx2(); });
  module.def("verify", verify);
  bind_bands<u32>(module);
  bind_bands<u64>(module);
  bind_search(module);
  bind_branch(module);
  bind_anneal(module);
  bind_count(module);
}
