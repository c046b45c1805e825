#include "policy/replay/summary.h"

#include <fmt/core.h>

namespace steward::policy {
namespace {

std::string user_of(const Record& record) {
  const auto& user = record.context.user;
  return user && !user->name.empty() ? user->name : fmt::format("uid {}", record.request.owner);
}

std::string account_of(const Record& record) {
  const Request& request = record.request;
  std::string_view account = text_of(request.spec.account);
  if (account.empty() && request.update) account = text_of(request.update->before.account);
  if (account.empty() && record.context.defaults) account = record.context.defaults->account;
  return account.empty() ? "(none)" : lowercase(account);
}

std::string describe(const Request& request) {
  if (request.update) return fmt::format("update of job {}", request.update->job_id);
  return fmt::format("{} job '{}' in {}", name_of(request.kind),
                     truncate(text_of(request.spec.name), 60),
                     truncate(request.spec.partition.value_or("the default partition"), 60));
}

void keep_first(auto& by_place, size_t count) {
  while (by_place.size() > count) by_place.erase(std::prev(by_place.end()));
}

void add(Summary::Counts& total, const Summary::Counts& more) {
  for (const auto& [name, count] : more) total[name] += count;
}

}  // namespace

void Summary::count(const Record& record, Place place, const std::vector<Change>& changes) {
  ++decisions;
  if (!changes.empty()) ++changed;
  for (const Change& change : changes) {
    Group& group = groups[{change.kind, change.rule}];
    ++group.count;
    ++group.accounts[account_of(record)];
    ++group.users[user_of(record)];
    // Each thread reads its lines in order.
    if (group.examples.size() < most_examples)
      group.examples[place] = {record.context.time, user_of(record), describe(record.request),
                               change.detail};
  }
}

void Summary::count_damage(Place place, std::string cause) {
  if (damaged_lines++ == 0) first_damage[place] = std::move(cause);
}

void Summary::merge(const Summary& other) {
  decisions += other.decisions;
  changed += other.changed;
  left_out += other.left_out;
  for (const auto& [key, more] : other.groups) {
    Group& group = groups[key];
    group.count += more.count;
    add(group.accounts, more.accounts);
    add(group.users, more.users);
    group.examples.insert(more.examples.begin(), more.examples.end());
    keep_first(group.examples, most_examples);
  }
  for (const auto& [rule, causes] : other.inaccuracies) add(inaccuracies[rule], causes);
  damaged_lines += other.damaged_lines;
  first_damage.insert(other.first_damage.begin(), other.first_damage.end());
  keep_first(first_damage, 1);
}

}  // namespace steward::policy
