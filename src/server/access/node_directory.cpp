#include "server/access/node_directory.h"

#include "core/base/error.h"
#include "core/os/addresses.h"
#include "core/os/host.h"
#include "core/os/unix_users.h"

namespace steward::server {

void NodeDirectory::update(const Inventory& inventory) {
  std::map<std::string, Node> next;
  const std::lock_guard lock(mutex_);
  for (const NodeRecord& record : inventory.nodes) {
    Node node = nodes_[record.name];
    if (node.host != record.host || node.address != record.address)
      node = {record.host, record.address};
    node.cpus_per_core = record.cpus_per_core();
    next[record.name] = std::move(node);
  }
  nodes_ = std::move(next);
  has_refused_ = false;
}

bool NodeDirectory::has_refused() const {
  const std::lock_guard lock(mutex_);
  return has_refused_;
}

void NodeDirectory::require_node(const std::string& name, const std::string& sender) {
  constexpr auto kBetweenLookups = std::chrono::seconds(30);
  std::unique_lock lock(mutex_);
  if (nodes_.empty()) throw Error("stewardd has not got the list of nodes from slurmctld yet");
  const auto found = nodes_.find(name);
  if (found == nodes_.end()) {
    has_refused_ = true;
    throw Error("Slurm has no node {}; give steward-agent the right --node", excerpt(name));
  }
  if (sender.empty() || contains(found->second.numeric, sender)) return;
  Node node = found->second;
  lock.unlock();
  if (is_loopback(sender) && (node.host == short_host_name() || node.host == host_name())) return;
  // DNS may be slow, so it is asked without the lock, and only about an address that is new.
  if (!node.resolved || time_.steady() - *node.resolved >= kBetweenLookups) {
    node.numeric = resolve_(node.address);
    if (node.host != node.address)
      std::ranges::copy(resolve_(node.host), std::back_inserter(node.numeric));
    node.resolved = time_.steady();
  }
  lock.lock();
  if (const auto still = nodes_.find(name); still != nodes_.end()) still->second = node;
  if (contains(node.numeric, sender)) return;
  has_refused_ = true;
  throw Error(
      "a node may report only for itself, and {} is not an address of {} (NodeAddr={}, "
      "NodeHostName={}). If nodes reach stewardd over another network, set "
      "'{}.check_address: false'",
      sender, name, node.address, node.host, section_);
}

void NodeDirectory::require_agent(const http::Signed& request, const std::string& node,
                                  uint32_t slurmd_user, bool checks_address) {
  if (request.uid != 0 && request.uid != slurmd_user)
    throw Error("only root may report for a node, and this is {}",
                user_name_or_number(request.uid));
  // A client that has hung up has no address.
  const std::string sender = request.sender.empty() ? "an unknown address" : request.sender;
  require_node(node, checks_address ? sender : "");
}

bool NodeDirectory::has_node(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return nodes_.contains(name);
}

uint64_t NodeDirectory::cpus_per_core(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = nodes_.find(name);
  return found == nodes_.end() ? 1 : found->second.cpus_per_core;
}

}  // namespace steward::server
