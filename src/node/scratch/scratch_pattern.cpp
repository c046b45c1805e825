#include "node/scratch/scratch_pattern.h"

#include "core/base/error.h"

namespace steward::node {
namespace {

std::string filled_in(std::string_view name, const Job& job) {
  std::string text;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '%') {
      text += name[i];
      continue;
    }
    switch (++i < name.size() ? name[i] : '\0') {
      case 'j': text += std::to_string(job.id); break;
      case 'u': text += job.user; break;
      case 'N': text += job.node; break;
      default: throw Error("a % must be followed by j (the job), u (the user) or N (the node)");
    }
  }
  return text;
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace

ScratchPattern::ScratchPattern(std::string_view text) {
  for (const std::string_view name : split(text, "/")) {
    if (name == "." || name == ".." || name == ".steward" || printable(name) != name)
      throw Error("a scratch path must not contain {}", excerpt(name));
    filled_in(name, {});
    if (names_.empty() && !has(name, "%")) {
      base_.append("/").append(name);
    } else {
      names_.emplace_back(name);
    }
  }
  if (!text.starts_with('/') || base_.empty())
    throw Error("a scratch path must begin with a directory that exists, as in /scratch/%j");
  // With %j in an earlier name, that directory would never be removed. Without %j, jobs would share
  // a directory.
  const auto names_job = [](const std::string& name) { return has(name, "%j"); };
  if (std::ranges::count_if(names_, names_job) != 1 || !names_job(names_.back()))
    throw Error(
        "a scratch path must have %j in its last component, and only there, as in /scratch/%j");
}

std::vector<ScratchPattern::Level> ScratchPattern::levels(const Job& job) const {
  std::vector<Level> all;
  for (bool belongs_to_user = false; const std::string& name : names_) {
    belongs_to_user |= has(name, "%u") || has(name, "%j");
    all.push_back({filled_in(name, job), belongs_to_user});
  }
  return all;
}

std::string ScratchPattern::path(const Job& job) const {
  std::string text = base_;
  for (const Level& level : levels(job)) text += '/' + level.name;
  return text;
}

}  // namespace steward::node
