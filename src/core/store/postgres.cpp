#include "core/store/postgres.h"

#include <libpq-fe.h>

#include <charconv>

#include "core/store/postgres_text.h"

namespace steward {
namespace {

constexpr Oid kBigintType = 20;
constexpr Oid kTextType = 25;

/// Compiling a query just in time takes longer than any of our queries.
constexpr const char* kSessionSettings = "SET search_path = steward; SET jit = off";

/// The writer compiles its statements once, perhaps while the tables are empty, and they must stay
/// fast as the tables grow. A commit must be on the disk, even if the server's default is
/// otherwise.
constexpr const char* kWriterSettings = R"(
SET enable_seqscan = off;
SELECT set_config('synchronous_commit', 'on', false)
  WHERE current_setting('synchronous_commit') = 'off')";

std::string one_line(const char* message) { return join(split(message, " \t\n"), " "); }

}  // namespace

class Postgres::ResultCursor final : public Cursor {
 public:
  explicit ResultCursor(Result result) : result_(std::move(result)) {}

  bool next() override { return ++row_ < PQntuples(result_.get()); }

  int64_t integer(int column) const override {
    const std::string_view digits = field(column);
    int64_t number = 0;
    if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc() && !digits.empty())
      throw Error("the database gave {} for a 64-bit number", excerpt(digits));
    return number;
  }

  std::string text(int column) const override { return postgres::from_stored_text(field(column)); }

  Value value(int column) const override {
    if (PQgetisnull(result_.get(), row_, column) != 0) return {};
    return PQftype(result_.get(), column) == kTextType ? Value(text(column))
                                                       : Value(integer(column));
  }

  Strings column_names() const override {
    Strings names(PQnfields(result_.get()));
    for (int column = 0; std::string & name : names) name = PQfname(result_.get(), column++);
    return names;
  }

 private:
  std::string_view field(int column) const { return PQgetvalue(result_.get(), row_, column); }

  Result result_;
  int row_ = -1;
};

Postgres::Postgres(DatabaseLogin login, Role role, std::string cluster)
    : Store(login.url, std::move(cluster)),
      login_(std::move(login)),
      role_(role),
      connection_(nullptr, PQfinish) {
  connect();
}

void Postgres::connect() {
  const std::string password = read_password(login_.password_file);
  std::vector<const char*> keys;
  std::vector<const char*> values;
  // The URL overrides what comes before it. A server that is gone is noticed in about 10 seconds.
  for (const auto& [key, value] : std::initializer_list<std::pair<const char*, const char*>>{
           {"application_name", "steward"},
           {"connect_timeout", "5"},
           {"keepalives_idle", "5"},
           {"keepalives_interval", "2"},
           {"tcp_user_timeout", "10000"},
           {"target_session_attrs", "read-write"},
           {"dbname", login_.url.c_str()},
           {"password", password.c_str()},
           {"client_encoding", "UTF8"},
           {nullptr, nullptr}}) {
    keys.push_back(key);
    values.push_back(value);
  }
  statement_names_.clear();
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (!is_connected()) throw Error("{}: {}", name(), one_line(PQerrorMessage(connection_.get())));
  const std::string encoding = PQparameterStatus(connection_.get(), "server_encoding");
  if (encoding != "UTF8" && encoding != "SQL_ASCII")
    throw Error("{} has the encoding {}; create it with 'createdb -E UTF8 -T template0'", name(),
                encoding);
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  require(PQexec(connection_.get(), kSessionSettings));
  if (role_ != Role::reader) require(PQexec(connection_.get(), kWriterSettings));
  if (role_ == Role::shared_writer)
    require(PQexec(connection_.get(), "SET idle_in_transaction_session_timeout = '15s'"));
}

bool Postgres::is_connected() const { return PQstatus(connection_.get()) == CONNECTION_OK; }

pg_conn* Postgres::connection() {
  if (!is_connected() && role_ != Role::only_writer && !is_in_transaction_) connect();
  return connection_.get();
}

Postgres::Result Postgres::require(pg_result* answer) const {
  Result result(answer, PQclear);
  const ExecStatusType status = PQresultStatus(answer);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return result;
  // The other fields may quote a row, and anyone may read this message in /healthz.
  const char* cause = PQresultErrorField(answer, PG_DIAG_MESSAGE_PRIMARY);
  throw Error("{}: {}", name(),
              one_line(cause != nullptr ? cause : PQerrorMessage(connection_.get())));
}

const std::string& Postgres::prepared(std::string_view text, const Values& values) {
  pg_conn* server = connection();
  if (const auto known = statement_names_.find(text); known != statement_names_.end())
    return known->second;
  std::vector<Oid> types;
  types.reserve(values.size());
  for (const Value& value : values)
    types.push_back(std::holds_alternative<std::string>(value) ? kTextType : kBigintType);
  std::string statement = std::to_string(statement_names_.size() + 1);
  require(PQprepare(server, statement.c_str(), postgres::with_numbered_parameters(text).c_str(),
                    static_cast<int>(types.size()), types.data()));
  return statement_names_[std::string(text)] = std::move(statement);
}

Store::Rows Postgres::query(std::string_view text, const Values& values) {
  const std::string& statement = prepared(text, values);
  Strings texts(values.size());
  std::vector<const char*> parameters(values.size());
  for (size_t index = 0; index < values.size(); ++index) {
    if (const auto* number = std::get_if<int64_t>(&values[index])) {
      parameters[index] = (texts[index] = std::to_string(*number)).c_str();
    } else if (const auto* bytes = std::get_if<std::string>(&values[index])) {
      parameters[index] = (texts[index] = postgres::to_stored_text(*bytes)).c_str();
    }
  }
  return std::make_unique<ResultCursor>(
      require(PQexecPrepared(connection_.get(), statement.c_str(), static_cast<int>(values.size()),
                             parameters.data(), nullptr, nullptr, 0)));
}

void Postgres::scan(std::string_view text, const Values& values, const Visitor& visit) {
  run(fmt::format("DECLARE scan NO SCROLL CURSOR FOR {}", text), values);
  for (bool has_more = true; std::exchange(has_more, false);) {
    ResultCursor page(require(PQexec(connection_.get(), "FETCH 5000 FROM scan")));
    for (; page.next(); has_more = true) visit(page);
  }
  run("CLOSE scan");
}

void Postgres::run_script(const std::string& text) {
  require(PQexec(connection(), postgres::with_own_types(text).c_str()));
}

void Postgres::transaction(const std::function<void()>& work) {
  run(role_ == Role::reader ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                            : "BEGIN ISOLATION LEVEL READ COMMITTED");
  is_in_transaction_ = true;
  try {
    work();
    // COMMIT would roll such a transaction back, and report no error.
    if (PQtransactionStatus(connection_.get()) == PQTRANS_INERROR)
      throw Error("{}: a statement in the transaction failed", name());
    run("COMMIT");
  } catch (...) {
    is_in_transaction_ = false;
    PQclear(PQexec(connection_.get(), "ROLLBACK"));
    throw;
  }
  is_in_transaction_ = false;
}

}  // namespace steward
