// The threads of one native call, and how that call is stopped.
//
// The threads begin and end with the call, so nothing outlives it and a fork is safe. The calling thread works too, and
// reports progress every 50 ms. If the report throws, as it does at Ctrl-C or a time limit, every thread leaves at its
// next checkpoint, and the call throws the same exception.
#ifndef GPUQUEENS_TEAM_H
#define GPUQUEENS_TEAM_H

#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "base.h"

using Tick = std::function<void(double fraction)>;

class Team {
 public:
  // The team has fewer threads than asked for if the system grants no more.
  Team(u32 threads, Tick tick);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  u32 size() const { return u32(helpers_.size()) + 1; }

  // Calls work(item, member) for every item below `items`, and returns when all are done. `member` is the number of the
  // thread, which is below size(). Calls must not be nested.
  template <class Work> void run(u32 items, const Work& work) {
    dispatch(items, &work,
             [](const void* erased, u32 item, u32 member) { (*static_cast<const Work*>(erased))(item, member); });
  }

  // Reports progress if that is due, and throws if the call is being stopped. A long loop must call this every few
  // milliseconds.
  void checkpoint();

  void set_progress(double fraction) { progress_.store(fraction, std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;
  using Call = void (*)(const void*, u32, u32);

  void dispatch(u32 items, const void* work, Call call);
  bool has_item() const;
  void take_items(u32 member);
  void serve(u32 member);
  void wake();
  template <class Ready> bool wait(const Ready& ready);
  template <class Action> void guarded(const Action& action);

  Tick tick_;
  std::thread::id leader_ = std::this_thread::get_id();
  Clock::time_point next_tick_;
  std::atomic<double> progress_{0};

  const void* work_ = nullptr;
  Call call_ = nullptr;
  std::atomic<u64> tickets_{0};  // the number of items in the high half, and the next one to take in the low half
  std::atomic<u32> unfinished_{0};
  std::atomic<bool> stopping_{false}, leaving_{false};
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::thread> helpers_;
};

// Returns how many of `threads` are worth starting for this much work. They start one after another, and each takes
// tens of microseconds.
inline u32 threads_for(u32 threads, double nanoseconds) {
  return u32(greater(1.0, lesser(double(threads), std::sqrt(nanoseconds / 4e4))));
}

#endif
