#include "core/model/budget.h"

#include <array>

#include "core/base/error.h"
#include "core/base/json.h"

namespace steward {
namespace {

/// Version 1 also had Slurm's defaults. A plugin that still needs those must refuse the file.
constexpr uint64_t kFormatVersion = 2;
constexpr std::array<std::string_view, 3> kCombineNames{"sum", "max_tres", "max_tres_gres"};

void write_rates(JsonWriter& json, const PartitionRates& rates) {
  json.object([&] {
    json.key("price").text(rates.price.text());
    if (!rates.weights.empty()) json.key("weights").text(rates.weights);
    if (rates.over_time != 0) json.key("over_time").number(rates.over_time);
  });
}

PartitionRates read_rates(const Json& json) {
  return {.price = decimal_in<Price>(json.at("price")),
          .weights = json.value("weights", ""),
          .over_time = json.value("over_time", uint64_t{0})};
}

Budget read_budget(const Json& json) {
  const auto* combine = std::ranges::find(kCombineNames, json.value("combine", ""));
  const auto version = json.value("version", uint64_t{0});
  if (version < 1 || version > kFormatVersion || combine == kCombineNames.end())
    throw Error("the file is not a budget of version 1 to {}", kFormatVersion);
  Budget budget{.time = json.at("time"),
                .recent_since = json.at("recent_since"),
                .tariff = {.currency = json.at("currency"),
                           .combine = static_cast<Tariff::Combine>(combine - kCombineNames.begin()),
                           .elsewhere = read_rates(json.at("elsewhere"))},
                .tree = {json.value("parents", decltype(AccountTree::parents)())},
                .ledger = json.value("ledger", "")};
  for (const auto& [name, rates] : json.at("partitions").items())
    budget.tariff.partitions[name] = read_rates(rates);
  for (const auto& [qos, factor] : json.at("usage_factors").items())
    budget.tariff.usage_factors[qos] = decimal_in<Factor>(factor);
  for (const auto& [name, funds] : json.at("accounts").items())
    budget.accounts[name] = {decimal_in<Money>(funds.at("settled")),
                             decimal_in<Money>(funds.at("recent"))};
  return budget;
}

}  // namespace

void Budget::write(JsonWriter& json) const {
  json.object([&] {
    json.key("version").number(kFormatVersion);
    json.key("time").integer(time);
    json.key("recent_since").integer(recent_since);
    json.key("currency").text(tariff.currency);
    json.key("combine").text(kCombineNames[static_cast<size_t>(tariff.combine)]);
    write_rates(json.key("elsewhere"), tariff.elsewhere);
    json.key("partitions").object([&] {
      for (const auto& [name, rates] : tariff.partitions) write_rates(json.key(name), rates);
    });
    json.key("usage_factors").object([&] {
      for (const auto& [qos, factor] : tariff.usage_factors) json.key(qos).text(factor.text());
    });
    json.key("accounts").object([&] {
      for (const auto& account : accounts) {
        json.key(account.first).object([&] {
          json.key("settled").text(account.second.settled.text());
          json.key("recent").text(account.second.recent.text());
        });
      }
    });
    if (!ledger.empty()) json.key("ledger").text(ledger);
    if (tree.parents.empty()) return;
    json.key("parents").object([&] {
      for (const auto& [account, parent] : tree.parents) json.key(account).text(parent);
    });
  });
}

Budget Budget::parse(std::string_view text) { return read_json(text, read_budget); }

}  // namespace steward
