#pragma once

#include "policy/workbench/site.h"

// The `cluster` and `users` of a test file.
namespace steward::workbench {

std::string describe_cluster_name(const Yaml& name);
std::string describe_gres_types(const Yaml& names);
Cluster describe_partitions(const Yaml& partitions);
/// Their times are in seconds from the request.
std::vector<Reservation> describe_reservations(const Yaml& reservations, const Cluster& cluster);
std::map<std::string, uint32_t> describe_qos(const Yaml& priorities);
/// From `{child: parent}`.
AccountTree describe_accounts(const Yaml& parents);

/// If the file has no users, returns one named `user`. Adds the associations to `accounting`.
std::vector<Person> describe_users(const Yaml& users, Accounting& accounting);

/// Throws if it is not a date, with or without a time of day.
UnixTime read_request_time(std::string_view text);

/// Minutes, from a duration or `unlimited`.
uint64_t read_minutes(const Yaml& value);

}  // namespace steward::workbench
