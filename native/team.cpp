#include "team.h"

#include <system_error>
#include <utility>

namespace {

using namespace std::chrono_literals;

constexpr auto REPORT_PERIOD = 50ms;
constexpr auto SPIN = 200us;  // how long to spin before sleeping: work often arrives sooner than a thread can wake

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

// Runs an action. The first exception stops all threads, and is kept for the caller.
template <class Action> void Team::guarded(const Action& action) {
  try {
    action();
  } catch (...) {
    if (!stopping_.exchange(true)) failure_ = std::current_exception();
  }
}

// Waits until ready() is true. Returns false if that has not happened within one REPORT_PERIOD.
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

void Team::dispatch(u32 items, const void* work, Call call) {
  if (items <= 1 || helpers_.empty()) {
    for (u32 item = 0; item < items; ++item) checkpoint(), call(work, item, 0);
    return;
  }
  work_ = work;
  call_ = call;
  unfinished_ = items;
  tickets_ = u64(items) << 32;
  wake();
  take_items(0);
  while (!wait([&] { return unfinished_ == 0; })) guarded([&] { checkpoint(); });
  if (failure_) std::rethrow_exception(failure_);
}

bool Team::has_item() const {
  u64 tickets = tickets_;
  return u32(tickets) < tickets >> 32;
}

void Team::take_items(u32 member) {
  for (u64 tickets = tickets_; u32(tickets) < tickets >> 32; tickets = tickets_) {
    if (!tickets_.compare_exchange_weak(tickets, tickets + 1)) continue;
    if (!stopping_) guarded([&] { checkpoint(), call_(work_, u32(tickets), member); });
    if (--unfinished_ == 0) wake();
  }
}

void Team::serve(u32 member) {
  while (!leaving_) {
    if (wait([&] { return leaving_ || has_item(); })) take_items(member);
  }
}
