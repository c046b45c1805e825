#include "policy/engine/key_test.h"

#include "core/model/field_text.h"
#include "policy/engine/amount.h"
#include "policy/engine/job_values.h"

namespace steward::policy {
namespace {

using About = KeyTest::About;
using Style = Patterns::Style;

std::string in_words(const Yaml& value) {
  if (!value.is_mapping() && !value.is_list()) return value.text_or("");
  Strings parts;
  if (value.is_list()) {
    for (const Yaml& item : value.items()) parts.push_back(in_words(item));
    return join(parts, " or ");
  }
  for (const Yaml& bound : value.entries())
    parts.push_back(join(split(bound.key(), "_"), " ") + ' ' + in_words(bound));
  return join(parts, value.has("from") ? " " : " and ");
}

/// Holds if any pattern matches any of the job's items.
class ItemTest final : public KeyTest {
 public:
  using Items = std::function<Strings(const Subject&)>;

  ItemTest(const Yaml& entry, About topic, Patterns patterns, Items items)
      : KeyTest(entry, topic), patterns_(std::move(patterns)), items_(std::move(items)) {}

  bool holds(const Subject& subject) const override { return matches_one_of(items_(subject)); }

  bool may_hold_for(const User& user) const override {
    return !is_about_user() ||
           matches_one_of(about == About::user ? Strings{user.name} : user.groups);
  }

  std::string actual(const Subject& subject) const override {
    const Strings items = about == About::qos ? subject.job.qos_list() : items_(subject);
    return printable(truncate(join(items, ","), kLongestShown));
  }

  std::string matched(const Subject& subject) const override {
    if (key == "work_dir") return wanted;
    for (const std::string& item : items_(subject)) {
      if (patterns_.matches(item)) return std::string(truncate(item, kLongestShown));
    }
    return wanted;
  }

  bool reads_node_resources() const override { return key == "gpu_type" || key == "gres"; }

 private:
  static constexpr size_t kLongestShown = 1000;

  bool matches_one_of(const Strings& items) const {
    return std::ranges::any_of(items,
                               [&](const std::string& item) { return patterns_.matches(item); });
  }

  Patterns patterns_;
  Items items_;
};

enum class Relation : uint8_t { over, at_least, at_most, under };

bool compare(double has, Relation relation, double bound) {
  switch (relation) {
    case Relation::over: return has > bound;
    case Relation::at_least: return has >= bound;
    case Relation::at_most: return has <= bound;
    case Relation::under: break;
  }
  return has < bound;
}

/// `5` or `{over: 1, at_most: 5}`.
template <class Read>
auto read_bounds(const Yaml& value, const Read& read) {
  std::vector<std::pair<Relation, decltype(read(value))>> bounds;
  if (!value.is_mapping()) {
    for (const auto relation : {Relation::at_least, Relation::at_most})
      bounds.emplace_back(relation, read(value));
    return bounds;
  }
  const std::vector<std::string_view> names{"over", "at_least", "at_most", "under"};
  value.allow_only(names);
  if (value.entries().empty()) value.fail("'{}' needs a bound, as in '{{over: 1}}'", value.key());
  for (const Yaml& entry : value.entries()) {
    bounds.emplace_back(
        static_cast<Relation>(std::ranges::find(names, entry.key()) - names.begin()), read(entry));
  }
  return bounds;
}

class QuantityTest final : public KeyTest {
 public:
  QuantityTest(const Yaml& entry, const Quantity& quantity)
      : KeyTest(entry, About::size),
        quantity_(quantity),
        bounds_(read_bounds(entry, [&](const Yaml& value) { return Amount(quantity, value); })) {}

  bool holds(const Subject& subject) const override {
    return std::ranges::all_of(bounds_, [&](const auto& each) {
      const auto bound = each.second.largest_in(subject.partition);
      return bound && compare(amount(subject).value_or(0), each.first, *bound);
    });
  }

  std::string actual(const Subject& subject) const override {
    const auto has = amount(subject);
    return has ? quantity_.format(*has) : "";
  }

  bool reads_node_resources() const override { return quantity_.is_of_nodes; }

 private:
  std::optional<double> amount(const Subject& subject) const {
    return measure(quantity_, subject.job, subject.partition, RangeEnd::largest);
  }

  const Quantity& quantity_;
  std::vector<std::pair<Relation, Amount>> bounds_;
};

class NumberTest final : public KeyTest {
 public:
  NumberTest(const Yaml& entry, const Field& field)
      : KeyTest(entry, About::job),
        field_(field),
        bounds_(read_bounds(entry, [&](const Yaml& value) { return read_number(field, value); })) {}

  bool holds(const Subject& subject) const override {
    const double has = number_in(field_, subject.job.spec());
    return std::ranges::all_of(
        bounds_, [&](const auto& each) { return compare(has, each.first, each.second); });
  }

  std::string actual(const Subject& subject) const override {
    return field_text(field_, field_.get(subject.job.spec()));
  }

