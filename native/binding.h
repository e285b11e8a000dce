// The helpers that module.cpp uses to bind a native call: reading structs from Python, and releasing the GIL.
//
// Python passes a struct as a dict of its members. Each array must have exactly the type of its member, so that none is
// copied, and the dict keeps the arrays alive. The GIL is released during the work, and taken again to report progress.
#ifndef GPUQUEENS_BINDING_H
#define GPUQUEENS_BINDING_H

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <memory>
#include <type_traits>

#include "calls.h"

namespace py = pybind11;

template <class T> using Array = py::array_t<T, py::array::c_style>;

template <class T> void read(u32 T::* member, T& into, py::handle value) { into.*member = value.cast<u32>(); }
template <class T> void read(u64 T::* member, T& into, py::handle value) { into.*member = value.cast<u64>(); }

template <class T, class Element> void read(const Element* T::* member, T& into, py::handle value) {
  if (value.is_none()) return;
  if (!Array<Element>::check_(value)) throw py::type_error("an array is not contiguous, or has the wrong type");
  into.*member = py::reinterpret_borrow<Array<Element>>(value).data();
}

template <class T, class Element>
std::enable_if_t<!std::is_const_v<Element>> read(Element* T::* member, T& into, py::handle value) {
  if (!Array<Element>::check_(value)) throw py::type_error("an array is not contiguous, or has the wrong type");
  into.*member = py::reinterpret_borrow<Array<Element>>(value).mutable_data();
}
#define READ(name) read(&decltype(result)::name, result, members[#name])

inline Tuning tuning_of(const py::dict& members) {
  Tuning result{};
  READ(threads), READ(cached_board), READ(unsorted_board);
  return result;
}

// Releases the GIL for the lifetime of this object.
class Unlocked {
 public:
  Unlocked() = default;
  ~Unlocked() { lock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

  template <class Action> void with_lock(const Action& action) {
    lock();
    auto unlock = [](Unlocked* self) { self->state_ = PyEval_SaveThread(); };
    const std::unique_ptr<Unlocked, decltype(unlock)> guard(this, unlock);
    action();
  }

 private:
  // Before version 3.14, a Python that is shutting down ends a daemon thread that asks for the GIL by unwinding its
  // stack. That would abort the process here, so such a thread sleeps until the process ends instead.
  void lock() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

  PyThreadState* state_ = PyEval_SaveThread();
};

// Runs call(arguments..., tuning, tick) without the GIL.
template <class Call, class... Arguments>
void unlocked(const py::dict& members, py::handle tick, Call call, const Arguments&... arguments) {
  const Tuning tuning = tuning_of(members);
  Unlocked gil;
  call(arguments..., tuning, [&](double fraction) {
    gil.with_lock([&] {
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      tick(fraction);
    });
  });
}

#endif
