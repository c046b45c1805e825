#include "core/os/environment.h"

#include <unistd.h>

#include <cstdlib>

namespace steward {

std::string environment_or(const char* name, std::string_view fallback) {
  const char* value = std::getenv(name);
  return std::string(value != nullptr && *value != '\0' ? value : fallback);
}

Strings own_environment() {
  Strings variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    variables.emplace_back(*entry);
  return variables;
}

void replace_environment(const Strings& variables) {
  clearenv();
  for (const std::string& variable : variables) {
    const size_t equals = variable.find('=');
    if (equals != std::string::npos)
      setenv(variable.substr(0, equals).c_str(), &variable[equals + 1], 1);
  }
}

}  // namespace steward
