#pragma once

#include "core/base/time_source.h"
#include "core/store/storage.h"
#include "server/billing/ledger/clusters.h"

namespace steward::billing {

/// The one writer of a cluster's part of the ledger. Readers need no lock, and never block it.
class Ledger final : public StoreWriter {
 public:
  enum class IfLost : uint8_t { refuse, start_again };

  /// Creates or migrates the ledger. Throws if it has another writer or another currency. With an
  /// empty `currency`, for a site that has no billing, only the outbox may be used.
  Ledger(Storage& storage, const std::string& currency, const TimeSource& time = system_time(),
         IfLost if_lost = IfLost::refuse);

  static std::string path_in(const std::string& directory) { return directory + "/ledger.db"; }
  /// Throws unless the ledger exists and has the latest version.
  static std::unique_ptr<Store> open_for_reading(const Storage& storage);

  const std::string& cluster() const { return cluster_; }
  const TimeSource& time() const { return time_; }

  /// Any thread may call this. When it returns, the changes are on the disk.
  void write(const std::function<void(Store&)>& work) override;

 private:
  std::string cluster_;
  const TimeSource& time_;
  // These three are only for SQLite.
  std::string path_;
  FileStamp opened_;
  Fd lock_;

  std::shared_ptr<StoreWriter> writer_;
};

}  // namespace steward::billing
