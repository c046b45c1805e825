#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace steward {

/// A connection to a SQLite file, for one thread at a time. Every failure is thrown, with its path.
class Sql {
 public:
  using Value = std::variant<std::monostate, int64_t, std::string>;
  using Values = std::vector<Value>;

  class Rows {
   public:
    /// Must be called before the first row too.
    bool next();
    int64_t integer(int column) const;
    std::string text(int column) const;

   private:
    friend class Sql;
    Rows(const Sql& sql, sqlite3_stmt* statement);

    const Sql& sql_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  enum class Access : uint8_t { read, write };
  Sql(std::string path, Access access);

  /// Statements are compiled once, so the same text must not be used while its rows are read.
  Rows query(std::string_view text, const Values& values = {});
  void run(std::string_view text, const Values& values = {}) { query(text, values).next(); }
  /// The first column of the first row; 0 if there is none.
  int64_t integer(std::string_view text, const Values& values = {});
  /// Any number of statements.
  void run_script(const std::string& text);

  /// All of `work` or none of it. What it reads is as of one moment.
  template <class Work>
  void transaction(const Work& work) {
    run(access_ == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
    try {
      work();
      run("COMMIT");
    } catch (...) {
      roll_back();
      throw;
    }
  }

  const std::string& path() const { return path_; }

 private:
  void require(int result) const;
  void roll_back();

  std::string path_;
  Access access_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>, std::less<>>
      statements_;
};

}  // namespace steward
