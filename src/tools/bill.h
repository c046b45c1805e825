#pragma once

#include "billing/request.h"
#include "terminal/table.h"

namespace steward::tools {

struct BillOptions {
  std::string config;
  billing::Request request;
  terminal::Format format = terminal::Format::text;
};

/// Returns 1 if `reconcile` finds a difference or `status` a trouble.
int bill(BillOptions options);
int back_up_ledger(const std::string& config, const std::string& path);

}  // namespace steward::tools
