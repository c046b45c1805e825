#include "server/fleet/fleet_service.h"

#include "core/model/node_event_columns.h"
#include "core/os/addresses.h"
#include "core/os/unix_users.h"
#include "server/fleet/alerts.h"
#include "server/fleet/history/outages.h"
#include "server/fleet/history/schema.h"
#include "server/fleet/slurm_side.h"
#include "slurm/api/host_list.h"
#include "slurm/client/maintenance.h"
#include "slurm/client/nodes.h"

namespace steward::fleet {
namespace {

using namespace std::chrono_literals;

constexpr const char* kNoRebootProgram =
    "no node can be rebooted, because slurm.conf has no RebootProgram";

void require_no_power_saving(const Strings& nodes) {
  Strings at_risk = slurm::nodes_powered_down_while_drained();
  const std::set<std::string> wanted(nodes.begin(), nodes.end());
  std::erase_if(at_risk, [&](const std::string& node) { return !wanted.contains(node); });
  if (!at_risk.empty())
    throw Error(
        "Slurm's power saving could switch off {} while the command runs; add DRAIN to "
        "SuspendExcStates, or "
        "these nodes to SuspendExcNodes",
        slurm::compress_hosts(at_risk));
}

}  // namespace

FleetService::FleetService(Storage& storage, Settings settings, StoreWriter& outbox,
                           feed::Feed& feed, feed::Problems& problems, slurm::Client& slurm,
                           const TimeSource& time)
    : storage_(storage),
      outbox_(outbox),
      feed_(feed),
      problems_(problems),
      time_(time),
      local_(slurm.settings()),
      writer_(storage.guarded_writer(fleet_schema())),
      nodes_("fleet", addresses_of_host, time),
      follower_(*writer_, problems),
      checks_address_(settings.checks_address),
      settings_(std::move(settings)) {
  writer_->write([&](Store& store) {
    if (const std::string text = read_value(store, "state"); !text.empty())
      state_ = State::deserialize(text);
  });
  follower_.set_interval(settings_.interval);
  feed.add("fleet", *this);
  if (local_.has_accounting) feed.add(follower_);
}

void FleetService::reconfigure(Settings settings) {
  follower_.set_interval(settings.interval);
  checks_address_ = settings.checks_address;
  {
    const std::lock_guard lock(mutex_);
    settings_ = std::move(settings);
  }
  feed_.poll_now(*this);
}

Settings FleetService::settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

std::unique_ptr<Store> FleetService::reader() const { return storage_.reader(fleet_schema()); }

void FleetService::require_known(const std::string& node) {
  const std::unique_ptr<Store> store = reader();
  if (!nodes_.has_node(node) &&
      store->integer("SELECT count(*) FROM fleet_boots WHERE cluster = ? AND node = ?",
                     {store->cluster(), node}) == 0)
    throw Error("Slurm has no node {}", excerpt(node));
}

std::optional<NodeOrder> FleetService::order_of(const std::string& node) const {
  const std::lock_guard lock(mutex_);
  const auto repair = state_.repairs.find(node);
  return repair == state_.repairs.end() ? std::nullopt : repair->second.order();
}

uint64_t FleetService::take_report(const http::Signed& request) {
  auto report = from_row<FleetReport>(request.text);
  nodes_.require_agent(request, report.node, local_.slurmd_user, checks_address_);
  // A later release may have other kinds.
  std::erase_if(report.events, [&](const NodeEvent& event) {
    return event.node != report.node || event.fault > FaultClass::person ||
           (event.kind != NodeEvent::Kind::check && event.kind != NodeEvent::Kind::xid);
  });
  if (report.events.size() > FleetReport::kMostEvents)
    throw Error("the report has too many events");
  if (!report.events.empty())
    writer_->write([&](Store& store) { add_events(store, report.events); });
  {
    const std::lock_guard lock(mutex_);
    agents_[report.node] = {time_.steady(), std::move(report.result)};
  }
  return order_of(report.node).value_or(NodeOrder()).id;
}

NodeOrder FleetService::order_for(const http::Signed& request) {
  nodes_.require_agent(request, request.text, local_.slurmd_user, checks_address_);
  return order_of(request.text).value_or(NodeOrder());
}

bool FleetService::is_reporting(const Agent& agent) const {
  return time_.steady() - agent.reported < 3 * settings_.interval + 10s;
}

void FleetService::check_rollout(const server::Identity& caller, Rollout& rollout) {
  const uint32_t uid = caller.uid.value_or(UINT32_MAX);
  rollout.user = user_name_or_number(uid);
  if (!rollout.command.empty() && uid != 0 && uid != local_.slurm_user)
    throw Error("only root may use --run, because the command runs as root");
  if (!slurm::has_reboot_program()) throw Error("{}", kNoRebootProgram);
  if (!rollout.command.empty()) require_no_power_saving(rollout.waiting);
  Strings unknown;
  Strings without_agent;
  const std::lock_guard lock(mutex_);
  for (const std::string& node : rollout.waiting) {
    if (!nodes_.has_node(node)) unknown.push_back(node);
    if (!agents_.contains(node) || !is_reporting(agents_.at(node))) without_agent.push_back(node);
  }
  if (!unknown.empty())
    throw Error("Slurm has no node {}", excerpt(slurm::compress_hosts(unknown)));
  if (!rollout.command.empty() && !without_agent.empty())
    throw Error("--run needs steward-agent with a 'fleet' section, and none reports from {}",
                slurm::compress_hosts(without_agent));
}

FleetStatus FleetService::control(const server::Identity& caller, FleetRequest request) {
  if (request.action != FleetRequest::Action::status) {
    if (!caller.rights.is_administrator) throw Error("only Slurm's administrators may do that");
    if (request.action == FleetRequest::Action::reboot) check_rollout(caller, request.rollout);
    const std::lock_guard changing(changing_);
    State next = state_;
    apply_request(request, next);
    save(std::move(next), {});
    log::info("fleet: {} by {}", request.action_name(),
              user_name_or_number(caller.uid.value_or(0)));
    feed_.poll_now(*this);
  }
  return status();
}

FleetStatus FleetService::status() const {
  const std::lock_guard lock(mutex_);
  FleetStatus status{settings_.is_enforced,
                     state_.breaker_tripped,
                     {},
                     state_.needing_repair,
                     state_.quarantined,
                     state_.rollout,
                     lacks_reboot_ ? kNoRebootProgram : ""};
  const auto error_of = [&](const std::string& node) {
    return errors_.contains(node) ? errors_.at(node) : "";
  };
  for (const auto& [node, repair] : state_.repairs) {
    const bool needs_agent =
        repair.order() || (repair.step == Repair::Step::draining && !repair.command.empty());
    const bool lacks_agent =
        needs_agent && !(agents_.contains(node) && is_reporting(agents_.at(node)));
    status.work.push_back({node, std::string(repair.step_name()), repair.cause, repair.began,
                           repair.is_rolling(),
                           lacks_agent ? "steward-agent does not report" : error_of(node)});
  }
  for (const auto& [node, run] : state_.scheduled)
    status.work.push_back({node, "validating", "scheduled test " + run.test,
                           static_cast<UnixTime>(run.id / 1000), false, error_of(node)});
  return status;
}

void FleetService::save(State state, std::span<const NodeEvent> events) {
  // Even with no change, this fails if another stewardd has taken over.
  writer_->write([&](Store& store) {
    add_events(store, events);
    if (std::string text = state.serialized(); text != state_.serialized())
      write_value(store, "state", std::move(text));
  });
  const std::lock_guard lock(mutex_);
  state_ = std::move(state);
}

Milliseconds FleetService::on_poll(feed::Poll& poll) {
  const Settings current = settings();
  bool has_acted = false;
  bool has_nodes = false;
  problems_.report("fleet", [&] {
    const Inventory& inventory = poll.inventory();
    has_nodes = true;
    nodes_.update(inventory);
    writer_->write([&](Store& store) { record_nodes(store, inventory, inventory.time); });
    follower_.set_polled(inventory.time);
    // Reports are refused until the nodes are known. Two intervals later, every agent has reported.
    if (!first_poll_) first_poll_ = time_.steady();
    if (time_.steady() - *first_poll_ >= 2 * current.interval) has_acted = act(inventory, current);
  });
  return has_acted || !has_nodes ? std::min<Milliseconds>(current.interval, 3s) : current.interval;
}

Observation FleetService::observe(const Inventory& inventory, const Settings& settings) {
  // The times of boots and reservations come from the controller's clock, and ours may differ.
  Observation seen{.now = inventory.time, .errors = errors_};
  observe_own_work(seen);
  for (const NodeRecord& node : inventory.nodes) seen.nodes[node.name] = node;
  const Clock::time_point now = time_.steady();
  seen.elapsed = std::min(std::chrono::ceil<Milliseconds>(now - last_round_.value_or(now)),
                          2 * settings.interval);
  last_round_ = now;
  seen.black_holes = follower_.take_black_holes();
  const std::lock_guard lock(mutex_);
  for (const auto& [node, agent] : agents_) {
    if (is_reporting(agent)) seen.agents[node] = agent.result;
  }
  return seen;
}

bool FleetService::act(const Inventory& inventory, Settings settings) {
  const Observation seen = observe(inventory, settings);
  lacks_reboot_ = settings.is_enforced && !slurm::has_reboot_program();
  if (lacks_reboot_) settings.is_enforced = false;
  problems_.set("fleet repairs", lacks_reboot_ ? kNoRebootProgram : "");

  std::unique_lock changing(changing_);
  Plan plan = decide(state_, seen, settings);
  // If a crash comes between these two, the alerts are found again, and are not told twice.
  post_alerts(outbox_, settings.notify, std::move(plan.alerts), seen.now);
  save(std::move(plan.state), plan.events);
  changing.unlock();

  for (const NodeEvent& event : plan.events) log::info("fleet: {}: {}", event.node, event.text);
  std::map<std::string, std::string> errors;
  bool has_acted = false;
  for (const Command& command : plan.commands) {
    try {
      carry_out(command, seen, settings);
      has_acted = true;
    } catch (const Error& error) {
      errors[command.node.empty() ? command.text : command.node] = error.what();
    }
  }
  problems_.set(
      "fleet commands",
      errors.empty() ? "" : fmt::format("{}: {}", errors.begin()->first, errors.begin()->second));
  const std::lock_guard lock(mutex_);
  errors_ = std::move(errors);
  return has_acted;
}

}  // namespace steward::fleet
