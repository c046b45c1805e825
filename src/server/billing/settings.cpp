#include "server/billing/settings.h"
#include "core/config/section.h"

namespace steward::billing {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostPrices = 1000;

Price read_price(const Yaml& key) {
  const auto price = Price::parse(key.text());
  if (!price || *price < Price()) {
    key.fail(
        "a price is a number such as 0.01, up to 1000000000 and with at most 9 decimal places, not "
        "{}",
        excerpt(key.text()));
  }
  return *price;
}

UnixTime read_start(const Yaml& key) {
  if (!key) return 0;
  const auto day = Day::parse_first(key.text());
  if (!day) key.fail("'from' is a date such as 2027-01-31, not {}", excerpt(key.text()));
  return day->start();
}

/// One empty name if the key is missing.
Strings names_in(const Yaml& item, std::string_view key) {
  if (!item.has(key)) return Strings(1);
  Strings names = item[key] ? item[key].texts() : Strings();
  // An empty list must not turn a special price into one for all runs.
  if (names.empty() || contains(names, "")) item[key].fail("'{}' needs a name", key);
  for (std::string& name : names) {
    if (name.find_first_of(",*?[ ") != std::string::npos)
      item[key].fail("{} is not a name; list several as [a, b]", excerpt(name));
    if (key != "partition") name = lowercase(name);
  }
  return names;
}

void add_lines(const Yaml& item, PriceList& prices) {
  using Line = PriceList::Line;
  item.allow_only({"partition", "gpu_type", "qos", "account", "from", "price"});
  if (!item["price"]) item.fail("this item has no 'price'");
  std::vector<Line> lines{{.from = read_start(item["from"]), .price = read_price(item["price"])}};
  for (const auto& [key, member] :
       {std::pair("partition", &Line::partition), std::pair("gpu_type", &Line::gpu_type),
        std::pair("qos", &Line::qos), std::pair("account", &Line::account)}) {
    const Strings names = names_in(item, key);
    if (prices.lines.size() - 1 + lines.size() * names.size() > kMostPrices)
      item.fail("more than the limit of {} prices", kMostPrices);
    for (const Line& line : std::exchange(lines, {})) {
      for (const std::string& name : names) lines.emplace_back(line).*member = name;
    }
  }
  const auto conditions = [](const Line& line) {
    return std::tie(line.partition, line.gpu_type, line.qos, line.account, line.from);
  };
  for (Line& line : lines) {
    if (std::ranges::find(prices.lines, conditions(line), conditions) != prices.lines.end())
      item.fail("there is already a price for the same names and date");
    prices.lines.push_back(std::move(line));
  }
}

InvoiceSettings read_invoices(const Yaml& section) {
  section.allow_only({"accounts", "level", "prefix", "issuer", "note"});
  InvoiceSettings settings{.level = section["level"] ? section["level"].number(0, 100) : 1,
                           .prefix = section["prefix"].text_or(""),
                           .issuer = section["issuer"].text_or(""),
                           .note = section["note"].text_or("")};
  for (const std::string& name : section["accounts"].names(true))
    settings.accounts.insert(lowercase(name));
  if (settings.prefix.size() > 32 || printable(settings.prefix) != settings.prefix)
    section["prefix"].fail("'prefix' is a short name, such as HPC");
  return settings;
}

}  // namespace

const Section kBillingSection("billing",
                              {"currency", "price", "prices", "charge_lost_runs", "interval",
                               "publish", "invoices"},
                              [](ConfigFiles& files) { Settings::read(files); });

std::optional<Settings> Settings::read(ConfigFiles& files) {
  if (!kBillingSection.is_in(files)) return std::nullopt;
  const Yaml section = kBillingSection.read(files);
  Settings settings{.currency = section["currency"].text_or("SU"),
                    .charges_lost_runs = section["charge_lost_runs"].flag_or(false),
                    .interval = section["interval"].duration_or(10s)};
  if (settings.currency.empty() || settings.currency.size() > 32 ||
      printable(settings.currency) != settings.currency)
    section["currency"].fail("'currency' is a short name, such as EUR");
  if (settings.interval < 100ms || settings.interval > 1h)
    section["interval"].fail("'interval' is from 100ms to 1h");
  // A charge cannot be changed, so a site with its own currency must state its price.
  if (!section["price"] && (section["currency"] || section["prices"]))
    section.fail("'billing' lacks a 'price', for one billing unit and one hour");
  settings.prices.lines.push_back(
      {.price = section["price"] ? read_price(section["price"]) : Price{1'000'000'000}});
  if (section["prices"] && !section["prices"].is_list())
    section["prices"].fail("'prices' is a list, as in '- {{partition: gpu, price: 0.02}}'");
  for (const Yaml& item : section["prices"].items()) add_lines(item, settings.prices);
  if (section.has("publish"))
    settings.publish = notify::Destination::read(section["publish"], files);
  settings.invoices = read_invoices(section["invoices"]);
  settings.notify = notify::Settings::read(files).value_or(notify::Settings());
  return settings;
}

}  // namespace steward::billing
