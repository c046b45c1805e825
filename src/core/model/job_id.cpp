#include "core/model/job_id.h"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <charconv>

namespace steward {
namespace {

/// Limits the memory that overlapping ranges can use.
constexpr size_t kMaxIndices = size_t{2} * TaskSet::kLargestIndex;

bool add_mask(std::string_view digits, std::vector<uint32_t>& indices) {
  for (uint32_t first = 0; !digits.empty(); first += 4, digits.remove_suffix(1)) {
    unsigned bits = 0;
    if (std::from_chars(&digits.back(), &digits.back() + 1, bits, 16).ec != std::errc())
      return false;
    for (uint32_t bit = 0; bit < 4; ++bit) {
      if ((bits >> bit & 1U) != 0) indices.push_back(first + bit);
    }
  }
  return true;
}

bool add_range(std::string_view text, std::vector<uint32_t>& indices) {
  constexpr size_t kNone = std::string_view::npos;
  const size_t colon = text.find(':');
  const std::string_view range = text.substr(0, colon);
  const size_t dash = range.find('-');
  const auto first = parse_number(range.substr(0, dash));
  const auto last = dash == kNone ? first : parse_number(range.substr(dash + 1));
  const uint64_t stride = colon == kNone ? 1 : parse_number(text.substr(colon + 1)).value_or(0);
  if (!first || !last || *first > *last || stride == 0 ||
      std::max(*last, stride) > TaskSet::kLargestIndex || indices.size() > kMaxIndices)
    return false;
  for (uint64_t index = *first; index <= *last; index += stride)
    indices.push_back(static_cast<uint32_t>(index));
  return true;
}

bool is_step(std::string_view text) {
  constexpr std::array<std::string_view, 3> kNamed{"batch", "extern", "interactive"};
  return parse_number(text) || contains(kNamed, text);
}

bool is_server(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view(".-_@:").find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

/// Parses the text after the job number.
bool read_part(std::string_view part, JobId& id) {
  if (part.empty() || part == "[]") return true;
  if (part.starts_with('+')) {
    const auto offset = parse_number(part.substr(1));
    if (offset && *offset < 1U << 16) id.component = static_cast<uint32_t>(*offset);
    return id.component.has_value();
  }
  if (!part.starts_with('_') && !part.starts_with('[')) return false;
  if (part.starts_with('_')) part.remove_prefix(1);
  if (part.starts_with('[') && part.ends_with(']')) part = part.substr(1, part.size() - 2);
  if (part.starts_with("0x")) return false;
  // squeue shows how many may run at once: `12_[1-9%2]`.
  id.tasks = TaskSet::parse(part.substr(0, part.find('%'))).value_or(TaskSet());
  return !id.tasks.empty();
}

}  // namespace

TaskSet::TaskSet(std::vector<uint32_t> indices) : indices_(std::move(indices)) {
  if (!std::ranges::is_sorted(indices_)) std::ranges::sort(indices_);
  indices_.erase(std::ranges::unique(indices_).begin(), indices_.end());
}

std::optional<TaskSet> TaskSet::parse(std::string_view text) {
  std::vector<uint32_t> indices;
  const bool is_valid = text.starts_with("0x")
                            ? add_mask(text.substr(2), indices)
                            : std::ranges::all_of(split(text, ","), [&](std::string_view range) {
                                return add_range(range, indices);
                              });
  return is_valid ? std::optional(TaskSet(std::move(indices))) : std::nullopt;
}

TaskSet TaskSet::shared_with(const TaskSet& other) const {
  std::vector<uint32_t> shared;
  std::ranges::copy_if(indices_, std::back_inserter(shared),
                       [&](uint32_t index) { return other.has(index); });
  return TaskSet(std::move(shared));
}

std::string TaskSet::text(Strides strides) const {
  Strings ranges;
  for (size_t first = 0; first < size();) {
    const bool may_stride = strides == Strides::any && first + 1 < size();
    const uint32_t stride = may_stride ? indices_[first + 1] - indices_[first] : 1;
    size_t last = first;
    while (last + 1 < size() && indices_[last + 1] - indices_[last] == stride) ++last;
    if (stride != 1 && last - first < 3) last = first;
    ranges.push_back(std::to_string(indices_[first]));
    if (last > first) ranges.back() += fmt::format("-{}", indices_[last]);
    if (last > first && stride != 1) ranges.back() += fmt::format(":{}", stride);
    first = last + 1;
  }
  return join(ranges, ",");
}

std::optional<JobId> JobId::parse(std::string_view text) {
  JobId id;
  if (const size_t dot = text.find_first_of(".@"); dot != std::string_view::npos) {
    const std::string_view suffix = text.substr(dot + 1);
    if (!is_server(suffix)) return std::nullopt;
    if (text[dot] == '.' && is_step(suffix)) id.step = suffix;
    text = text.substr(0, dot);
  }
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const uint64_t number = parse_number(text.substr(0, digits)).value_or(0);
  // Slurm treats 0 and the largest numbers as "any job".
  if (number == 0 || number >= 0xffff0000 || !read_part(text.substr(digits), id))
    return std::nullopt;
  id.number = static_cast<uint32_t>(number);
  return id;
}

std::optional<Sluid> Sluid::parse(std::string_view text) {
  constexpr size_t kLength = 14;
  constexpr std::string_view kDigits = "0123456789abcdefghjkmnpqrstvwxyz";  // Crockford's base 32.
  const std::string word = lowercase(text.substr(0, text.find('.')));
  if (word.size() != kLength || word[0] != 's') return std::nullopt;
  Sluid sluid;
  for (char letter : word.substr(1)) {
    if (letter == 'o') letter = '0';
    if (letter == 'i' || letter == 'l') letter = '1';
    const size_t digit = kDigits.find(letter);
    if (digit == std::string_view::npos || sluid.value >> 59 != 0) return std::nullopt;
    sluid.value = sluid.value << 5 | digit;
  }
  if (text.size() > kLength) sluid.step = text.substr(kLength + 1);
  if (sluid.value == 0 || (text.size() > kLength && !is_step(sluid.step))) return std::nullopt;
  return sluid;
}

std::string JobId::text() const {
  if (component) return fmt::format("{}+{}", number, *component);
  if (tasks.empty()) return std::to_string(number);
  return tasks.size() == 1 ? fmt::format("{}_{}", number, tasks.text())
                           : fmt::format("{}_[{}]", number, tasks.text());
}

}  // namespace steward
