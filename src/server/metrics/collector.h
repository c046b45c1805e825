#pragma once

#include <memory>

#include "core/os/worker.h"
#include "server/metrics/snapshot.h"

namespace steward::metrics {

/// Keeps the one snapshot. The controller and slurmdbd each have a thread, so that one that hangs
/// holds up nothing else.
class Collector {
 public:
  struct Hooks {
    /// Empty if the site has no billing.
    std::function<Books()> read_books;
    /// After each reading of the controller, with what may be shown; from one thread.
    std::function<void(const std::shared_ptr<const Snapshot>&, const Settings&)> publish;
  };

  Collector(Settings settings, Hooks hooks);
  void reconfigure(Settings settings);

 private:
  Milliseconds read_controller();
  Milliseconds read_accounting();
  void read_own_files(const Settings& settings);
  template <class Value, class Read>
  void renew(std::string_view name, Source<Value>& source, const Read& read);
  Settings settings() const;

  const Hooks hooks_;
  mutable std::mutex mutex_;
  Settings settings_;
  Snapshot whole_;
  Privacy controllers_privacy_;
  std::optional<Privacy> accountings_privacy_;
  std::map<std::string_view, std::string> failures_;
  EfficiencyWindow window_;
  Clock::time_point accounting_read_;
  std::optional<Worker> controller_;
  std::optional<Worker> accounting_;
};

}  // namespace steward::metrics
