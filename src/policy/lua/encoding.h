#pragma once

#include <cstring>
#include <map>
#include <tuple>
#include <variant>

#include "core/base/error.h"
#include "core/model/script_value.h"

// A binary form of plain values, for two processes of one build. A struct that is not trivially
// copyable lists its members in a function `members()`.
namespace steward::policy::lua {

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(out) {}

  template <class Value>
  void write(const Value& value) {
    if constexpr (std::is_empty_v<Value>) {
      return;
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
      out_.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else if constexpr (std::ranges::range<Value>) {
      write(static_cast<uint32_t>(value.size()));
      for (const auto& item : value) write(item);
    } else {
      std::apply([&](const auto&... member) { (write(member), ...); },
                 const_cast<Value&>(value).members());
    }
  }

  void write(const std::string& text) {
    write(static_cast<uint32_t>(text.size()));
    out_ += text;
  }
  void write(const NumberedTexts& list) {
    write(list.first);
    write(list.items);
  }
  void write(const std::pair<const std::string, std::string>& entry) {
    write(entry.first);
    write(entry.second);
  }
  template <class... Types>
  void write(const std::variant<Types...>& value) {
    write(static_cast<uint8_t>(value.index()));
    std::visit([&](const auto& held) { write(held); }, value);
  }

 private:
  std::string& out_;
};

/// Throws if the bytes are not what an Encoder wrote.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}

  template <class Value>
  void read(Value& value) {
    if constexpr (std::is_empty_v<Value>) {
      return;
    } else if constexpr (std::is_trivially_copyable_v<Value>) {
      const std::string_view bytes = take(sizeof(value));
      std::memcpy(&value, bytes.data(), bytes.size());
    } else {
      std::apply([&](auto&... member) { (read(member), ...); }, value.members());
    }
  }

  void read(std::string& text) { text = take(count()); }
  void read(NumberedTexts& list) {
    read(list.first);
    read(list.items);
  }
  void read(std::map<std::string, std::string>& entries) {
    for (size_t left = count(); left > 0; --left) read(entries[std::string(take(count()))]);
  }
  template <class Item>
  void read(std::vector<Item>& items) {
    items.resize(count());
    for (Item& item : items) read(item);
  }
  template <class... Types>
  void read(std::variant<Types...>& value) {
    auto index = static_cast<uint8_t>(take(1).front());
    if (!((index-- == 0 && (read(value.template emplace<Types>()), true)) || ...)) fail();
  }

 private:
  [[noreturn]] static void fail() { throw Error("a message from Lua's process is damaged"); }

  std::string_view take(size_t bytes) {
    if (bytes > rest_.size()) fail();
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }
  /// Each of the items that follow has at least one byte.
  size_t count() {
    uint32_t items = 0;
    read(items);
    if (items > rest_.size()) fail();
    return items;
  }

  std::string_view rest_;
};

}  // namespace steward::policy::lua
