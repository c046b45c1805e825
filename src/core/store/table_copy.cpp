#include "core/store/table_copy.h"

#include "core/base/error.h"
#include "core/base/hash.h"

namespace steward {
namespace {

/// Of a set of rows, in any order.
struct Checksum {
  int64_t rows = 0;
  uint64_t sum = 0;

  void add(const Store::Values& row) {
    std::string text;
    for (const Store::Value& value : row) {
      if (const auto* number = std::get_if<int64_t>(&value)) text += std::to_string(*number);
      if (const auto* bytes = std::get_if<std::string>(&value))
        text.append(std::to_string(bytes->size())).append(":").append(*bytes);
      text += ',';
    }
    sum += stable_hash(text);
    ++rows;
  }
  bool operator==(const Checksum&) const = default;
};

Strings columns_of(Store& store, const std::string& table) {
  return store.query(fmt::format("SELECT * FROM {} LIMIT 0", table))->column_names();
}

Store::Values values_in(const Store::Cursor& row, size_t count) {
  Store::Values values(count);
  for (int column = 0; Store::Value & value : values) value = row.value(column++);
  return values;
}

}  // namespace

void TableCopy::reserve_ids(Store& target) {
  for (const std::string& table : schema_.tables) {
    if (columns_of(source_, table).front() != "id") continue;
    const int64_t highest = source_.integer("SELECT max(id) FROM " + table);
    if (highest == 0) continue;
    target.run_script(fmt::format("LOCK TABLE {} IN EXCLUSIVE MODE", table));
    const int64_t offset =
        target.integer("SELECT nextval(pg_get_serial_sequence(?, 'id')) - 1", {table});
    target.run("SELECT setval(pg_get_serial_sequence(?, 'id'), ?)", {table, offset + highest});
    id_offsets_[table] = offset;
  }
}

int64_t TableCopy::run(Store& target) {
  int64_t rows = 0;
  for (const std::string& table : schema_.tables) rows += copy_table(table, target);
  return rows;
}

int64_t TableCopy::copy_table(const std::string& table, Store& target) {
  const Strings names = columns_of(target, table);
  const std::string columns = fmt::format(R"("{}")", join(names, R"(", ")"));
  const std::string select =
      fmt::format("SELECT {} FROM {}{}", columns, table, cluster_ ? " WHERE cluster = ?" : "");
  const Store::Values parameters = cluster_ ? Store::Values{*cluster_} : Store::Values();
  const std::string insert = fmt::format("INSERT INTO {} ({}) VALUES {{}}", table, columns);
  const int64_t offset = id_offsets_[table];

  Checksum written;
  std::vector<Store::Values> rows;
  source_.scan(select, parameters, [&](const Store::Cursor& row) {
    Store::Values& values = rows.emplace_back(values_in(row, names.size()));
    if (offset != 0) std::get<int64_t>(values.front()) += offset;
    written.add(values);
    if (rows.size() == Store::kRowsAtOnce) target.run_for_rows(insert, {}, std::exchange(rows, {}));
  });
  target.run_for_rows(insert, {}, rows);

  Checksum read;
  target.scan(select, parameters,
              [&](const Store::Cursor& row) { read.add(values_in(row, names.size())); });
  if (read != written) {
    throw Error("the table {} in {} differs from that in {}: {} rows were written, and {} read",
                table, target.name(), source_.name(), written.rows, read.rows);
  }
  return written.rows;
}

}  // namespace steward
