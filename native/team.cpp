#include "team.h"

#include <system_error>
#include <utility>

namespace {

using namespace std::chrono_literals;

constexpr auto REPORT_PERIOD = 50ms;
constexpr auto SPIN = 200us;  // the phases of a round follow each other faster than a thread wakes

struct Stopped : std::exception {};

}  // namespace

Team::Team(u32 threads, Tick tick) : tick_(std::move(tick)), next_tick_(Clock::now() + REPORT_PERIOD) {
  helpers_.reserve(threads);
  for (u32 member = 1; member < threads; ++member) {
    try {
      helpers_.emplace_back(&Team::serve, this, member);
    } catch (const std::exception&) {
      break;
    }
  }
}

Team::~Team() {
  leaving_ = true;
  wake();
  for (std::thread& helper : helpers_) helper.join();
}

void Team::checkpoint() {
  if (stopping_.load(std::memory_order_relaxed)) throw Stopped();
  if (std::this_thread::get_id() != leader_ || Clock::now() < next_tick_) return;
  tick_(progress_.load(std::memory_order_relaxed));
  next_tick_ = Clock::now() + REPORT_PERIOD;
}

// The first failure stops all threads, and is kept for the caller.
template <class Action> void Team::guarded(const Action& action) {
  try {
    action();
  } catch (...) {
    if (!stopping_.exchange(true)) failure_ = std::current_exception();
  }
}

// Returns false if `ready` has not come true within one period of reports.
template <class Ready> bool Team::wait(const Ready& ready) {
  for (auto end = Clock::now() + SPIN; Clock::now() < end; std::this_thread::yield()) {
    if (ready()) return true;
  }
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, REPORT_PERIOD, ready);
}

void Team::wake() {
  const std::scoped_lock lock(mutex_);
  changed_.notify_all();
}

void Team::dispatch(u32 tasks, const void* work, Call call) {
  if (tasks <= 1 || helpers_.empty()) {
    for (u32 task = 0; task < tasks; ++task) checkpoint(), call(work, task, 0);
    return;
  }
  work_ = work;
  call_ = call;
  unfinished_ = tasks;
  tickets_ = u64(tasks) << 32;
  wake();
  take_tasks(0);
  while (!wait([&] { return unfinished_ == 0; })) guarded([&] { checkpoint(); });
  if (failure_) std::rethrow_exception(failure_);
}

bool Team::has_task() const {
  u64 tickets = tickets_;
  return u32(tickets) < tickets >> 32;
}

void Team::take_tasks(u32 member) {
  for (u64 tickets = tickets_; u32(tickets) < tickets >> 32; tickets = tickets_) {
    if (!tickets_.compare_exchange_weak(tickets, tickets + 1)) continue;
    if (!stopping_) guarded([&] { checkpoint(), call_(work_, u32(tickets), member); });
    if (--unfinished_ == 0) wake();
  }
}

void Team::serve(u32 member) {
  while (!leaving_) {
    if (wait([&] { return leaving_ || has_task(); })) take_tasks(member);
  }
}
