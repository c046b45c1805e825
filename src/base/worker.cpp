#include "base/worker.h"

#include <pthread.h>

#include <csignal>

#include "base/log.h"

namespace steward {
namespace {

/// A new thread inherits the mask, so there is no moment at which it could take a signal.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t before_{};
};

Milliseconds try_round(const char* name, const Worker::Round& round, log::Complaint& complaint) {
  constexpr Milliseconds kRestAfterFailure{250};
  try {
    try {
      const Milliseconds rest = round();
      complaint.clear();
      return rest;
    } catch (const std::exception& error) {
      complaint.raise(fmt::format("{}: {}", name, error.what()));
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, even to say so
  }
  return kRestAfterFailure;
}

}  // namespace

Worker::Worker(const char* name, Round round) {
  const SignalsBlocked blocked;
  thread_ = std::thread([this, name, round = std::move(round)] { run(name, round); });
}

Worker::~Worker() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  alarm_.notify_one();
  thread_.join();
}

void Worker::wake() {
  {
    const std::lock_guard lock(mutex_);
    woken_ = true;
  }
  alarm_.notify_one();
}

void Worker::run(const char* name, const Round& round) {
  pthread_setname_np(pthread_self(), name);
  log::Complaint complaint;
  while (true) {
    const Milliseconds rest = try_round(name, round, complaint);
    std::unique_lock lock(mutex_);
    alarm_.wait_for(lock, rest, [&] { return woken_ || stopping_; });
    if (stopping_) return;
    woken_ = false;
  }
}

}  // namespace steward
