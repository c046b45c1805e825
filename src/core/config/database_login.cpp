#include "core/config/database_login.h"

namespace steward {

std::string DatabaseLogin::mistake_in(std::string_view url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://"))
    return "a database is given as a URL, such as postgresql://steward@db.example/steward";
  const std::string_view rest = url.substr(url.find("//") + 2);
  // A password may have a '?' or a '/' in it, and an option may have an '@'.
  const size_t at = rest.substr(0, rest.find('?', rest.find('/'))).rfind('@');
  if ((at != std::string_view::npos && rest.find(':') < at) ||
      url.find("password=") != std::string_view::npos)
    return "others can read the database's URL, so put the password in the file that "
           "'service.database_password_file' names";
  if (printable(url) != url || url.find(' ') != std::string_view::npos)
    return "the database's URL has a space or a control character in it";
  return "";
}

std::string read_password(const std::string& path) {
  if (path.empty()) return "";
  const std::string text = TextFile::decode_for_shell(path, read_file(path, 4096)).text;
  const std::vector<std::string_view> lines = split(text, "\n");
  if (lines.size() != 1) throw Error("{} must hold the password, on one line", path);
  return std::string(lines[0]);
}

}  // namespace steward
