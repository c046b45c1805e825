#include "policy/workbench/site.h"

#include <unistd.h>

#include <cstdlib>

#include "core/config/config_files.h"
#include "core/os/unix_users.h"
#include "policy/workbench/description.h"
#include "slurm/client/client.h"
#include "slurm/client/cluster_queries.h"

namespace steward::workbench {
namespace {

constexpr std::string_view kOtherWay =
    "Without a cluster, describe one under 'cluster:' in a test file.";

/// libslurm exits with 1 if it finds no configuration, and our 1 means "rejected".
slurm::ClientSettings real_client_settings() {
  if (const std::string chosen = environment_or("SLURM_CONF", "");
      !chosen.empty() && !file_exists(chosen))
    throw Error("SLURM_CONF names {}, which does not exist", chosen);
  static bool is_reading = true;
  std::atexit([] {
    if (!is_reading) return;
    fmt::print(stderr, "steward: cannot read Slurm's configuration. {}\n", kOtherWay);
    _exit(2);
  });
  slurm::ClientSettings settings = slurm::client_settings();
  is_reading = false;
  return settings;
}

}  // namespace

Site::Site(const Yaml& file)
    : is_cluster_described_(file.has("cluster")),
      are_users_described_(is_cluster_described_ || file.has("users")) {
  if (is_cluster_described_) {
    const Yaml cluster = file["cluster"];
    cluster.allow_only({"name", "partitions", "reservations", "qos", "gres", "accounts"});
    clients_.cluster = describe_cluster_name(cluster["name"]);
    clients_.gres_types = describe_gres_types(cluster["gres"]);
    cluster_ = std::make_shared<Cluster>(describe_partitions(cluster["partitions"]));
    reservations_ = std::make_shared<std::vector<Reservation>>(
        describe_reservations(cluster["reservations"], *cluster_));
    accounting_.qos_priorities = describe_qos(cluster["qos"]);
    accounts_ = describe_accounts(cluster["accounts"]);
  } else {
    clients_ = real_client_settings();
    default_memory_ = slurm::default_memory();
  }
  if (!are_users_described_) return;
  for (Person& person : describe_users(file["users"], accounting_)) {
    const std::string name = person.user->name;
    if (first_user_.empty()) first_user_ = name;
    people_.emplace(name, std::move(person));
  }
}

void Site::load() {
  if (cluster_) return;
  try {
    Cluster cluster = slurm::load_partitions();
    slurm::ShapesByPartition shapes = slurm::load_node_shapes();
    for (Partition& partition : cluster.partitions) partition.shapes = shapes[partition.name];
    reservations_ = std::make_shared<std::vector<Reservation>>(slurm::load_reservations());
    cluster_ = std::make_shared<Cluster>(std::move(cluster));
  } catch (const Error& error) {
    throw Error("{}. {}", error.what(), kOtherWay);
  }
}

std::shared_ptr<const std::vector<Reservation>> Site::reservations(UnixTime now) const {
  if (!is_cluster_described_) return reservations_;
  auto moved = std::make_shared<std::vector<Reservation>>(*reservations_);
  for (Reservation& reservation : *moved) {
    reservation.start += static_cast<uint64_t>(now);
    reservation.end += static_cast<uint64_t>(now);
    reservation.for_scripts = slurm::as_scripts_see(reservation);
  }
  return moved;
}

const AccountTree& Site::accounts() {
  if (!accounts_)
    accounts_ =
        slurm::has_accounting() ? slurm::live_client().connect()->account_tree() : AccountTree();
  return *accounts_;
}

const Person& Site::person(const std::string& name) {
  const auto found = people_.find(name.empty() && are_users_described_ ? first_user_ : name);
  if (found != people_.end()) return found->second;
  if (!are_users_described_) return real_person(name);
  Strings names;
  for (const auto& known : people_) names.push_back(known.first);
  throw Error("there is no user {} under 'users', only {}", excerpt(name), join(names, ", "));
}

const Person& Site::real_person(const std::string& name) {
  std::optional<UnixUser> user = name.empty() ? find_user(getuid()) : find_user(name);
  if (const auto uid = parse_number(name); !user && uid && *uid <= UINT32_MAX)
    user = find_user(static_cast<uid_t>(*uid));
  if (!user) throw Error("this machine knows no user {}", excerpt(name));
  if (slurm::has_accounting()) slurm::load_accounting(user->name, accounting_);
  if (user->uid == 0 || user->uid == slurm::slurm_user()) accounting_.operators.insert(user->uid);
  return people_[name] = {
             user->uid, user->gid, user->home,
             std::make_shared<policy::User>(policy::User{user->name, groups_of(*user)})};
}

}  // namespace steward::workbench
