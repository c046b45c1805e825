#include "core/config/yaml.h"

#include "core/base/size.h"
#include "core/config/yaml_tree.h"

namespace steward {
namespace {

using Kind = Yaml::Node::Kind;

std::string suggestion(std::string_view word, const std::vector<std::string_view>& known) {
  if (const auto guess = nearest(word, known)) return fmt::format("did you mean '{}'?", *guess);
  return "expected one of: " + join(known, ", ");
}

bool are_equal(const Yaml::Node& left, const Yaml::Node& right) {
  return left.kind == right.kind && left.text == right.text &&
         std::ranges::equal(left.children, right.children, [](const auto& one, const auto& other) {
           return one.key == other.key && are_equal(*one.node, *other.node);
         });
}

}  // namespace

Yaml::Yaml(std::shared_ptr<const Source> source, std::shared_ptr<const Node> node, std::string key,
           int line)
    : source_(std::move(source)), node_(std::move(node)), key_(std::move(key)), line_(line) {}

Yaml Yaml::parse(const TextFile& file, bool was_accepted) {
  return {std::make_shared<Source>(Source{file.path, was_accepted}), parse_yaml_tree(file), "", 1};
}

Yaml::operator bool() const { return node_->kind != Kind::empty; }

bool Yaml::is_list() const { return node_->kind == Kind::list; }

bool Yaml::is_mapping() const { return node_->kind == Kind::mapping; }

bool Yaml::has_same_value_as(const Yaml& other) const { return are_equal(*node_, *other.node_); }

void Yaml::require_mapping() const {
  if (*this && node_->kind != Kind::mapping) fail_expecting("'key: value' lines");
}

bool Yaml::has(std::string_view key) const {
  require_mapping();
  return node_->child_by_key.contains(key);
}

Yaml Yaml::operator[](std::string_view key) const {
  if (!has(key)) return {source_, std::make_shared<Node>(), std::string(key), line_};
  const Node::Child& child = node_->children[node_->child_by_key.find(key)->second];
  return {source_, child.node, child.key, child.line};
}

std::vector<Yaml> Yaml::entries() const {
  require_mapping();
  std::vector<Yaml> values;
  values.reserve(node_->children.size());
  for (const auto& child : node_->children)
    values.push_back({source_, child.node, child.key, child.line});
  return values;
}

std::vector<Yaml> Yaml::items() const {
  if (*this && !is_list()) return {*this};
  std::vector<Yaml> values;
  values.reserve(node_->children.size());
  for (const auto& child : node_->children)
    values.push_back({source_, child.node, key_, child.line});
  return values;
}

void Yaml::allow_only(const std::vector<std::string_view>& keys) const {
  for (const Yaml& entry : entries()) {
    if (!contains(keys, entry.key_)) {
      entry.fail("unknown key {}; {}", excerpt(entry.key_), suggestion(entry.key_, keys));
    }
  }
}

std::string Yaml::text() const {
  if (node_->kind != Kind::scalar || node_->text.empty()) fail_expecting("a value");
  return node_->text;
}

std::string Yaml::text_or(std::string_view fallback) const {
  const bool blank = !*this || (node_->kind == Kind::scalar && node_->text.empty());
  return blank ? std::string(fallback) : text();
}

Strings Yaml::texts() const {
  Strings values;
  for (const Yaml& item : items()) {
    values.push_back(item.text());
    if (values.back().find(',') != std::string::npos) {
      item.fail("{} has a comma; write several names as a list, like [a, b]",
                excerpt(values.back()));
    }
  }
  return values;
}

Strings Yaml::texts_or(Strings fallback) const { return *this ? texts() : std::move(fallback); }

Strings Yaml::names(bool may_have_spaces) const {
  if (source_->was_accepted) return texts();
  for (const Yaml& item : items()) {
    const std::string name = item.text();
    for (const std::string_view quote : {"“", "”", "„", "‘", "’", "«", "»", "\"", "`"}) {
      if (name.find(quote) != std::string::npos)
        item.fail("{} has the quote {} in it, so it matches no name; remove the quotes",
                  excerpt(name), quote);
    }
    if (!may_have_spaces && name.find_first_of(" \t;") != std::string::npos)
      item.fail("{} is not one name; write several names as a list, like [a, b]", excerpt(name));
  }
  return texts();
}

uint64_t Yaml::number(uint64_t min, uint64_t max) const {
  const auto value = parse_number(node_->text);
  if (!value || *value < min || *value > max) {
    fail_expecting(fmt::format("a whole number from {} to {}", min, max));
  }
  return *value;
}

bool Yaml::flag_or(bool fallback) const {
  if (!*this) return fallback;
  const std::string word = lowercase(text());
  const bool is_true = contains(Strings{"true", "yes", "on"}, word);
  if (!is_true && !contains(Strings{"false", "no", "off"}, word)) fail_expecting("true or false");
  return is_true;
}

Milliseconds Yaml::duration() const {
  const auto value = parse_duration(node_->text);
  if (!value || value->count() == 0) fail_expecting("a duration such as 500ms, 30s or 1:30:00");
  return *value;
}

Milliseconds Yaml::duration_or(Milliseconds fallback) const {
  if (!*this) return fallback;
  const Milliseconds value = duration();
  if (const auto bare = parse_number(node_->text); bare && !source_->was_accepted)
    fail("'{0}' needs a unit: write {1}s for seconds, or {1}m for minutes", key_, *bare);
  return value;
}

uint64_t Yaml::job_minutes() const {
  return static_cast<uint64_t>(std::chrono::ceil<std::chrono::minutes>(duration()).count());
}

uint64_t Yaml::size_or(uint64_t fallback) const {
  if (!*this) return fallback;
  const auto bytes = parse_size(text(), 'M');
  if (!bytes) fail_expecting("a size such as 256M or 2G");
  return static_cast<uint64_t>(*bytes);
}

size_t Yaml::choice(const std::vector<std::string_view>& words) const {
  const std::string word = text();
  const auto found = std::ranges::find(words, word);
  if (found == words.end())
    fail("'{}' cannot be {}; {}", key_, excerpt(word), suggestion(word, words));
  return static_cast<size_t>(found - words.begin());
}

void Yaml::fail_with(std::string_view cause) const {
  throw Error("{}:{}: {}", source_->path, line_, cause);
}

void Yaml::fail_expecting(std::string_view what) const {
  std::string found = "nothing";
  if (node_->kind == Kind::scalar) found = excerpt(node_->text);
  if (node_->kind == Kind::list) found = "a list";
  if (node_->kind == Kind::mapping) found = "a mapping";
  fail("{} needs {}, found {}", key_.empty() ? "the file" : excerpt(key_), what, found);
}

}  // namespace steward
