#include "server/client/upload.h"

#include "core/base/error.h"
#include "core/os/random.h"

namespace steward::billing {

std::vector<Request> with_parts_of(const Request& request, std::string_view text) {
  // JSON and the credential can make it eleven times as long.
  constexpr size_t kLargestPart = 5000;
  const std::string id = random_token();
  std::vector<Request> requests;
  size_t offset = 0;
  do {
    const std::string_view part = truncate(text.substr(offset), kLargestPart);
    auto& fields = requests.emplace_back(request).fields;
    fields["upload"] = id;
    fields["offset"] = std::to_string(offset);
    fields["part"] = part;
    offset += part.size();
  } while (offset < text.size());
  requests.back().fields["is_last_part"] = "yes";
  return requests;
}

std::optional<std::string> Uploads::add_part(const Request& request) {
  constexpr size_t kMostUploads = 4;
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(latest_, request["upload"], &Upload::id) == 0)
    latest_.push_back({request["upload"]});
  if (latest_.size() > kMostUploads) latest_.pop_front();
  std::string& text = std::ranges::find(latest_, request["upload"], &Upload::id)->text;
  const uint64_t offset = parse_number(request["offset"]).value_or(0);
  if (offset > std::min(text.size(), kLargestUpload))
    throw Error("stewardd got only a part of the file, and may have restarted. Repeat the command");
  text.resize(offset);
  text += request["part"];
  return request["is_last_part"].empty() ? std::nullopt : std::optional(text);
}

}  // namespace steward::billing
