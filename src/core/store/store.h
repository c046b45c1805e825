#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace steward {

/// A connection to an SQL database, for one thread at a time. Every failure throws an Error that
/// names the database.
class Store {
 public:
  using Value = std::variant<std::monostate, int64_t, std::string>;
  using Values = std::vector<Value>;

  class Cursor {
   public:
    virtual ~Cursor() = default;
    /// Moves to the next row, or returns false at the end. Call it before the first row too.
    virtual bool next() = 0;
    virtual int64_t integer(int column) const = 0;
    virtual std::string text(int column) const = 0;
  };
  using Rows = std::unique_ptr<Cursor>;

  virtual ~Store() = default;

  /// Each text is compiled once, so do not run it again while its rows are being read.
  virtual Rows query(std::string_view text, const Values& values = {}) = 0;
  /// Runs any number of statements that have no parameters.
  virtual void run_script(const std::string& text) = 0;
  /// Keeps all the changes of `work`, or none if it throws. Its queries all see the same moment.
  virtual void transaction(const std::function<void()>& work) = 0;

  void run(std::string_view text, const Values& values = {}) { query(text, values)->next(); }
  /// The first column of the first row, or 0 if there is no row.
  int64_t integer(std::string_view text, const Values& values = {}) {
    const Rows rows = query(text, values);
    return rows->next() ? rows->integer(0) : 0;
  }
};

/// The one writer of a database, which threads share.
class StoreWriter {
 public:
  virtual ~StoreWriter() = default;
  /// Runs `work` in a transaction.
  virtual void write(const std::function<void(Store&)>& work) = 0;
};

}  // namespace steward
