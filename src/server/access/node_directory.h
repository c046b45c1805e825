#pragma once

#include <map>
#include <mutex>

#include "core/base/time_source.h"
#include "core/http/server.h"
#include "core/model/node_record.h"

namespace steward::server {

/// The cluster's nodes, as far as agents' reports need them. Any thread may call this.
class NodeDirectory {
 public:
  using Resolver = std::function<Strings(const std::string& host)>;

  /// `section` has the key check_address, which an error names.
  NodeDirectory(const char* section, Resolver resolve, const TimeSource& time)
      : section_(section), resolve_(std::move(resolve)), time_(time) {}

  void update(const Inventory& inventory);

  /// Throws unless Slurm has this node, and `sender` is one of its addresses or is empty.
  void require_node(const std::string& name, const std::string& sender);
  /// Throws unless the request is from root or SlurmdUser, and with `checks_address` from that
  /// node.
  void require_agent(const http::Signed& request, const std::string& node, uint32_t slurmd_user,
                     bool checks_address);
  /// Whether require_node() has refused a node since the last update, which may be out of date.
  bool has_refused() const;

  bool has_node(const std::string& name) const;
  /// 1 for an unknown node.
  uint64_t cpus_per_core(const std::string& name) const;

 private:
  struct Node {
    std::string host;
    std::string address;
    uint64_t cpus_per_core = 1;
    Strings numeric;
    std::optional<Clock::time_point> resolved;
  };

  const char* section_;
  const Resolver resolve_;
  const TimeSource& time_;
  mutable std::mutex mutex_;
  std::map<std::string, Node> nodes_;
  bool has_refused_ = false;
};

}  // namespace steward::server
