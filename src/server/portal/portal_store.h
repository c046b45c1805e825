#pragma once

#include <atomic>

#include "core/store/storage.h"

namespace steward::portal {

const Schema& portal_schema();

/// The portal's tables. They are created at the first login, so a site that does not use the portal
/// pays nothing for it. Any thread may call this.
class PortalStore final : public StoreWriter {
 public:
  explicit PortalStore(Storage& storage);

  bool is_in_use() const { return is_allowed_ && has_begun_; }
  void allow(bool is_allowed) { is_allowed_ = is_allowed; }
  /// Does nothing the second time. Throws if the tables cannot be written.
  void begin_use(UnixTime now);

  // These two need begin_use().
  void write(const std::function<void(Store&)>& work) override { writer()->write(work); }
  std::unique_ptr<Store> reader();

 private:
  std::shared_ptr<StoreWriter> writer();

  Storage& storage_;
  std::atomic<bool> is_allowed_ = true;
  std::atomic<bool> has_begun_ = false;
  std::mutex mutex_;
  std::shared_ptr<StoreWriter> writer_;
};

}  // namespace steward::portal
