#pragma once

#include "core/model/json_members.h"
#include "server/portal/sources.h"

namespace steward::portal {

/// An error whose text the caller may see, with its HTTP status.
struct Refusal : Error {
  template <class... Args>
  Refusal(unsigned its_status, fmt::format_string<Args...> format, Args&&... args)
      : Error(format, std::forward<Args>(args)...), status(its_status) {}

  unsigned status;
};

struct Caller : server::Identity {
  std::string name;  ///< Empty for a visitor.
  bool is_from_proxy = false;
};

/// One request to the API. Each function throws a Refusal for bad input.
struct Call {
  Sources& sources;
  const http::PageRequest& request;
  const Caller& caller;
  std::string subject;  ///< What the path has in place of its `{}`.
  /// Null only for a route that is open to anyone.
  std::shared_ptr<const metrics::Publication> cluster;
  server::Visibility visibility;
  bool is_public = false;  ///< Whether visitors may see the overview.

  std::string text(std::string_view name) const { return std::string(request.parameter(name)); }
  /// Nullopt if the parameter is missing or empty.
  Number number(std::string_view name, uint64_t least, uint64_t most) const;
  size_t limit() const { return number("limit", 1, 1000).value_or(50); }
  /// The position of the parameter among the words, or 0.
  size_t choice(std::string_view name, std::span<const std::string_view> words) const;
  /// From the parameter `user`.
  std::optional<uint32_t> uid() const;
  /// A string in the JSON object of a POST.
  std::string field(const std::string& name) const;

  /// Whether the caller may see all charges of the account.
  bool sees_all_of(const std::string& account) const {
    return visibility.shows_all_charges || contains(visibility.coordinated, account);
  }
  std::shared_ptr<const LiveQueue::Jobs> queue() const {
    auto jobs = sources.queue.get();
    if (!jobs) throw Refusal(503, "The queue has not been read yet.");
    return jobs;
  }

  /// Throws if the feature is off.
  template <class Feature>
  static Feature& require(Feature* feature, std::string_view section) {
    if (feature == nullptr)
      throw Refusal(404, "This needs the section '{}' in steward.yaml.", section);
    return *feature;
  }
};

template <class Write>
http::Page json_page(const Write& write) {
  return http::Page::json(JsonMembers::document(write));
}

/// Empty if the controller has not told yet.
const Membership& membership_in(const metrics::Publication& cluster);

}  // namespace steward::portal
