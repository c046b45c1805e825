#include "node/health/evaluator.h"

#include <cstdlib>

#include "node/health/plain_words.h"

namespace steward::health {
namespace {

bool needs_slurm_or_munge(const Strings& words) {
  if (words[0] == "check_munge" || words[0] == "check_ps_unauth_users") return true;
  const auto is_daemon = [](std::string_view word) {
    return word == "slurmd" || word == "munged" || word == "munge";
  };
  return (words[0] == "check_ps_service" || words[0] == "check_ps_daemon") &&
         std::ranges::any_of(words, is_daemon);
}

Result execute(const Line& line, Bash& bash, Call& call, bool is_booting) {
  const std::optional<Strings> words =
      line.has_own_delimiter ? std::nullopt : plain_words(line.check);
  const bool is_plain = words && !words->empty();
  if (is_booting && (line.is_late || (is_plain && needs_slurm_or_munge(*words))))
    return {Status::skipped, "not at boot"};
  if (is_plain && assign(line, *words)) return {};

  const CheckType* type = is_plain ? find_check(words->front()) : nullptr;
  if (type == nullptr || is_for_bash(*type, *words, bash.scripts())) {
    call.allow(program_timeout(), Status::failed);
    return bash.run(line);
  }
  call.words.assign(words->begin() + 1, words->end());
  type->run(call);
  return {};
}

}  // namespace

/// Only a single assignment is plain, because bash applies the first of two before it expands the
/// second.
bool assign(const Line& line, const Strings& words) {
  const bool is_plain = words.size() == (line.check.starts_with("export ") ? 2 : 1) &&
                        only_assigns(line) && is_assignment(words.back());
  if (!is_plain) return false;
  const size_t equals = words.back().find('=');
  setenv(words.back().substr(0, equals).c_str(), words.back().c_str() + equals + 1, 1);
  return true;
}

bool is_for_bash(const CheckType& type, const Strings& words, const Scripts& scripts) {
  return scripts.redefine(type.name) || (type.name == "check_cmd_output" && contains(words, "-O"));
}

bool only_assigns(const Line& line) {
  if (line.check.starts_with("export ")) return true;
  if (!is_assignment(line.check)) return false;
  // `NAME=value command` does not count. A line that only bash can parse is assumed to be an
  // assignment.
  const std::optional<Strings> words = plain_words(line.check);
  return !words || std::ranges::all_of(*words, is_assignment);
}

Result evaluate(const Line& line, Bash& bash, Call call, bool is_booting) {
  Result result;
  try {
    result = execute(line, bash, call, is_booting);
  } catch (const Failure& failure) {
    result = {.status = Status::failed, .message = failure.what(), .fault = failure.fault};
  } catch (const MissingCommand& mistake) {
    result = {Status::invalid, mistake.what(), true};
  } catch (const Invalid& mistake) {
    result = {Status::invalid, mistake.what()};
  } catch (const SystemError& error) {
    result = {is_file_system_fault(error.code) ? Status::failed : Status::unknown, error.what()};
  } catch (const std::exception& error) {
    result = {Status::unknown, error.what()};
  }
  if (call.warnings.empty()) return result;
  if (!result.message.empty()) call.warnings.insert(call.warnings.begin(), result.message);
  return {std::max(result.status, Status::warning), join(call.warnings, "; "), result.lacks_command,
          result.fault};
}

}  // namespace steward::health
