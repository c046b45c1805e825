#include "health/evaluator.h"

#include <cstdlib>

#include "health/plain_words.h"

namespace steward::health {
namespace {

/// Bash sees the first of two assignments when it expands the second, so only one is plain.
bool assign(const Line& line, const Strings& words) {
  const bool is_plain = words.size() == (line.check.starts_with("export ") ? 2 : 1) &&
                        only_assigns(line) && is_assignment(words.back());
  if (!is_plain) return false;
  const size_t equals = words.back().find('=');
  setenv(words.back().substr(0, equals).c_str(), words.back().c_str() + equals + 1, 1);
  return true;
}

bool needs_slurm_or_munge(const Strings& words) {
  if (words[0] == "check_munge" || words[0] == "check_ps_unauth_users") return true;
  const auto is_daemon = [](std::string_view word) {
    return word == "slurmd" || word == "munged" || word == "munge";
  };
  return (words[0] == "check_ps_service" || words[0] == "check_ps_daemon") &&
         std::ranges::any_of(words, is_daemon);
}

Result carry_out(const Line& line, Bash& bash, Call& call, bool is_booting) {
  const std::optional<Strings> words = line.target.empty() ? plain_words(line.check) : std::nullopt;
  const bool is_plain = words && !words->empty();
  if (is_booting && (line.is_late || (is_plain && needs_slurm_or_munge(*words))))
    return {Status::skipped, "not at boot"};
  if (is_plain && assign(line, *words)) return {};

  static const std::vector<CheckType> kTypes = check_types();
  const auto type = std::ranges::find(kTypes, is_plain ? words->front() : "", &CheckType::name);
  if (type == kTypes.end() || bash.scripts().redefine(type->name) ||
      (type->name == "check_cmd_output" && contains(*words, "-O"))) {
    call.allow(time_for_programs(), Status::failed);
    return bash.run(line);
  }
  call.words.assign(words->begin() + 1, words->end());
  type->run(call);
  return {};
}

}  // namespace

bool only_assigns(const Line& line) {
  if (line.check.starts_with("export ")) return true;
  // Not `NAME=value command`. Where only bash can tell, it is taken for an assignment.
  const std::optional<Strings> words = plain_words(line.check);
  return is_assignment(line.check) && (!words || std::ranges::all_of(*words, is_assignment));
}

Result evaluate(const Line& line, Bash& bash, Call call, bool is_booting) {
  Result result;
  try {
    result = carry_out(line, bash, call, is_booting);
  } catch (const Failure& failure) {
    result = {Status::failed, failure.what()};
  } catch (const Invalid& mistake) {
    result = {Status::invalid, mistake.what()};
  } catch (const std::exception& error) {
    result = {Status::unknown, error.what()};
  }
  if (call.warnings.empty()) return result;
  if (!result.message.empty()) call.warnings.insert(call.warnings.begin(), result.message);
  return {std::max(result.status, Status::warning), join(call.warnings, "; ")};
}

}  // namespace steward::health
