#pragma once

#include <map>

#include "core/store/store.h"

struct sqlite3;
struct sqlite3_stmt;

namespace steward {

/// A SQLite file, which must exist. The path `:memory:` is a new database in memory.
class Sqlite final : public Store {
 public:
  enum class Access : uint8_t { read, write };
  Sqlite(std::string path, Access access);

  Rows query(std::string_view text, const Values& values = {}) override;
  void run_script(const std::string& text) override;
  void transaction(const std::function<void()>& work) override;

  /// Writes a checked copy to a new file. It is consistent even while another process writes.
  void copy_to(const std::string& path);
  const std::string& path() const { return path_; }

 private:
  class StatementCursor;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  void require(int result) const;

  std::string path_;
  Access access_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace steward
