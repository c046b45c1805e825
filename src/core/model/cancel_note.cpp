#include "core/model/cancel_note.h"

#include <fmt/core.h>

namespace steward {
namespace {

constexpr std::string_view kCancelNote = "[Steward portal: cancelled by uid ";

}  // namespace

std::optional<uint32_t> read_cancel_note(std::string_view admin_comment) {
  const size_t start = admin_comment.rfind(kCancelNote);
  if (start == std::string_view::npos || !admin_comment.ends_with(']')) return std::nullopt;
  admin_comment.remove_suffix(1);
  const auto uid = parse_number(admin_comment.substr(start + kCancelNote.size()));
  return uid ? std::optional(static_cast<uint32_t>(*uid)) : std::nullopt;
}

std::string_view without_cancel_note(std::string_view admin_comment) {
  if (!read_cancel_note(admin_comment)) return admin_comment;
  return trim(admin_comment.substr(0, admin_comment.rfind(kCancelNote)));
}

std::string with_cancel_note(std::string_view admin_comment, uint32_t uid) {
  const std::string_view other = without_cancel_note(admin_comment);
  return fmt::format("{}{}{}{}]", other, other.empty() ? "" : " ", kCancelNote, uid);
}

}  // namespace steward
