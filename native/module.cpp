// The extension module, and Python's view of the search and the verifier.
#include <cstdint>
#include <cstring>

#include "bind_branch.h"
#include "bind_anneal.h"
#include "bind_count.h"
#include "binding.h"
#include "machine.h"

namespace {

Descent descent_of(const py::dict& members) {
  Descent result{};
  READ(n), READ(free), READ(words), READ(word_width), READ(idle_rounds), READ(most_left), READ(classic), READ(partners);
  READ(idle_steps), READ(step_budget), READ(suspect_capacity), READ(taken_words);
  READ(preset_board), READ(preset_taken), READ(free_rows), READ(word_firsts), READ(word_columns), READ(blocked), READ(blocked_count);
  return result;
}

Weighted weighted_of(const py::dict& members) {
  Weighted result{};
  READ(starts), READ(squares), READ(line_count), READ(free), READ(step_budget), READ(decay_period), READ(rows_per_step);
  return result;
}

// Returns the lines that the restarts leave, and their states as a line of words each.
template <class Plan, class Outcome>
py::tuple search(void (*call)(const Plan&, const u64*, u32, u32*, Outcome*, const Tuning&, const Tick&), const Plan& plan, u32 width,
                 const Array<u64>& keys, const py::dict& tuning, py::handle tick) {
  Array<u32> lines({keys.size(), py::ssize_t(width)}), states({keys.size(), py::ssize_t(sizeof(Outcome) / 4)});
  if (keys.size() > 0) {
    unlocked(tuning, tick, call, plan, keys.data(), u32(keys.size()), lines.mutable_data(), reinterpret_cast<Outcome*>(states.mutable_data()));
  }
  return py::make_tuple(lines, states);
}

// A value that no u32 holds becomes 2^32 - 1, which is off every board.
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

Array<bool> valid(const py::array& array, const py::dict& tuning, py::handle tick) {
  if (array.ndim() != 2 || array.shape(1) < 1 || array.shape(1) > 0xFFFFFFFFll) throw py::value_error("boards must be (count, n)");
  Boards boards{static_cast<const u8*>(array.data()), u64(array.shape(0)), u64(array.shape(1)), array.strides(0), array.strides(1), nullptr};
  if (!Array<u32>::check_(array) || reinterpret_cast<std::uintptr_t>(boards.data) % 4 != 0) {
    boards.convert = converter_of<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(array);
  }
  Array<bool> verdicts(array.shape(0));
  if (boards.count) unlocked(tuning, tick, verify_boards, boards, verdicts.mutable_data());
  return verdicts;
}

}  // namespace

#define QUOTED(text) #text
#define STRING(text) QUOTED(text)

PYBIND11_MODULE(_compiled, module) {
  use_avx2 = has_avx2();
  bind_branch(module);
  module.attr("SOURCE_HASH") = STRING(SOURCE_HASH);
  module.def("instructions", [] { return use_avx2 ? "AVX2" : "portable"; });
  module.def("allow_avx2", [](bool allowed) { use_avx2 = allowed && has_avx2(); });
  module.def("valid", valid);

  module.def("descend", [](const py::dict& members, const Array<u64>& keys, const py::dict& tuning, py::handle tick) {
    const Descent plan = descent_of(members);
    return search(search_descent, plan, plan.n, keys, tuning, tick);
  });

  module.def("weigh", [](const py::dict& members, const Array<u64>& keys, const py::dict& tuning, py::handle tick) {
    const Weighted plan = weighted_of(members);
    return search(search_weighted, plan, plan.free, keys, tuning, tick);
  });

  bind_anneal(module);
  bind_count(module);
}
