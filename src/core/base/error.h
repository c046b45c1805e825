#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace steward {

/// An error whose text can be shown to a user unchanged.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

inline std::string errno_text(int code) { return std::generic_category().message(code); }

struct SystemError : Error {
  SystemError(int cause, std::string_view action, std::string_view subject)
      : Error("{}{}{}: {}", action, subject.empty() ? "" : " ", subject, errno_text(cause)),
        code(cause) {}
  int code;
};

/// Returns a system call's result, or throws "<action> <subject>: <errno's text>" if it failed.
template <class Result>
Result checked(Result result, std::string_view action, std::string_view subject = {}) {
  if (result >= 0) return result;
  throw SystemError(errno, action, subject);
}

}  // namespace steward
