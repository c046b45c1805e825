#pragma once

#include "core/cli/table.h"
#include "server/client/bill_request.h"

namespace steward::commands {

struct BillOptions {
  std::string config;
  billing::Request request;
  cli::Format format = cli::Format::text;
  std::string directory;  ///< For invoices.
};

/// Returns 1 if `reconcile` finds a difference or `status` finds a problem.
int bill(BillOptions options);

// In bill_files.cpp. These work on the ledger's host, and not through stewardd.
/// `keep` is the number of copies to keep. With 0, the file must be new.
int back_up_ledger(const std::string& config, const std::string& path, unsigned keep);
int restore_ledger(const std::string& config, const std::string& path);
int start_new_ledger(const std::string& config);
/// Moves this cluster's data from SQLite to the PostgreSQL database at `url`.
int migrate_ledger(const std::string& config, const std::string& url);

}  // namespace steward::commands
