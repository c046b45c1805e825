#pragma once

#include <mutex>

#include "core/os/file.h"
#include "core/store/sqlite.h"
#include "server/notify/messages.h"

namespace steward::billing {

/// The one writer of the ledger in a directory. Readers need no lock, and never hold it up.
class Ledger {
 public:
  /// Makes or migrates it. Throws if it has a writer, is for another cluster or currency, or has
  /// been lost.
  Ledger(const std::string& directory, notify::Issuer issuer);
  /// For a caller that holds the lock. This makes a ledger even where one has been lost.
  Ledger(const std::string& directory, notify::Issuer issuer, Fd lock);

  static std::string path_in(const std::string& directory) { return directory + "/ledger.db"; }
  static Sql open_for_reading(const std::string& directory);

  const notify::Issuer& issuer() const { return issuer_; }

  /// From any thread. When it returns, all of `work` is on the disk; if it throws, none is.
  template <class Work>
  void write(const Work& work) {
    const std::lock_guard lock(mutex_);
    require_same_file();
    sql_.transaction([&] { work(sql_); });
  }

 private:
  /// SQLite would go on writing to a file that has been removed.
  void require_same_file() const;

  notify::Issuer issuer_;
  Fd lock_;
  std::mutex mutex_;
  Sql sql_;
  FileStamp opened_;
};

/// Times that the ledger keeps about itself. 0 if unset.
enum class Mark : uint8_t {
  began,            ///< What ended earlier is history, for an import.
  followed,         ///< Slurm's accounting has been read up to here.
  reporting_since,  ///< Runs that end from then on get messages.
};
UnixTime read_mark(Sql& sql, Mark mark);
void set_mark(Sql& sql, Mark mark, UnixTime time);

std::string currency_of(Sql& sql);

}  // namespace steward::billing
