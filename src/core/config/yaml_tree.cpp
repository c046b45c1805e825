// yaml-cpp's tree accepts duplicate keys and has no limits, so ours is built from its events.
#include "core/config/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <sstream>

namespace steward {
namespace {

using Node = Yaml::Node;
using Kind = Node::Kind;
using NodePtr = std::shared_ptr<const Node>;

/// yaml-cpp reads a whole run of brackets before its first event, at great cost in memory.
constexpr size_t kMaxOpenBrackets = 10'000;

/// yaml-cpp 0.6 allocates memory for ever at a colon that is followed, inside brackets, by `]`, by
/// the end of the text, or by the byte 4. So we put U+FDD0, which is no character, between the
/// first two, and take it out of each value again.
constexpr std::string_view kMarkedColon = ":\xEF\xB7\x90";

std::string safe_for_old_parser(const TextFile& file) {
  if (const size_t at = file.text.find('\x04'); at != std::string::npos)
    throw Error("{}:{}: the control character Ctrl-D; remove it", file.path,
                std::ranges::count(std::string_view(file.text).substr(0, at), '\n') + 1);
  std::string text = replaced(file.text, ":]", std::string(kMarkedColon) + ']');
  if (text.ends_with(':')) text += '\n';
  return text;
}

class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const std::string& path) : path_(path) {}

  NodePtr root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(std::make_shared<Node>(), mark.line + 1, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) fail(mark.line + 1, "an alias is used inside its own anchor");
    add(found->second, mark.line + 1, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    if (value.find('\0') != std::string::npos) fail(mark.line + 1, "a NUL character in a value");
    if (value.ends_with(kMarkedColon.substr(1)))
      fail(mark.line + 1, "a ':' with no value after it");
    auto node = std::make_shared<Node>();
    node->kind = Kind::scalar;
    node->text = replaced(value, kMarkedColon, ":");
    node->size += value.size() / kBytesPerValue;
    add(node, mark.line + 1, anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::list, mark.line + 1, anchor);
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::mapping, mark.line + 1, anchor);
  }
  void OnMapEnd() override { close(); }

 private:
  /// A long text counts as several values, so that aliases cannot expand it to gigabytes.
  static constexpr size_t kBytesPerValue = 64;

  struct Open {
    std::shared_ptr<Node> node;
    int line;
    YAML::anchor_t anchor;
    std::optional<Node::Child> awaiting_value;
    std::vector<NodePtr> merged;
  };

  [[noreturn]] void fail(int line, std::string_view cause) const {
    throw Error("{}:{}: {}", path_, line, cause);
  }

  void open(Kind kind, int line, YAML::anchor_t anchor) {
    if (open_.size() == Yaml::kDeepestNesting) {
      fail(line, fmt::format("nested deeper than the limit of {}", Yaml::kDeepestNesting));
    }
    open_.push_back({std::make_shared<Node>(), line, anchor, {}, {}});
    open_.back().node->kind = kind;
  }

  void close() {
    const Open done = std::move(open_.back());
    open_.pop_back();
    for (const NodePtr& source : done.merged) {
      if (source->kind != Kind::mapping) fail(done.line, "'<<' takes a mapping or a list of them");
      for (const Node::Child& child : source->children) insert(*done.node, child);
    }
    add(done.node, done.line, done.anchor);
  }

  static bool insert(Node& mapping, const Node::Child& child) {
    if (!mapping.child_by_key.emplace(child.key, mapping.children.size()).second) return false;
    mapping.children.push_back(child);
    return true;
  }

  void add(const NodePtr& node, int line, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      if (node->kind == Kind::empty) return;
      if (root_->kind != Kind::empty) fail(line, "a second YAML document; there can be only one");
      root_ = node;
      return;
    }
    Open& parent = open_.back();
    parent.node->size += node->size;
    if (parent.node->size > Yaml::kMaxValues) {
      fail(line, fmt::format("more than the limit of {} values", Yaml::kMaxValues));
    }
    if (parent.node->kind == Kind::list) {
      parent.node->children.push_back({"", line, node});
    } else if (parent.awaiting_value) {
      add_value(parent, *std::exchange(parent.awaiting_value, std::nullopt), node);
    } else if (node->kind == Kind::scalar) {
      parent.awaiting_value = {node->text, line, nullptr};
    } else {
      fail(line, "expected a key");
    }
  }

  void add_value(Open& parent, Node::Child child, const NodePtr& value) const {
    child.node = value;
    if (child.key != "<<") {
      if (insert(*parent.node, child)) return;
      fail(child.line, fmt::format("{} is given twice", excerpt(child.key)));
    } else if (value->kind == Kind::list) {
      for (const Node::Child& item : value->children) parent.merged.push_back(item.node);
    } else {
      parent.merged.push_back(value);
    }
  }

  const std::string& path_;
  NodePtr root_ = std::make_shared<Node>();
  std::vector<Open> open_;
  std::map<YAML::anchor_t, NodePtr> anchors_;
};

void reject_deep_brackets(const TextFile& file) {
  size_t brackets = 0;
  int line = 1;
  for (const char letter : file.text) {
    if (letter == '\n') ++line;
    if ((letter == ']' || letter == '}') && brackets > 0) --brackets;
    if ((letter == '[' || letter == '{') && ++brackets > kMaxOpenBrackets) {
      throw Error("{}:{}: nested deeper than the limit of {}", file.path, line,
                  Yaml::kDeepestNesting);
    }
  }
}

/// A tab is a common cause of a syntax error, and yaml-cpp does not name it.
void reject_tab_indentation(const TextFile& file) {
  for (int number = 1; const std::string_view line : lines_of(file.text)) {
    const size_t start = line.find_first_not_of(" \t");
    if (start != std::string_view::npos && line.find('\t') < start && line[start] != '#')
      throw Error("{}:{}: a tab in the indentation; YAML allows only spaces there", file.path,
                  number);
    ++number;
  }
}

}  // namespace

NodePtr parse_yaml_tree(const TextFile& file) {
  reject_deep_brackets(file);
  const std::string text = safe_for_old_parser(file);
  std::istringstream stream(text);
  TreeBuilder builder(file.path);
  try {
    YAML::Parser parser(stream);
    // The loop has a limit, because a stray comma makes yaml-cpp return empty documents forever.
    for (int documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents == 8) throw Error("{}:1: this is not one YAML document", file.path);
    }
  } catch (const YAML::Exception& error) {
    reject_tab_indentation(file);
    if (error.msg == YAML::ErrorMsg::UNKNOWN_TOKEN && std::cmp_less(error.mark.pos, text.size())) {
      throw Error("{}:{}: not valid YAML: text cannot start with {}; remove it, or quote the text",
                  file.path, error.mark.line + 1, excerpt(text.substr(error.mark.pos, 1)));
    }
    throw Error("{}:{}: not valid YAML: {}", file.path, std::max(error.mark.line, 0) + 1,
                printable(error.msg));
  }
  return builder.root();
}

}  // namespace steward
