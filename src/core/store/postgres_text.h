#pragma once

#include <string>

// What must change in SQL and in values on the way to PostgreSQL and back.
namespace steward::postgres {

/// Turns `?` and `?2` into `$1` and `$2`.
std::string with_numbered_parameters(std::string_view statement);

/// Turns SQLite's words for tables into PostgreSQL's.
std::string with_own_types(std::string_view script);

/// A job's name or account may hold any bytes, and PostgreSQL accepts only UTF-8. So each other
/// byte is stored as a character for private use, from U+10FF00 on. Nothing is lost.
std::string to_stored_text(std::string_view bytes);
std::string from_stored_text(std::string_view text);

}  // namespace steward::postgres
