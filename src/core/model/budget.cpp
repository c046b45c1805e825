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
    if (!rates.gpu_types.empty()) json.key("gpu_types").texts(rates.gpu_types);
  });
}

PartitionRates read_rates(const Json& json) {
  return {.price = decimal_in<Price>(json.at("price")),
          .weights = json.value("weights", ""),
          .over_time = json.value("over_time", uint64_t{0}),
          .gpu_types = json.value("gpu_types", Strings())};
}

void write_price(JsonWriter& json, const PriceList::Line& line) {
  json.object([&] {
    json.key("partition").text(line.partition);
    json.key("from").integer(line.from);
    json.key("price").text(line.price.text());
    json.key("gpu_type").text(line.gpu_type);
    json.key("qos").text(line.qos);
    json.key("account").text(line.account);
  });
}

PriceList::Line read_price(const Json& json) {
  return {json.at("partition"), json.at("from"), decimal_in<Price>(json.at("price")),
          json.at("gpu_type"),  json.at("qos"),  json.at("account")};
}

/// An empty text is no limit.
std::string limit_text(std::optional<Money> limit) { return limit ? limit->text() : ""; }

std::optional<Money> limit_in(const Json& json) {
  return json.get<std::string>().empty() ? std::nullopt : std::optional(decimal_in<Money>(json));
}

void write_funds(JsonWriter& json, const Budget::Funds& funds) {
  json.key("settled").text(limit_text(funds.settled));
  json.key("recent").text(funds.recent.text());
  if (funds.later.empty()) return;
  json.key("later").array(funds.later, [&](const auto& change) {
    json.object([&] {
      json.key("from").integer(change.first);
      json.key("settled").text(limit_text(change.second));
    });
  });
}

Budget::Funds read_funds(const Json& json) {
  Budget::Funds funds{limit_in(json.at("settled")), decimal_in<Money>(json.at("recent"))};
  for (const Json& change : json.value("later", Json::array()))
    funds.later[change.at("from")] = limit_in(change.at("settled"));
  return funds;
}

void write_caps(JsonWriter& json, const std::map<int64_t, Budget::Funds>& caps) {
  json.array(caps, [&](const auto& cap) {
    json.object([&] {
      json.key("uid").integer(cap.first);
      write_funds(json, cap.second);
    });
  });
}

void write_tariff(JsonWriter& json, const Tariff& tariff) {
  json.key("currency").text(tariff.currency);
  json.key("combine").text(kCombineNames[static_cast<size_t>(tariff.combine)]);
  write_rates(json.key("elsewhere"), tariff.elsewhere);
  json.key("partitions").object([&] {
    for (const auto& [name, rates] : tariff.partitions) write_rates(json.key(name), rates);
  });
  json.key("usage_factors").object([&] {
    for (const auto& [qos, factor] : tariff.usage_factors) json.key(qos).text(factor.text());
  });
  if (const auto& lines = tariff.special_prices.lines; !lines.empty())
    json.key("prices").array(lines, std::bind_front(write_price, std::ref(json)));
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
                .has_dates = json.value("has_dates", false),
                .tree = {json.value("parents", decltype(AccountTree::parents)())},
                .ledger = json.value("ledger", "")};
  for (const auto& [name, rates] : json.at("partitions").items())
    budget.tariff.partitions[name] = read_rates(rates);
  for (const auto& [qos, factor] : json.at("usage_factors").items())
    budget.tariff.usage_factors[qos] = decimal_in<Factor>(factor);
  for (const Json& line : json.value("prices", Json::array()))
    budget.tariff.special_prices.lines.push_back(read_price(line));
  budget.tariff.priced_at = budget.time / 1000;
  for (const auto& [name, funds] : json.at("accounts").items())
    budget.accounts[name] = read_funds(funds);
  const Json caps = json.value("caps", Json::object());
  for (const auto& [name, users] : caps.items()) {
    for (const Json& cap : users) budget.caps[name][cap.at("uid")] = read_funds(cap);
  }
  return budget;
}

}  // namespace

std::optional<Money> Budget::Funds::settled_at(UnixTime when) const {
  const auto next = later.upper_bound(when);
  return next == later.begin() ? settled : std::prev(next)->second;
}

const Budget::Funds* Budget::funds_of(std::string_view account) const {
  const auto found = accounts.find(account);
  return found == accounts.end() ? nullptr : &found->second;
}

const Budget::Funds* Budget::cap_of(std::string_view account, uint32_t uid) const {
  const auto users = caps.find(account);
  if (users == caps.end()) return nullptr;
  auto cap = users->second.find(uid);
  if (cap == users->second.end()) cap = users->second.find(kEachUser);
  return cap == users->second.end() ? nullptr : &cap->second;
}

Tariff::Association Budget::association_of(std::string_view account, Strings qos_list) const {
  return {std::move(qos_list),
          tariff.special_prices.lines.empty() ? Strings() : tree.lineage_of(account)};
}

void Budget::write(JsonWriter& json) const {
  json.object([&] {
    json.key("version").number(kFormatVersion);
    json.key("time").integer(time);
    json.key("recent_since").integer(recent_since);
    write_tariff(json, tariff);
    json.key("accounts").object([&] {
      for (const auto& account : accounts) {
        json.key(account.first).object([&] { write_funds(json, account.second); });
      }
    });
    if (!caps.empty()) {
      json.key("caps").object([&] {
        for (const auto& [account, users] : caps) write_caps(json.key(account), users);
      });
    }
    if (has_dates) json.key("has_dates").boolean(true);
    if (!ledger.empty()) json.key("ledger").text(ledger);
    if (tree.parents.empty()) return;
    json.key("parents").object([&] {
      for (const auto& [account, parent] : tree.parents) json.key(account).text(parent);
    });
  });
}

Budget Budget::parse(std::string_view text) { return read_json(text, read_budget); }

}  // namespace steward
