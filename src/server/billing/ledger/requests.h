#pragma once

#include <optional>

#include "core/store/store.h"

// A client repeats a request whose answer was lost, with the same id.
namespace steward::billing {

struct HandledRequest {
  std::string content;
  std::string receipt;
  std::string cluster;  ///< Where it was entered. save_request() takes the store's.
};

std::optional<HandledRequest> find_request(Store& store, const std::string& id);
/// Call this in the transaction that carries the request out.
void save_request(Store& store, const std::string& id, const HandledRequest& request);

}  // namespace steward::billing
