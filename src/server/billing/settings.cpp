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

void add_lines(const Yaml& item, PriceList& prices) {
  item.allow_only({"partition", "from", "price"});
  if (!item["price"]) item.fail("this item has no 'price'");
  const UnixTime from = read_start(item["from"]);
  for (std::string& partition : item["partition"].texts_or({""})) {
    if (partition.find_first_of(",*?[ ") != std::string::npos)
      item["partition"].fail("{} is not a partition's name; list several as [a, b]",
                             excerpt(partition));
    const auto is_the_same = [&](const PriceList::Line& line) {
      return line.partition == partition && line.from == from;
    };
    if (std::ranges::any_of(prices.lines, is_the_same))
      item.fail("there is already a price for the same partition and date");
    if (prices.lines.size() > kMostPrices)
      item.fail("more than the limit of {} prices", kMostPrices);
    prices.lines.push_back({std::move(partition), from, read_price(item["price"])});
  }
}

}  // namespace

Price PriceList::at(std::string_view partition, UnixTime time) const {
  const auto rank = [](const Line& line) { return std::pair(!line.partition.empty(), line.from); };
  const Line* best = &lines.front();
  for (const Line& line : lines) {
    const bool applies =
        line.from <= time && (line.partition.empty() || line.partition == partition);
    if (applies && rank(line) > rank(*best)) best = &line;
  }
  return best->price;
}

Price PriceList::highest_from(std::string_view partition, UnixTime time) const {
  Price highest = at(partition, time);
  for (const Line& line : lines) {
    if (line.from > time) highest = std::max(highest, at(partition, line.from));
  }
  return highest;
}

const Section kBillingSection("billing", {"currency", "price", "prices", "interval", "publish"},
                              [](ConfigFiles& files) { Settings::read(files); });

std::optional<Settings> Settings::read(ConfigFiles& files) {
  if (!kBillingSection.is_in(files)) return std::nullopt;
  const Yaml section = kBillingSection.read(files);
  Settings settings{.currency = section["currency"].text_or("SU"),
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
  return settings;
}

}  // namespace steward::billing
