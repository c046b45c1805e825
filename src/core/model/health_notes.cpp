#include "core/model/health_notes.h"

#include <fmt/core.h>

namespace steward {
namespace {

constexpr std::string_view kOpening = "[Steward: ";
constexpr std::string_view kAboutToDrain = ", about to drain";
constexpr size_t kMaxDetailLength = 240;

/// A comment, split into the note `[Steward: SUMMARY: DETAIL]` and the other text.
struct Comment {
  std::string other_text;
  std::string_view summary;
  std::string_view detail;

  explicit Comment(std::string_view text) : other_text(text) {
    const size_t open = text.rfind(kOpening);
    const size_t close = text.find(']', open);
    if (close == std::string_view::npos) return;
    const std::string_view note = text.substr(0, close).substr(open + kOpening.size());
    summary = note.substr(0, note.find(':'));
    detail = trim(note.substr(std::min(summary.size() + 1, note.size())));
    other_text = fmt::format("{}{}", trim(text.substr(0, open)), text.substr(close + 1));
  }

  std::string with_note(std::string_view new_summary, std::string_view new_detail) const {
    // The detail may hold a user's text, which must neither end the note nor begin another.
    std::string text(truncate(printable(new_detail), kMaxDetailLength));
    std::ranges::replace(text, '[', '(');
    std::ranges::replace(text, ']', ')');
    return fmt::format("{}{}{}{}: {}]", other_text, other_text.empty() ? "" : " ", kOpening,
                       new_summary, text);
  }
};

}  // namespace

NodeNotice NodeNotice::read(std::string_view comment) {
  const Comment parts(comment);
  const std::vector<std::string_view> words = split(parts.summary, " ");
  if (words.size() < 3) return {};
  return {.invalid_lines = parse_number(words[0]).value_or(0),
          .trial_lines = parse_number(words[2]).value_or(0),
          .is_about_to_drain = parts.summary.ends_with(kAboutToDrain),
          .first_problem = std::string(parts.detail)};
}

std::string NodeNotice::written_into(std::string_view comment) const {
  const Comment parts(comment);
  if (is_empty()) return parts.other_text;
  return parts.with_note(fmt::format("{} invalid, {} on trial{}", invalid_lines, trial_lines,
                                     is_about_to_drain ? kAboutToDrain : ""),
                         first_problem);
}

std::optional<RefusalNote> RefusalNote::read(std::string_view admin_comment) {
  const Comment parts(admin_comment);
  const std::vector<std::string_view> words = split(parts.summary, " ");
  const auto start = words.size() == 6 && words[0] == "run" ? parse_number(words[1]) : std::nullopt;
  if (!start) return std::nullopt;
  return RefusalNote{.run_start = static_cast<UnixTime>(*start),
                     .never_started = words[2] == "never",
                     .node = std::string(words[5]),
                     .cause = std::string(parts.detail)};
}

std::string RefusalNote::written_into(std::string_view admin_comment) const {
  return Comment(admin_comment)
      .with_note(fmt::format("run {} {} on {}", run_start,
                             never_started ? "never started" : "was stopped", node),
                 cause);
}

}  // namespace steward
