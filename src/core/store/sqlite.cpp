#include "core/store/sqlite.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/error.h"
#include "core/os/file.h"

namespace steward {

class Sqlite::StatementCursor final : public Cursor {
 public:
  StatementCursor(const Sqlite& owner, sqlite3_stmt* statement)
      : owner_(owner), statement_(statement, sqlite3_reset) {}

  bool next() override {
    const int result = sqlite3_step(statement_.get());
    owner_.require(result);
    return result == SQLITE_ROW;
  }

  int64_t integer(int column) const override {
    return sqlite3_column_int64(statement_.get(), column);
  }

  std::string text(int column) const override {
    const auto* bytes =
        reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
    return bytes == nullptr ? ""
                            : std::string(bytes, sqlite3_column_bytes(statement_.get(), column));
  }

  Value value(int column) const override {
    const int type = sqlite3_column_type(statement_.get(), column);
    if (type == SQLITE_NULL) return {};
    return type == SQLITE_INTEGER ? Value(integer(column)) : Value(text(column));
  }

  std::vector<std::string> column_names() const override {
    std::vector<std::string> names(sqlite3_column_count(statement_.get()));
    for (int column = 0; std::string & name : names)
      name = sqlite3_column_name(statement_.get(), column++);
    return names;
  }

 private:
  const Sqlite& owner_;
  Statement statement_;
};

Sqlite::Sqlite(std::string path, Access access, std::string cluster)
    : Store(std::move(path), std::move(cluster)),
      access_(access),
      connection_(nullptr, sqlite3_close_v2) {
  sqlite3* connection = nullptr;
  const int flags = access == Access::write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  const int result =
      sqlite3_open_v2(name().c_str(), &connection, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  require(result);
  sqlite3_busy_timeout(connection, 5000);
}

void Sqlite::require(int result) const {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const int cause = sqlite3_system_errno(connection_.get());
  if (cause != 0 && (result == SQLITE_CANTOPEN || result == SQLITE_IOERR))
    throw Error("{}: {} ({})", name(), sqlite3_errmsg(connection_.get()), errno_text(cause));
  throw Error("{}: {}", name(), sqlite3_errmsg(connection_.get()));
}

Sqlite::Rows Sqlite::query(std::string_view text, const Values& values) {
  auto known = statements_.find(text);
  if (known == statements_.end()) {
    sqlite3_stmt* compiled = nullptr;
    require(sqlite3_prepare_v2(connection_.get(), text.data(), static_cast<int>(text.size()),
                               &compiled, nullptr));
    known = statements_.try_emplace(std::string(text), compiled, sqlite3_finalize).first;
  }
  sqlite3_stmt* statement = known->second.get();
  for (int place = 1; const Value& value : values) {
    if (const auto* number = std::get_if<int64_t>(&value)) {
      require(sqlite3_bind_int64(statement, place, *number));
    } else if (const auto* words = std::get_if<std::string>(&value)) {
      require(sqlite3_bind_text64(statement, place, words->data(), words->size(), SQLITE_TRANSIENT,
                                  SQLITE_UTF8));
    } else {
      require(sqlite3_bind_null(statement, place));
    }
    ++place;
  }
  return std::make_unique<StatementCursor>(*this, statement);
}

void Sqlite::run_script(const std::string& text) {
  require(sqlite3_exec(connection_.get(), text.c_str(), nullptr, nullptr, nullptr));
}

void Sqlite::transaction(const std::function<void()>& work) {
  run(access_ == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    // After some errors, such as a full disk, SQLite has rolled back already, and this fails.
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Sqlite::copy_to(const std::string& path) {
  create_checked_file(path, [&](const std::string& draft) { run("VACUUM INTO ?", {draft}); });
}

void create_checked_file(const std::string& path,
                         const std::function<void(const std::string&)>& fill) {
  if (file_exists(path))
    throw Error("{} already exists, and a backup never replaces a file; choose another name", path);
  const std::string draft =
      fmt::format("{}.{}.part", std::filesystem::absolute(path).string(), getpid());
  const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  try {
    fill(draft);
    Sqlite copy(draft, Sqlite::Access::read);
    const Store::Rows check = copy.query("PRAGMA quick_check");
    if (!check->next() || check->text(0) != "ok")
      throw Error("the copy for {} is damaged: {}", path, check->text(0));
    checked(fsync(file.get()), "cannot write", draft);
    checked(rename(draft.c_str(), path.c_str()), "cannot write", path);
    checked(fsync(open_file(directory_of(path), O_RDONLY).get()), "cannot write", path);
  } catch (const Error&) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace steward