 private:
  const Field& field_;
  std::vector<std::pair<Relation, double>> bounds_;
};

/// The words among `possible` that the entry names. It is a mistake if an item names none.
Patterns chosen_words(const Yaml& entry, const std::vector<std::string_view>& possible) {
  Strings chosen;
  for (const Yaml& item : entry.items()) {
    const size_t before = chosen.size();
    const Patterns patterns(item, Style::lowercase_names);
    for (const std::string_view word : possible) {
      if (patterns.matches(std::string(word))) chosen.emplace_back(word);
    }
    if (chosen.size() > before) continue;
    const bool is_flag = contains(possible, "true") &&
                         contains(Strings{"yes", "no", "on", "off"}, lowercase(item.text()));
    if (!is_flag) item.choice(possible);
    chosen.emplace_back(item.flag_or(false) ? "true" : "false");
  }
  return Patterns(std::move(chosen));
}

Patterns patterns_for(const Field& field, const Yaml& entry) {
  if (const auto possible = possible_items(field); !possible.empty())
    return chosen_words(entry, possible);
  for (const Yaml& item : field.text == &JobSpec::work_dir ? entry.items() : std::vector<Yaml>()) {
    if (!item.text().starts_with('/')) item.fail("'work_dir' takes a directory such as /home");
  }
  switch (field.form) {
    case FieldForm::plain: return {entry, Style::text};
    case FieldForm::path: return {entry, Style::paths};
    case FieldForm::hosts: return {entry, Style::hosts};
    case FieldForm::licenses: return {entry, Style::lowercase_names};
    default: return {entry, Style::names};
  }
}

/// A key that is more than one field of the job.
struct DerivedKey {
  std::string_view name;
  About about;
  Style style;
  Strings (*items)(const Subject&);
};

constexpr std::array kDerivedKeys{
    DerivedKey{"partition", About::partition, Style::names,
               [](const Subject& each) { return Strings{each.partition.name}; }},
    DerivedKey{"account", About::account, Style::lowercase_names,
               [](const Subject& each) { return Strings{each.job.account()}; }},
    DerivedKey{"qos", About::qos, Style::lowercase_names,
               [](const Subject& each) { return Strings{each.qos}; }},
    DerivedKey{"user", About::user, Style::names,
               [](const Subject& each) { return Strings{each.job.user().name}; }},
    DerivedKey{"group", About::group, Style::names_with_spaces,
               [](const Subject& each) { return each.job.user().groups; }},
    DerivedKey{"gres", About::job, Style::lowercase_names,
               [](const Subject& each) { return gres_of(each.job.spec()); }},
    DerivedKey{"gpu_type", About::job, Style::lowercase_names,
               [](const Subject& each) { return gpu_types_of(each.job.spec()); }},
};

std::shared_ptr<const KeyTest> read_sub_accounts(const Yaml& entry) {
  entry.allow_only({"within"});
  if (entry["within"].items().empty())
    entry.fail("'account' needs names, or '{{within: NAME}}' to include the sub-accounts");
  return std::make_shared<ItemTest>(
      entry, About::account, Patterns(entry["within"], Style::lowercase_names),
      [](const Subject& each) { return each.job.context().lineages.of(each.job.account()); });
}

}  // namespace

KeyTest::KeyTest(const Yaml& entry, About topic)
    : key(entry.key()), wanted(in_words(entry)), about(topic) {}

std::vector<std::string_view> condition_keys() {
  std::vector<std::string_view> keys{"kind", "date", "weekday", "hour"};
  for (const DerivedKey& key : kDerivedKeys) keys.push_back(key.name);
  for (const auto& names : {quantity_names(), field_names()})
    std::ranges::copy_if(names, std::back_inserter(keys),
                         [&](std::string_view name) { return !contains(keys, name); });
  return keys;
}

std::shared_ptr<const KeyTest> KeyTest::read(const Yaml& entry) {
  const std::string& key = entry.key();
  if (entry.items().empty()) entry.fail("'{}' names nothing, so it could never match", key);
  if (auto test = read_time_test(entry)) return test;
  if (const Quantity* quantity = find_quantity(key))
    return std::make_shared<QuantityTest>(entry, *quantity);
  if (key == "account" && entry.is_mapping()) return read_sub_accounts(entry);
  if (key == "kind") {
    return std::make_shared<ItemTest>(
        entry, About::job, chosen_words(entry, {"batch", "interactive"}),
        [](const Subject& each) { return Strings{std::string(name_of(each.job.kind()))}; });
  }
  if (const auto* derived = std::ranges::find(kDerivedKeys, key, &DerivedKey::name);
      derived != kDerivedKeys.end())
    return std::make_shared<ItemTest>(entry, derived->about, Patterns(entry, derived->style),
                                      derived->items);

  const Field& field = *find_field_for_rules(key);
  if (is_numeric(field)) return std::make_shared<NumberTest>(entry, field);
  return std::make_shared<ItemTest>(
      entry, About::job, patterns_for(field, entry),
      [&field](const Subject& each) { return items_in(field, each.job); });
}

}  // namespace steward::policy
