// The threads of one native call, and how that call is stopped.
//
// They begin and end with the call, so nothing outlives it and a fork is safe. The calling thread works
// too, and reports progress a few times a second. If the report throws, as it does at Ctrl-C or a time
// limit, every thread leaves at its next checkpoint and the call throws the same.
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
  // Takes fewer threads if the system grants no more.
  Team(u32 threads, Tick tick);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  u32 size() const { return u32(helpers_.size()) + 1; }

  // Calls work(task, member) for every task below `tasks`, and returns when all are done. The member is
  // the number of the thread, below size(). Calls do not nest.
  template <class Work> void run(u32 tasks, const Work& work) {
    dispatch(tasks, &work, [](const void* erased, u32 task, u32 member) { (*static_cast<const Work*>(erased))(task, member); });
  }

  // Any long loop calls this every few milliseconds.
  void checkpoint();

  void set_progress(double fraction) { progress_.store(fraction, std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;
  using Call = void (*)(const void*, u32, u32);

  void dispatch(u32 tasks, const void* work, Call call);
  bool has_task() const;
  void take_tasks(u32 member);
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
  std::atomic<u64> tickets_{0};  // the number of tasks, above the next one to take
  std::atomic<u32> unfinished_{0};
  std::atomic<bool> stopping_{false}, leaving_{false};
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::thread> helpers_;
};

// As many of `threads` as this work repays: they are started one after another, and each takes tens of microseconds.
inline u32 threads_for(u32 threads, double nanoseconds) { return u32(greater(1.0, lesser(double(threads), std::sqrt(nanoseconds / 4e4)))); }

#endif
