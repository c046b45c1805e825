#pragma once

#include <map>

#include "core/config/database_login.h"
#include "core/store/store.h"

struct pg_conn;
struct pg_result;

namespace steward {

/// A connection to PostgreSQL. Steward's tables are in the schema `steward`.
class Postgres final : public Store {
 public:
  enum class Role : uint8_t {
    reader,         ///< Its transactions cannot write. After a failure, it connects again.
    shared_writer,  ///< It connects again too, and the server ends a transaction that stalls.
    only_writer     ///< It holds a lock of the session, so it never connects again.
  };
  Postgres(DatabaseLogin login, Role role, std::string cluster);

  Engine engine() const override { return Engine::postgres; }
  Rows query(std::string_view text, const Values& values = {}) override;
  void scan(std::string_view text, const Values& values, const Visitor& visit) override;
  void run_script(const std::string& text) override;
  void transaction(const std::function<void()>& work) override;

  bool is_connected() const;

 private:
  class ResultCursor;
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  void connect();
  pg_conn* connection();
  Result require(pg_result* answer) const;
  const std::string& prepared(std::string_view text, const Values& values);

  DatabaseLogin login_;
  Role role_;
  bool is_in_transaction_ = false;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::map<std::string, std::string, std::less<>> statement_names_;
};

}  // namespace steward
