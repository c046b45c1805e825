#include <simdjson.h>

#include "core/base/error.h"
#include "policy/engine/record.h"

namespace steward::policy {
namespace {

using Json = simdjson::dom::element;

std::optional<Json> member(Json object, std::string_view key) {
  Json value;
  return object[key].get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

std::string text(Json object, std::string_view key) {
  const auto value = member(object, key);
  return value ? std::string(value->get_string().value()) : "";
}

bool flag(Json object, std::string_view key) {
  const auto value = member(object, key);
  return value && value->get_bool().value();
}

uint64_t count(Json value) { return value.is_string() ? kUnlimited : value.get_uint64().value(); }

Number optional_count(Json object, std::string_view key) {
  const auto value = member(object, key);
  return value ? count(*value) : Number();
}

template <class Read>
auto list(Json object, std::string_view key, const Read& read) {
  std::vector<decltype(read(object))> items;
  if (const auto value = member(object, key)) {
    for (const simdjson::dom::array array = value->get_array().value(); const Json item : array)
      items.push_back(read(item));
  }
  return items;
}

Strings texts(Json object, std::string_view key) {
  return list(object, key, [](Json item) { return std::string(item.get_string().value()); });
}

/// An absent key reads as the first name.
template <class Enum, size_t kSize>
Enum named(Json object, std::string_view key, const std::array<std::string_view, kSize>& names) {
  const std::string name = text(object, key);
  const auto found = name.empty() ? names.begin() : std::ranges::find(names, name);
  if (found == names.end()) throw Error("unknown {} '{}'", key, printable(name));
  return static_cast<Enum>(found - names.begin());
}

FieldValue read_value(const Field& field, Json value) {
  if (value.is_null()) return {};
  if (field.text != nullptr) return std::string(value.get_string().value());
  return count(value);
}

JobSpec read_spec(Json json) {
  JobSpec spec;
  for (const simdjson::dom::object object = json.get_object().value(); const auto entry : object) {
    // A later release may know more fields.
    if (const Field* field = find_field(entry.key))
      field->set(spec, read_value(*field, entry.value));
  }
  return spec;
}

Request read_request(Json json) {
  Request request{
      .spec = read_spec(json["job"]),
      .kind = text(json, "kind") == name_of(JobKind::batch) ? JobKind::batch : JobKind::interactive,
      .owner = static_cast<uint32_t>(count(json["owner"])),
      .sender = static_cast<uint32_t>(count(json["sender"])),
      .component = optional_count(json, "component"),
      .other_components = list(json, "other_components", read_spec),
  };
  if (const auto update = member(json, "update")) {
    request.update = std::make_shared<Request::Update>(Request::Update{
        .job_id = static_cast<uint32_t>(count((*update)["job_id"])),
        .before = read_spec((*update)["before"]),
        .submitted_without_partition = flag(*update, "submitted_without_partition"),
        .may_stop_halfway = flag(*update, "may_stop_halfway"),
    });
  }
  return request;
}

AllocationSettings read_allocation(const std::optional<Json>& json) {
  if (!json) return {};
  AllocationSettings settings{
      .unit = named<AllocationSettings::Unit>(*json, "unit", AllocationSettings::kUnitNames),
      .one_task_per_core = flag(*json, "one_task_per_core"),
      .tasks_follow_cpus = flag(*json, "tasks_follow_cpus"),
      .allocates_memory = flag(*json, "memory")};
  for (const auto& [name, number] : kAllocationNumbers)
    settings.*number = optional_count(*json, name).value_or(0);
  return settings;
}

NodeShape read_shape(Json json) {
  const auto at_least_one = [&](std::string_view key) {
    return std::max<uint64_t>(optional_count(json, key).value_or(1), 1);
  };
  return {count(json["cpus"]), count(json["memory"]), count(json["gpus"]),
          at_least_one("cpus_per_core"), at_least_one("sockets")};
}

Partition read_partition(Json json) {
  return {
      .name = text(json, "name"),
      .is_default = flag(json, "default"),
      .takes_jobs = flag(json, "takes_jobs"),
      .exclusive = flag(json, "exclusive"),
      .is_public = flag(json, "public"),
      .alternate = text(json, "alternate"),
      .default_time = optional_count(json, "default_time"),
      .max_time = count(json["max_time"]),
      .max_nodes = count(json["max_nodes"]),
      .total_nodes = count(json["nodes"]),
      .total_cpus = count(json["cpus"]),
      .shapes = list(json, "shapes", read_shape),
      .are_shapes_known = member(json, "shapes").has_value(),
      .allocation = read_allocation(member(json, "allocation")),
  };
}

/// An earlier release wrote `cpu_grain` and Slurm's defaults among the rates of each partition.
Cluster read_priced_partitions(Json budget, const Cluster& cluster) {
  Cluster priced;
  for (const Partition& recorded : cluster.partitions) {
    const auto rates = member(budget["partitions"], recorded.name);
    const Number grain = rates ? optional_count(*rates, "cpu_grain") : Number();
    if (!grain || recorded.allocation != AllocationSettings()) continue;
    Partition& partition = priced.partitions.emplace_back(recorded);
    partition.allocation = read_allocation(rates);
    if (grain == kUnlimited) {
      partition.allocation.unit = AllocationSettings::Unit::node;
    } else {
      for (NodeShape& shape : partition.shapes) shape.cpus_per_core = std::max<uint64_t>(*grain, 1);
    }
  }
  return priced;
}

std::pair<std::string, JobTotals> read_user_totals(Json json) {
  JobTotals totals{.jobs = count(json["jobs"]),
                   .size = {.memory = optional_count(json, "memory")},
                   .is_exact = !flag(json, "at_most")};
  for (const auto& [name, number] : kTotalNumbers) totals.size.*number = count(json[name]);
  return {text(json, "scope"), totals};
}

Context read_context(Json json, int64_t time) {
  Context context{.time = time, .sender_is_operator = flag(json, "operator")};
  if (member(json, "partitions"))
    context.cluster = std::make_shared<Cluster>(
        Cluster{list(json, "partitions", read_partition), !flag(json, "no_requeue")});
  if (member(json, "reservations")) {
    context.reservations =
        std::make_shared<std::vector<Reservation>>(list(json, "reservations", [](Json each) {
          return Reservation{text(each, "name"), text(each, "partition"), count(each["start"]),
                             count(each["end"]), texts(each, "closes")};
        }));
  }
  if (const auto user = member(json, "user")) {
    context.user = std::make_shared<User>(
        User{text(*user, "name"), texts(*user, "groups"), text(*user, "error")});
  }
  if (const auto defaults = member(json, "defaults")) {
    context.defaults = AccountingDefaults{text(*defaults, "account"), text(*defaults, "qos")};
  }
  context.memberships = list(json, "memberships", [](Json each) {
    return Membership{text(each, "account"), flag(each, "member"), text(each, "error")};
  });
  if (const auto lineages = member(json, "lineages")) {
    for (const simdjson::dom::object all = lineages->get_object().value(); const auto entry : all)
      context.lineages.known[std::string(entry.key)] = texts(*lineages, entry.key);
  }
  for (auto& totals : list(json, "user_totals", read_user_totals))
    context.user_totals.known.insert(std::move(totals));
  if (const auto use = member(json, "recent_use")) {
    context.recent_use =
        RecentUse{count((*use)["runs"]), count((*use)["memory_on_node"]),
                  (*use)["seconds"].get_int64().value(), (*use)["busy_cpus"].get_double().value(),
                  flag(*use, "idle_gpus")};
  }
  context.tasks_updated = optional_count(json, "tasks_updated").value_or(1);
  context.funds = Funds{.starts_rerun = flag(json, "starts_rerun")};
  if (const auto budget = member(json, "budget")) {
    context.funds->budget = std::make_shared<Budget>(Budget::parse(simdjson::minify(*budget)));
    if (context.cluster)
      context.funds->priced_partitions = read_priced_partitions(*budget, *context.cluster);
  }
  return context;
}

Edit read_edit(Json json) {
  const Field* field = find_field(text(json, "field"));
  if (field == nullptr)
    throw Error("an edit of the unknown field '{}'", printable(text(json, "field")));
  return {field, read_value(*field, json["from"]), read_value(*field, json["to"])};
}

ScriptValue script_value(Json object, std::string_view key) {
  const auto value = member(object, key);
  if (!value || value->is_null()) return {};
  if (value->is_string()) return std::string(value->get_string().value());
  return value->get_double().value();
}

Assignment read_assignment(Json json) {
  return {text(json, "field"), script_value(json, "from"), script_value(json, "to")};
}

int error_code(Json object) {
  const auto value = member(object, "error_code");
  return value ? static_cast<int>(value->get_int64().value()) : 0;
}

Step read_step(Json json) {
  return {
      .rule = text(json, "rule"),
      .mode = named<Mode>(json, "mode", kModeNames),
      .outcome = named<Outcome>(json, "outcome", kOutcomeNames),
      .keeps_edits = flag(json, "keeps_edits"),
      .error_code = error_code(json),
      .reason = text(json, "reason"),
      .edits = list(json, "edits", read_edit),
      .assignments = list(json, "assignments", read_assignment),
      .offered_partitions = texts(json, "offered_partitions"),
      .for_user = texts(json, "for_user"),
      .for_log = texts(json, "for_log"),
      .accounts_to_join = texts(json, "accounts_to_join"),
      .nanoseconds = count(json["ns"]),
  };
}

Decision read_decision(Json json) {
  return {
      .answer = named<Answer>(json, "answer", kAnswerNames),
      .refusal = named<Refusal>(json, "refusal", kRefusalNames),
      .error_code = error_code(json),
      .rule = text(json, "rule"),
      .reason = text(json, "reason"),
      .steps = list(json, "steps", read_step),
      .dropped = list(json, "dropped",
                      [](Json each) {
                        return DroppedPartition{text(each, "partition"), text(each, "rule"),
                                                text(each, "reason")};
                      }),
  };
}

}  // namespace

Record read_record(std::string_view line) {
  static thread_local simdjson::dom::parser parser;
  try {
    const Json json = parser.parse(line.data(), line.size());
    if (const uint64_t version = count(json["version"]); version != Record::kFormatVersion) {
      throw Error("the decision is in format {}, and this Steward reads format {}", version,
                  Record::kFormatVersion);
    }
    return {read_request(json["request"]), read_context(json["context"], json["time"].get_int64()),
            read_decision(json["decision"])};
  } catch (const simdjson::simdjson_error& error) {
    throw Error("not a decision: {}", error.what());
  }
}

}  // namespace steward::policy
