// slurm.to_json, from_json, to_yaml and from_yaml.
#include <simdjson.h>

#include <cmath>
#include <ranges>

#include "core/base/json_writer.h"
#include "core/config/yaml_tree.h"
#include "policy/lua_helper/api.h"

namespace steward::policy::lua {
namespace {

constexpr int kDeepestNesting = Yaml::kDeepestNesting;
constexpr size_t kLongestText = size_t{16} << 20;

/// Writes the value on top of the stack. It only reads from Lua, so that Lua cannot raise.
class Dumper {
 public:
  Dumper(lua_State* lua, std::string& out) : lua_(lua), out_(out), json_(out) {}

  void dump(int depth) {
    if (depth > kDeepestNesting) throw Error("nested deeper than the limit of {}", kDeepestNesting);
    if (out_.size() > kLongestText) throw Error("over the limit of {} MiB", kLongestText >> 20);
    switch (lua_type(lua_, -1)) {
      case LUA_TNIL: json_.null(); break;
      case LUA_TBOOLEAN: json_.boolean(lua_toboolean(lua_, -1) != 0); break;
      case LUA_TNUMBER: json_.real(lua_tonumber(lua_, -1)); break;
      case LUA_TSTRING: json_.text(text_at(-1)); break;
      case LUA_TTABLE: dump_table(depth + 1); break;
      default: throw Error("a {} cannot be written as JSON or YAML", luaL_typename(lua_, -1));
    }
  }

 private:
  std::string_view text_at(int index) const {
    size_t length = 0;
    const char* text = lua_tolstring(lua_, index, &length);
    return {text, length};
  }

  /// The length of a table whose keys are just 1 to that.
  std::optional<int> list_length() const {
    const int length = length_of(lua_, -1);
    int keys = 0;
    bool are_indexes = true;
    for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1), ++keys) {
      const lua_Number key = lua_type(lua_, -2) == LUA_TNUMBER ? lua_tonumber(lua_, -2) : 0;
      are_indexes = are_indexes && key >= 1 && key <= length && key == std::floor(key);
    }
    return are_indexes && keys == length ? std::optional(length) : std::nullopt;
  }

  void dump_table(int depth) {
    if (const auto length = list_length()) {
      json_.array(std::views::iota(1, *length + 1), [&](int index) {
        lua_rawgeti(lua_, -1, index);
        dump(depth);
        lua_pop(lua_, 1);
      });
      return;
    }
    json_.object([&] {
      for (lua_pushnil(lua_); lua_next(lua_, -2) != 0; lua_pop(lua_, 1)) {
        const int type = lua_type(lua_, -2);
        if (type != LUA_TSTRING && type != LUA_TNUMBER)
          throw Error("a {} cannot be a key in JSON or YAML", lua_typename(lua_, type));
        json_.key(type == LUA_TSTRING ? std::string(text_at(-2))
                                      : fmt::format("{}", lua_tonumber(lua_, -2)));
        dump(depth);
      }
    });
  }

  lua_State* lua_;
  std::string& out_;
  JsonWriter json_;
};

void push_json(lua_State* lua, simdjson::dom::element value) {
  if (simdjson::dom::array list; value.get(list) == simdjson::SUCCESS) {
    lua_newtable(lua);
    for (int index = 1; const simdjson::dom::element item : list) {
      push_json(lua, item);
      lua_rawseti(lua, -2, index++);
    }
  } else if (simdjson::dom::object members; value.get(members) == simdjson::SUCCESS) {
    lua_newtable(lua);
    for (const simdjson::dom::key_value_pair member : members) {
      push_text(lua, member.key);
      push_json(lua, member.value);
      lua_rawset(lua, -3);
    }
  } else if (std::string_view text; value.get(text) == simdjson::SUCCESS) {
    push_text(lua, text);
  } else if (int64_t integer = 0; value.get(integer) == simdjson::SUCCESS) {
    lua_pushinteger(lua, integer);
  } else if (double number = 0; value.get(number) == simdjson::SUCCESS) {
    lua_pushnumber(lua, number);
  } else if (bool flag = false; value.get(flag) == simdjson::SUCCESS) {
    lua_pushboolean(lua, flag ? 1 : 0);
  } else {
    lua_pushnil(lua);
  }
}

