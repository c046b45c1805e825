#include "policy/lua/helper.h"

#include <sys/socket.h>

#include "core/os/process.h"
#include "policy/lua/answers.h"
#include "slurm/lua/library.h"

namespace steward::policy::lua {
namespace {

void write_to_log(const LogLine& line) {
  if (line.is_error) {
    slurm::log_error_for_script(line.text);
  } else {
    slurm::log_for_script(line.level, line.text);
  }
}

}  // namespace

Helper::Helper(const Settings& settings, ConfigFiles* files, std::array<Fd, 2> sockets)
    : settings_(settings),
      files_(files),
      process_(sockets[1]),
      channel_(std::move(sockets[0]), settings.memory + Settings::kLargestFile),
      position_("steward-lua") {}

Helper::Helper(const Settings& settings, const Sources& sources, ConfigFiles* files)
    : Helper(settings, files, connected_sockets()) {
  try {
    send(Start{settings, sources, files != nullptr, slurm::cluster_name_for_script()},
         started_ + settings.time_to_load());
  } catch (const std::exception&) {
    throw Error("{}", stop_after_failure("did not start"));
  }
}

void Helper::send(const ToHelper& message, Clock::time_point deadline) {
  channel_.queue(message);
  channel_.flush(deadline);
}

/// Call this while handling an exception. It kills the process, and returns the cause.
std::string Helper::stop_after_failure(std::string_view on_timeout) {
  std::string cause;
  try {
    throw;
  } catch (const Channel::TimedOut&) {
    cause = on_timeout;
  } catch (const Channel::Closed&) {
    cause = "Lua's process " + process_.describe_end();
  } catch (const std::exception& error) {
    cause = error.what();
  }
  process_.kill();
  return fmt::format("{}: {}", position_, cause);
}

Answer Helper::read_source(const std::string& path) {
  return answer_with([&] {
    const std::string* bytes =
        files_ == nullptr ? nullptr : files_->bytes_if_any(path, Settings::kLargestFile);
    return bytes == nullptr ? Values() : Values{sources_read_[path] = *bytes};
  });
}

void Helper::receive_while_loading(Clock::time_point deadline) {
  auto message = channel_.receive<FromHelper>(deadline);
  if (const auto* loading = std::get_if<Loading>(&message)) {
    position_ = settings_.modules.at(loading->module).path;
    loading_ = loading->module;
  } else if (auto* position = std::get_if<Position>(&message)) {
    position_ = std::move(position->text);
  } else if (const auto* line = std::get_if<LogLine>(&message)) {
    write_to_log(*line);
  } else if (const auto* question = std::get_if<Question>(&message)) {
    send(read_source(question->name), deadline);
  } else if (auto& loaded = std::get<Loaded>(message); loaded.failure.empty()) {
    functions_.emplace(std::move(loaded.functions)).resize(settings_.modules.size());
    files_ = nullptr;
  } else {
    load_failure_ = {loading_, std::move(loaded.failure)};
  }
}

void Helper::await_load(Clock::time_point give_up) {
  if (functions_ || load_failure_) return;
  // Until now nobody has read the helper's messages, so it may be waiting to write them.
  if (!load_deadline_)
    load_deadline_ =
        std::max(started_ + settings_.time_to_load(), Clock::now() + settings_.timeout);
  const auto fail = [&] {
    load_failure_ = {loading_, stop_after_failure(fmt::format("still loading after {} ms",
                                                              settings_.time_to_load().count()))};
  };
  try {
    while (!functions_ && !load_failure_) receive_while_loading(std::min(give_up, *load_deadline_));
  } catch (const Channel::TimedOut&) {
    if (*load_deadline_ <= give_up) fail();
  } catch (const std::exception&) {
    fail();
  }
}

Run Helper::describe(const Call& call, bool is_new_request) {
  const Request& request = call.request();
  const std::shared_ptr<const Cluster>& cluster = call.context().cluster;
  return {.modules = call.next_modules(),
          .is_new_request = is_new_request,
          .has_new_partitions = std::exchange(cluster_, cluster) != cluster,
          .updated_job = request.update ? Number(request.update->job_id) : std::nullopt,
          .sender = request.sender,
          .has_environment = call.job().has_environment(),
          .job = call.job().plain_values(),
          .user_name = user_name_for(call),
          .usable_partitions = usable_partitions_for(call)};
}

CallResult Helper::await_result(Call& call) {
  position_ = settings_.modules[call.module()].path;
  while (true) {
    auto message = channel_.receive<FromHelper>(call.deadline());
    if (auto* position = std::get_if<Position>(&message)) {
      position_ = std::move(position->text);
    } else if (auto* assign = std::get_if<Assign>(&message)) {
      call.assign(std::move(assign->field), std::move(assign->value));
    } else if (const auto* said = std::get_if<UserMessage>(&message)) {
      call.tell_user(said->text);
    } else if (const auto* line = std::get_if<LogLine>(&message)) {
      if (!call.keep_log_line(line->text)) write_to_log(*line);
    } else if (const auto* question = std::get_if<Question>(&message)) {
      send(answer(*question, call), call.deadline());
    } else {
      return std::get<CallResult>(std::move(message));
    }
  }
}

/// Records the results of one Run. Returns false if a module went over a limit.
bool Helper::follow_modules(Call& call) {
  CallResult result;
  do {
    try {
      result = await_result(call);
    } catch (const std::exception&) {
      result = {.ending = Ending::over_limit,
                .cause = stop_after_failure(
                    fmt::format("timed out after {} ms", call.time_allowed().count()))};
    }
    call.finish(result);
  } while (result.goes_on && call.advance());
  return result.ending != Ending::over_limit;
}

Helper::RunEnd Helper::run(Call& call) {
  for (bool is_new_request = true; call.advance(); is_new_request = false) {
    try {
      send(describe(call, is_new_request), call.deadline());
    } catch (const std::exception&) {
      process_.kill();
      return RunEnd::was_dead;
    }
    if (!follow_modules(call)) return RunEnd::over_limit;
  }
  return RunEnd::chain_ended;
}

}  // namespace steward::policy::lua
