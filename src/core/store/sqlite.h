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
  Sqlite(std::string path, Access access, std::string cluster = "");

  Engine engine() const override { return Engine::sqlite; }
  Rows query(std::string_view text, const Values& values = {}) override;
  void run_script(const std::string& text) override;
  void transaction(const std::function<void()>& work) override;

  /// Writes a checked copy to a new file. It is consistent even while another process writes.
  void copy_to(const std::string& path);

 private:
  class StatementCursor;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  void require(int result) const;

  Access access_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, Statement, std::less<>> statements_;
};

/// Makes a new file at `path`, which appears only when `fill` has written it and it has passed a
/// check. `fill` gets the path of an empty file.
void create_checked_file(const std::string& path,
                         const std::function<void(const std::string&)>& fill);

}  // namespace steward
