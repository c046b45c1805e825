#include "policy/lua/interpreter.h"

#include <csignal>

#include "core/os/worker.h"

namespace steward::policy::lua {
namespace {

/// Lua limits its C calls by their number, not their size: 200 of gsub take 1.7 MiB.
constexpr size_t kStackBytes = size_t{16} << 20;

}  // namespace

std::shared_ptr<Interpreter> Interpreter::start(Settings settings, Sources sources,
                                                ConfigFiles* files) {
  auto self = std::make_shared<Interpreter>();
  self->settings_ = std::move(settings);
  self->sources_ = std::move(sources);
  self->shared_.files = files;
  start_detached("steward-lua", kStackBytes, [self] { self->serve(); });
  return self;
}

std::optional<std::string> Interpreter::read_source(const std::string& path) {
  std::unique_lock lock(shared_.mutex);
  if (const auto known = sources_.find(path); known != sources_.end()) return known->second;
  if (shared_.files != nullptr) {
    const std::string* bytes = shared_.files->bytes_if_any(path, Settings::kLargestFile);
    return bytes == nullptr ? std::nullopt : std::optional(sources_[path] = *bytes);
  }
  lock.unlock();
  return file_exists(path) ? std::optional(read_file(path, Settings::kLargestFile)) : std::nullopt;
}

void Interpreter::serve() {
  std::optional<State> state;
  try {
    auto functions = state.emplace(settings_, shared_).load([this](const std::string& path) {
      return read_source(path);
    });
    {
      const std::lock_guard lock(shared_.mutex);
      if (shared_.is_cancelled) return;
      functions_ = std::move(functions);
    }
    has_answer_.notify_one();
    serve_calls(*state);
  } catch (const std::exception& error) {
    const std::lock_guard lock(shared_.mutex);
    failure_ = error.what();
    cancel();
    has_answer_.notify_one();
  }
}

void Interpreter::serve_calls(State& state) {
  std::unique_lock lock(shared_.mutex);
  while (!is_stopping_) {
    has_work_.wait(lock, [&] { return shared_.call != nullptr || is_stopping_; });
    for (bool is_first = true; !is_stopping_ && shared_.call->advance(); is_first = false) {
      const size_t module = shared_.call->module();
      const bool is_update = shared_.call->request().update != nullptr;
      shared_.last_seen = settings_.modules[module].path;
      lock.unlock();
      const CallResult result = state.call(module, is_update, is_first);
      lock.lock();
      if (shared_.is_cancelled) return;
      const bool is_over_limit = result.kind == CallResult::Kind::over_limit;
      shared_.call->finish(result);
      if (is_over_limit) {
        limit_ = {.module = module, .is_time = false};
        cancel();
      }
    }
    shared_.call = nullptr;
    lock.unlock();
    has_answer_.notify_one();
    lock.lock();
  }
}

void Interpreter::cancel() {
  shared_.is_cancelled = true;
  shared_.call = nullptr;
  shared_.files = nullptr;
  for (const pid_t command : shared_.commands) kill(-command, SIGKILL);
  is_stopping_ = true;
  has_work_.notify_one();
}

std::vector<Functions> Interpreter::await_first_load() {
  {
    std::unique_lock lock(shared_.mutex);
    has_answer_.wait_until(lock, started_ + settings_.time_to_load(),
                           [&] { return functions_ || failure_; });
    shared_.files = nullptr;
  }
  if (const auto failure = load_failure()) throw Error("{}", failure->cause);
  return *functions_;
}

bool Interpreter::await_load(Clock::time_point deadline) {
  std::unique_lock lock(shared_.mutex);
  has_answer_.wait_until(lock, std::min(deadline, started_ + settings_.time_to_load()),
                         [&] { return functions_ || failure_; });
  return functions_.has_value();
}

std::optional<Interpreter::LoadFailure> Interpreter::load_failure() {
  const std::lock_guard lock(shared_.mutex);
  if (failure_) return LoadFailure{shared_.loading, *failure_};
  if (functions_ || Clock::now() < started_ + settings_.time_to_load()) return std::nullopt;
  cancel();
  return LoadFailure{shared_.loading,
                     fmt::format("{}: still loading after {} ms", shared_.last_seen,
                                 settings_.time_to_load().count())};
}

Interpreter::Sources Interpreter::sources() {
  const std::lock_guard lock(shared_.mutex);
  return sources_;
}

std::optional<Interpreter::Limit> Interpreter::run(Call& call) {
  std::unique_lock lock(shared_.mutex);
  shared_.call = &call;
  lock.unlock();
  has_work_.notify_one();
  lock.lock();
  // Each module's deadline is later than that of the one before.
  while (shared_.call != nullptr && Clock::now() < call.deadline())
    has_answer_.wait_until(lock, call.deadline());

  if (shared_.call != nullptr) {
    limit_ = {.module = call.module(), .is_time = true, .last_seen = shared_.last_seen};
    cancel();
  }
  if (failure_) throw Error("{}", *failure_);
  return limit_;
}

void Interpreter::stop() {
  const std::lock_guard lock(shared_.mutex);
  if (!functions_) cancel();
  is_stopping_ = true;
  has_work_.notify_one();
}

}  // namespace steward::policy::lua
