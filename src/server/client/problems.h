#pragma once

#include "core/http/client.h"

// How `steward doctor` asks stewardd what is wrong with billing. Only operators may ask.
namespace steward::billing {

inline constexpr const char* kProblemsPath = "/api/v1/bill/problems";

std::string serialize_problems(const Strings& problems);

/// Nullopt if stewardd does not answer. Throws if it refuses.
std::optional<Strings> ask_for_problems(const http::Client& stewardd, std::chrono::seconds timeout);

}  // namespace steward::billing
