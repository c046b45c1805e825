#include "core/store/sqlite.h"

#include <sqlite3.h>

#include "core/base/error.h"

namespace steward {

Sql::Sql(std::string path, Access access)
    : path_(std::move(path)), access_(access), connection_(nullptr, sqlite3_close_v2) {
  sqlite3* connection = nullptr;
  const int flags = access == Access::write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  const int result =
      sqlite3_open_v2(path_.c_str(), &connection, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  require(result);
  sqlite3_busy_timeout(connection, 5000);
}

void Sql::require(int result) const {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  const int cause = sqlite3_system_errno(connection_.get());
  if (cause != 0 && (result == SQLITE_CANTOPEN || result == SQLITE_IOERR))
    throw Error("{}: {} ({})", path_, sqlite3_errmsg(connection_.get()), errno_text(cause));
  throw Error("{}: {}", path_, sqlite3_errmsg(connection_.get()));
}

Sql::Rows Sql::query(std::string_view text, const Values& values) {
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
  return {*this, statement};
}

int64_t Sql::integer(std::string_view text, const Values& values) {
  Rows rows = query(text, values);
  return rows.next() ? rows.integer(0) : 0;
}

void Sql::run_script(const std::string& text) {
  require(sqlite3_exec(connection_.get(), text.c_str(), nullptr, nullptr, nullptr));
}

/// After some errors, such as a full disk, SQLite has done so already, and this fails harmlessly.
void Sql::roll_back() { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

Sql::Rows::Rows(const Sql& sql, sqlite3_stmt* statement)
    : sql_(sql), statement_(statement, sqlite3_reset) {}

bool Sql::Rows::next() {
  const int result = sqlite3_step(statement_.get());
  sql_.require(result);
  return result == SQLITE_ROW;
}

int64_t Sql::Rows::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

std::string Sql::Rows::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
  return bytes == nullptr ? "" : std::string(bytes, sqlite3_column_bytes(statement_.get(), column));
}

}  // namespace steward