/// Scalars stay text, as they do in Slurm's.
void push_yaml(lua_State* lua, const Yaml::Node& node) {
  using Kind = Yaml::Node::Kind;
  if (node.kind == Kind::empty) {
    lua_pushnil(lua);
  } else if (node.kind == Kind::scalar) {
    push_text(lua, node.text);
  } else {
    lua_newtable(lua);
    for (int index = 1; const Yaml::Node::Child& child : node.children) {
      if (node.kind == Kind::list) {
        lua_pushinteger(lua, index++);
      } else {
        push_text(lua, child.key);
      }
      push_yaml(lua, *child.node);
      lua_rawset(lua, -3);
    }
  }
}

/// Pushes a C++ object that Lua's collector destroys, so that an error cannot leak it.
template <class Object>
Object& push_object(lua_State* lua) {
  void* memory = lua_newuserdata(lua, sizeof(Object));
  lua_newtable(lua);
  set_function(lua, "__gc", [](lua_State* collector) {
    std::destroy_at(static_cast<Object*>(lua_touserdata(collector, 1)));
    return 0;
  });
  auto* object = new (memory) Object();
  lua_setmetatable(lua, -2);
  return *object;
}

/// Parses the argument into a `Parsed`, and pushes that as tables.
template <class Parsed, class Parse, class Push>
int convert(lua_State* lua, const Parse& parse, const Push& push) {
  size_t length = 0;
  const char* text = luaL_checklstring(lua, 1, &length);
  if (length > kLongestText) return luaL_error(lua, "over the limit of 16 MiB");
  luaL_checkstack(lua, 3 * kDeepestNesting + 8, nullptr);
  auto& parsed = push_object<Parsed>(lua);
  State& state = State::of(lua);
  state.guard(lua, [&] { parse(std::string_view(text, length), parsed); });
  push(parsed);
  parsed = Parsed();  // The collector does not know how much this holds.
  return 1;
}

int from_json(lua_State* lua) {
  using Document = simdjson::dom::document;
  const auto parse = [](std::string_view text, Document& document) {
    simdjson::dom::parser parser;
    simdjson::error_code error = parser.allocate(text.size(), kDeepestNesting);
    if (error == simdjson::SUCCESS)
      error = parser.parse_into_document(document, text.data(), text.size()).error();
    if (error != simdjson::SUCCESS) throw Error("not JSON: {}", simdjson::error_message(error));
  };
  return convert<Document>(lua, parse,
                           [&](const Document& document) { push_json(lua, document.root()); });
}

int from_yaml(lua_State* lua) {
  using Tree = std::shared_ptr<const Yaml::Node>;
  const auto parse = [](std::string_view text, Tree& tree) {
    tree = parse_yaml_tree(TextFile::decode_for_shell("the YAML", text));
  };
  return convert<Tree>(lua, parse, [&](const Tree& tree) { push_yaml(lua, *tree); });
}

int to_json(lua_State* lua) {
  lua_settop(lua, 1);
  luaL_checkstack(lua, 3 * kDeepestNesting + 8, nullptr);
  State& state = State::of(lua);
  auto& json = state.borrow_scratch(lua).value.emplace<std::string>();
  state.guard(lua, [&] { Dumper(lua, json).dump(0); });
  push_text(lua, json);
  state.return_scratch();
  return 1;
}

}  // namespace

void add_json_functions(lua_State* lua) {
  set_function(lua, "from_json", from_json);
  set_function(lua, "from_yaml", from_yaml);
  set_function(lua, "to_json", to_json);
  set_function(lua, "to_yaml", to_json);  // JSON is YAML too.
}

}  // namespace steward::policy::lua
