#include "core/os/worker.h"

#include <pthread.h>

#include <csignal>

#include "core/base/error.h"
#include "core/base/log.h"

namespace steward {
namespace {

/// A new thread inherits the signal mask, so it can never receive a signal.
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

Milliseconds try_round(const char* name, const Worker::Round& round,
                       log::RepeatedError& repeated_error) {
  constexpr Milliseconds kDelayAfterFailure{250};
  try {
    try {
      const Milliseconds delay = round();
      repeated_error.clear();
      return delay;
    } catch (const std::exception& error) {
      repeated_error.report(fmt::format("{}: {}", name, error.what()));
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): no memory to log the error
  }
  return kDelayAfterFailure;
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
  wakeup_.notify_one();
  thread_.join();
}

void Worker::wake() {
  {
    const std::lock_guard lock(mutex_);
    woken_ = true;
  }
  wakeup_.notify_one();
}

void Worker::wake_and_wait(Milliseconds timeout) {
  std::unique_lock lock(mutex_);
  woken_ = true;
  wakeup_.notify_one();
  round_ended_.wait_for(lock, timeout,
                        [&, begun = rounds_begun_] { return rounds_ended_ > begun; });
}

void Worker::run(const char* name, const Round& round) {
  pthread_setname_np(pthread_self(), name);
  log::RepeatedError repeated_error;
  while (true) {
    const Milliseconds delay = try_round(name, round, repeated_error);
    std::unique_lock lock(mutex_);
    ++rounds_ended_;
    round_ended_.notify_all();
    wakeup_.wait_for(lock, delay, [&] { return woken_ || stopping_; });
    if (stopping_) return;
    woken_ = false;
    ++rounds_begun_;
  }
}

void start_detached(const char* name, size_t stack_bytes, std::function<void()> work) {
  using Task = std::pair<const char*, std::function<void()>>;
  const auto run = [](void* argument) -> void* {
    const std::unique_ptr<Task> task(static_cast<Task*>(argument));
    pthread_setname_np(pthread_self(), task->first);
    try {
      task->second();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): no memory to log it
    }
    return nullptr;
  };
  auto* task = new Task(name, std::move(work));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const SignalsBlocked blocked;
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, task);
  pthread_attr_destroy(&attributes);
  if (error == 0) return;
  delete task;
  throw Error("cannot start a thread: {}", errno_text(error));
}

}  // namespace steward
