#pragma once

#include <mutex>

#include "core/base/time_source.h"
#include "core/os/file.h"
#include "core/store/sqlite.h"

namespace steward::billing {

/// The one writer of the ledger in a directory. Readers need no lock, and never block the writer.
class Ledger final : public StoreWriter {
 public:
  /// A ledger keeps the values with which it was created.
  struct Labels {
    std::string cluster;
    std::string currency;
  };

  /// Creates or migrates the ledger. Throws if it has another writer, has other labels, or was
  /// lost.
  Ledger(const std::string& directory, const Labels& labels,
         const TimeSource& time = system_time());
  /// For a caller that holds the lock. This creates a ledger even where one was lost.
  Ledger(const std::string& directory, Labels labels, Fd lock,
         const TimeSource& time = system_time());

  static std::string path_in(const std::string& directory) { return directory + "/ledger.db"; }
  static Sqlite open_for_reading(const std::string& directory);

  const Labels& labels() const { return labels_; }
  const TimeSource& time() const { return time_; }

  /// Any thread may call this. When it returns, the changes are on the disk.
  void write(const std::function<void(Store&)>& work) override;

 private:
  Labels labels_;
  const TimeSource& time_;
  Fd lock_;
  std::mutex mutex_;
  Sqlite store_;
  FileStamp opened_;
};

/// Times that the ledger keeps about itself. 0 if unset.
enum class Mark : uint8_t {
  began,            ///< Runs that ended earlier are charged only by an import.
  followed,         ///< Slurm's accounting has been read up to here.
  reporting_since,  ///< Runs that end from then on get messages.
};
UnixTime read_mark(Store& store, Mark mark);
void set_mark(Store& store, Mark mark, UnixTime time);

Ledger::Labels labels_of(Store& store);

}  // namespace steward::billing
