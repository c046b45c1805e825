#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace steward {

/// A connection to an SQL database, for one thread at a time. Every failure throws an Error that
/// names the database. Write SQL that both SQLite 3.34 and PostgreSQL 13 accept, with `?` or `?1`
/// for a parameter.
class Store {
 public:
  using Value = std::variant<std::monostate, int64_t, std::string>;
  using Values = std::vector<Value>;
  enum class Engine : uint8_t { sqlite, postgres };

  class Cursor {
   public:
    virtual ~Cursor() = default;
    /// Moves to the next row, or returns false at the end. Call it before the first row too.
    virtual bool next() = 0;
    /// NULL reads as 0, or as an empty text.
    virtual int64_t integer(int column) const = 0;
    virtual std::string text(int column) const = 0;
    virtual Value value(int column) const = 0;
    virtual std::vector<std::string> column_names() const = 0;
  };
  using Rows = std::unique_ptr<Cursor>;
  using Visitor = std::function<void(const Cursor&)>;

  /// More rows in one call of run_for_rows() only take more memory.
  static constexpr size_t kRowsAtOnce = 256;

  virtual ~Store() = default;

  virtual Engine engine() const = 0;
  /// The file's path or the server's URL.
  const std::string& name() const { return name_; }
  /// The cluster for which this connection works. Other clusters may have rows in the same tables.
  const std::string& cluster() const { return cluster_; }

  /// Each text is compiled once, so do not run it again while its rows are being read.
  virtual Rows query(std::string_view text, const Values& values = {}) = 0;
  /// For more rows than fit in memory. Call it in a transaction.
  virtual void scan(std::string_view text, const Values& values, const Visitor& visit);
  /// Runs any number of statements that have no parameters. Write tables as for SQLite, with the
  /// types `INTEGER`, `INTEGER PRIMARY KEY` and `TEXT` in capitals.
  virtual void run_script(const std::string& text) = 0;
  /// Keeps all the changes of `work`, or none if it throws. Its queries all see the same moment,
  /// except that a writer may see the changes of other clusters.
  virtual void transaction(const std::function<void()>& work) = 0;

  void run(std::string_view text, const Values& values = {}) { query(text, values)->next(); }
  /// The first column of the first row, or 0 if there is no row.
  int64_t integer(std::string_view text, const Values& values = {}) {
    const Rows rows = query(text, values);
    return rows->next() ? rows->integer(0) : 0;
  }

  /// Runs a statement for many rows at once, which saves round trips to a server. `{}` in the text
  /// becomes `(?, ?), (?, ?)` and so on, for `VALUES {}` or `IN ({})`. `before` has the parameters
  /// that come earlier in the text.
  void run_for_rows(std::string_view text, const Values& before, std::span<const Values> rows,
                    const Visitor& visit = {});

 protected:
  Store(std::string name, std::string cluster)
      : name_(std::move(name)), cluster_(std::move(cluster)) {}

 private:
  std::string name_;
  std::string cluster_;
};

/// For run_for_rows() with `IN ({})`.
template <class Ids>
std::vector<Store::Values> rows_of_ids(const Ids& ids) {
  std::vector<Store::Values> rows;
  rows.reserve(ids.size());
  for (const int64_t id : ids) rows.push_back({id});
  return rows;
}

/// The one writer of a database, which threads share.
class StoreWriter {
 public:
  virtual ~StoreWriter() = default;
  /// Runs `work` in a transaction.
  virtual void write(const std::function<void(Store&)>& work) = 0;
};

}  // namespace steward
