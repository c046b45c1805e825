#include "commands/torque/pattern.h"

#include <re2/re2.h>

#include "core/cli/options.h"

namespace steward::torque {

Pattern::Pattern(const std::string& text, Case letter_case) {
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(letter_case == Case::sensitive);
  compiled_ = std::make_shared<RE2>(text, options);
  if (!compiled_->ok())
    throw UsageError("{} is not a regular expression: {}", excerpt(text), compiled_->error());
}

bool Pattern::is_found_in(std::string_view subject) const {
  return RE2::PartialMatch({subject.data(), subject.size()}, *compiled_);
}

bool Pattern::matches_whole(std::string_view subject) const {
  return RE2::FullMatch({subject.data(), subject.size()}, *compiled_);
}

}  // namespace steward::torque
