#include "policy/engine/record.h"

namespace steward::policy {
namespace {

void write_count(JsonWriter& json, uint64_t count) {
  // 2^64-1 would not survive a reader that keeps numbers as doubles.
  if (count == kUnlimited) {
    json.text("unlimited");
  } else {
    json.number(count);
  }
}

void write_value(JsonWriter& json, const FieldValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    json.text(*text);
  } else if (const auto* count = std::get_if<uint64_t>(&value)) {
    write_count(json, *count);
  } else {
    json.null();
  }
}

void write_unless_empty(JsonWriter& json, std::string_view key, const std::string& text) {
  if (!text.empty()) json.key(key).text(text);
}

void write_unless_empty(JsonWriter& json, std::string_view key, const Strings& texts) {
  if (!texts.empty()) json.key(key).texts(texts);
}

void write_spec(JsonWriter& json, const JobSpec& spec) {
  json.object([&] {
    for (const Field& field : job_fields()) {
      if (field.is_set(spec)) write_value(json.key(field.name), field.get(spec));
    }
  });
}

void write_request(JsonWriter& json, const Request& request) {
  json.key("kind").text(name_of(request.kind));
  json.key("owner").number(request.owner);
  json.key("sender").number(request.sender);
  if (request.component) json.key("component").number(*request.component);
  write_spec(json.key("job"), request.spec);
  if (!request.other_components.empty())
    json.key("other_components").array(request.other_components, [&](const JobSpec& other) {
      write_spec(json, other);
    });
  if (!request.update) return;
  json.key("update").object([&] {
    json.key("job_id").number(request.update->job_id);
    json.key("submitted_without_partition").boolean(request.update->submitted_without_partition);
    json.key("may_stop_halfway").boolean(request.update->may_stop_halfway);
    write_spec(json.key("before"), request.update->before);
  });
}

void write_allocation(JsonWriter& json, const AllocationSettings& settings) {
  json.key("unit").text(AllocationSettings::kUnitNames[static_cast<size_t>(settings.unit)]);
  if (settings.one_task_per_core) json.key("one_task_per_core").boolean(true);
  if (settings.tasks_follow_cpus) json.key("tasks_follow_cpus").boolean(true);
  if (settings.allocates_memory) json.key("memory").boolean(true);
  for (const auto& [name, member] : kAllocationNumbers) {
    if (settings.*member != 0) json.key(name).number(settings.*member);
  }
}

void write_partition(JsonWriter& json, const Partition& partition) {
  json.key("name").text(partition.name);
  json.key("default").boolean(partition.is_default);
  json.key("takes_jobs").boolean(partition.takes_jobs);
  json.key("exclusive").boolean(partition.exclusive);
  json.key("public").boolean(partition.is_public);
  write_unless_empty(json, "alternate", partition.alternate);
  if (partition.default_time) write_count(json.key("default_time"), *partition.default_time);
  write_count(json.key("max_time"), partition.max_time);
  write_count(json.key("max_nodes"), partition.max_nodes);
  json.key("nodes").number(partition.total_nodes);
  json.key("cpus").number(partition.total_cpus);
  if (partition.allocation != AllocationSettings())
    json.key("allocation").object([&] { write_allocation(json, partition.allocation); });
  if (!partition.are_shapes_known) return;
  json.key("shapes").array(partition.shapes, [&](const NodeShape& shape) {
    json.object([&] {
      json.key("cpus").number(shape.cpus);
      json.key("memory").number(shape.memory);
      json.key("gpus").number(shape.gpus);
      if (shape.cpus_per_core != 1) json.key("cpus_per_core").number(shape.cpus_per_core);
      if (shape.sockets != 1) json.key("sockets").number(shape.sockets);
    });
  });
}

std::vector<Reservation> reservations_involved(const Record& record) {
  std::vector<Reservation> involved;
  if (!record.context.reservations) return involved;
  for (const Reservation& reservation : *record.context.reservations) {
    if (reservation.name == record.request.spec.reservation || !reservation.closes.empty())
      involved.push_back(reservation);
  }
  return involved;
}

std::vector<const Partition*> partitions_involved(const Record& record) {
  const Cluster& cluster = *record.context.cluster;
  std::vector<const Partition*> involved;
  const auto add = [&](std::string_view names) {
    for (const std::string_view name : split(names, ",")) {
      const Partition* next = cluster.find(name);
      for (; next != nullptr && !contains(involved, next); next = cluster.find(next->alternate))
        involved.push_back(next);
    }
  };
  add(text_of(record.request.spec.partition));
  if (record.request.update) add(text_of(record.request.update->before.partition));
  for (const JobSpec& other : record.request.other_components) add(text_of(other.partition));
  for (const Step& step : record.decision.steps) {
    for (const std::string& name : step.offered_partitions) add(name);
    for (const Edit& edit : step.edits) {
      if (edit.field->text == &JobSpec::partition) add(to_string(edit.to));
    }
  }
  for (const Reservation& reservation : reservations_involved(record)) add(reservation.partition);
  if (const Partition* fallback = cluster.default_partition()) add(fallback->name);
  return involved;
}

void write_accounting(JsonWriter& json, const Context& context) {
  if (context.defaults) {
    json.key("defaults").object([&] {
      write_unless_empty(json, "account", context.defaults->account);
      write_unless_empty(json, "qos", context.defaults->qos);
    });
  }
  if (!context.lineages.known.empty()) {
    json.key("lineages").object([&] {
      for (const auto& [account, lineage] : context.lineages.known)
        json.key(account).texts(lineage);
    });
  }
  if (context.memberships.empty()) return;
  json.key("memberships").array(context.memberships, [&](const Membership& membership) {
    json.object([&] {
      json.key("account").text(membership.account);
      json.key("member").boolean(membership.is_member);
      write_unless_empty(json, "error", membership.error);
    });
  });
}

/// Writes only the accounts and partitions that are relevant to the job, with reservations
/// subtracted.
void write_funds(JsonWriter& json, const Record& record) {
  const Funds& funds = *record.context.funds;
  Budget part{.time = funds.budget->time,
              .recent_since = funds.budget->recent_since,
              .tariff = funds.budget->tariff};
  const std::vector<const Partition*> partitions = partitions_involved(record);
  std::erase_if(part.tariff.partitions, [&](const auto& rates) {
    return !contains(partitions, record.context.cluster->find(rates.first));
  });
  const auto add = [&](std::string_view name) {
    const std::string account = lowercase(name);
    const uint32_t owner = record.request.owner;
    const auto left = [&](std::optional<uint32_t> uid) {
      return funds.available_to(account, uid, record.context.time / 1000,
                                std::numeric_limits<UnixTime>::max());
    };
    if (const Budget::Funds whole = left(std::nullopt); whole.settled)
      part.accounts[account] = whole;
    if (const Budget::Funds cap = left(owner); cap.settled || !cap.later.empty())
      part.caps[account][owner] = cap;
    const Strings lineage = funds.budget->association_of(account, {}).accounts;
    for (size_t index = 0; index < lineage.size(); ++index)
      part.tree.parents[lineage[index]] = index + 1 < lineage.size() ? lineage[index + 1] : "";
  };
  add(text_of(record.request.spec.account));
  if (record.request.update) add(text_of(record.request.update->before.account));
  if (record.context.defaults) add(record.context.defaults->account);
  for (const Step& step : record.decision.steps) {
    for (const Edit& edit : step.edits) {
      if (edit.field->text == &JobSpec::account) add(to_string(edit.to));
    }
  }
  std::erase_if(part.tariff.special_prices.lines, [&](const PriceList::Line& line) {
    return !line.account.empty() && !part.tree.parents.contains(line.account);
  });
  part.write(json.key("budget"));
  if (funds.starts_rerun) json.key("starts_rerun").boolean(true);
}

void write_user_totals(JsonWriter& json, const UserTotals& totals) {
  json.key("user_totals").array(totals.known, [&](const auto& entry) {
    json.object([&] {
      json.key("scope").text(entry.first);
      json.key("jobs").number(entry.second.jobs);
      for (const auto& [name, member] : kTotalNumbers)
        write_count(json.key(name), entry.second.size.*member);
      if (const Number memory = entry.second.size.memory) write_count(json.key("memory"), *memory);
      if (!entry.second.is_exact) json.key("at_most").boolean(true);
    });
  });
}

void write_context(JsonWriter& json, const Record& record) {
  const Context& context = record.context;
  if (context.sender_is_operator) json.key("operator").boolean(true);
  if (context.user) {
    json.key("user").object([&] {
      write_unless_empty(json, "name", context.user->name);
      write_unless_empty(json, "groups", context.user->groups);
      write_unless_empty(json, "error", context.user->error);
    });
  }
  write_accounting(json, context);
  if (!context.user_totals.known.empty()) write_user_totals(json, context.user_totals);
  if (const auto& use = context.recent_use) {
    json.key("recent_use").object([&] {
      json.key("runs").number(use->runs);
      json.key("memory_on_node").number(use->mebibytes_on_node);
      json.key("seconds").integer(use->seconds);
      json.key("busy_cpus").real(use->busy_cpus);
      if (use->had_only_idle_gpus) json.key("idle_gpus").boolean(true);
    });
  }
  if (context.tasks_updated != 1) json.key("tasks_updated").number(context.tasks_updated);
  if (context.cluster && !context.cluster->requeues_by_default)
    json.key("no_requeue").boolean(true);
  if (context.cluster && context.funds && context.funds->budget) write_funds(json, record);
  if (context.cluster) {
    json.key("partitions").array(partitions_involved(record), [&](const Partition* partition) {
      json.object([&] { write_partition(json, *partition); });
    });
  }
  if (context.reservations) {
    json.key("reservations")
        .array(reservations_involved(record), [&](const Reservation& reservation) {
          json.object([&] {
            json.key("name").text(reservation.name);
            write_unless_empty(json, "partition", reservation.partition);
            json.key("start").number(reservation.start);
            json.key("end").number(reservation.end);
            write_unless_empty(json, "closes", reservation.closes);
          });
        });
  }
}

void write_script_value(JsonWriter& json, const ScriptValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    json.text(*text);
  } else if (const auto* number = std::get_if<double>(&value)) {
    json.real(*number);
  } else {
    json.null();
  }
}

void write_assignments(JsonWriter& json, const Step& step) {
  json.key("assignments").array(step.assignments, [&](const Assignment& assignment) {
    json.object([&] {
      json.key("field").text(assignment.field);
      if (assignment.is_private()) return;
      write_script_value(json.key("from"), assignment.from);
      write_script_value(json.key("to"), assignment.to);
    });
  });
}

void write_step(JsonWriter& json, const Step& step) {
  json.key("rule").text(step.rule);
  if (step.mode != Mode::enforce) json.key("mode").text(name_of(step.mode));
  json.key("outcome").text(name_of(step.outcome));
  if (step.error_code != 0) json.key("error_code").real(step.error_code);
  write_unless_empty(json, "reason", step.reason);
  if (step.keeps_edits) json.key("keeps_edits").boolean(true);
  if (!step.edits.empty()) {
    json.key("edits").array(step.edits, [&](const Edit& edit) {
      json.object([&] {
        json.key("field").text(edit.field->name);
        write_value(json.key("from"), edit.from);
        write_value(json.key("to"), edit.to);
      });
    });
  }
  if (!step.assignments.empty()) write_assignments(json, step);
  write_unless_empty(json, "offered_partitions", step.offered_partitions);
  write_unless_empty(json, "for_user", step.for_user);
  write_unless_empty(json, "for_log", step.for_log);
  write_unless_empty(json, "accounts_to_join", step.accounts_to_join);
  if (step.reserved != Money()) json.key("reserved").text(step.reserved.text());
  json.key("ns").number(step.nanoseconds);
}

void write_decision(JsonWriter& json, const Decision& decision) {
  json.key("answer").text(name_of(decision.answer));
  if (decision.answer == Answer::reject)
    json.key("refusal").text(kRefusalNames[static_cast<size_t>(decision.refusal)]);
  if (decision.error_code != 0) json.key("error_code").real(decision.error_code);
  write_unless_empty(json, "rule", decision.rule);
  write_unless_empty(json, "reason", decision.reason);
  json.key("steps").array(decision.steps,
                          [&](const Step& step) { json.object([&] { write_step(json, step); }); });
  if (decision.dropped.empty()) return;
  json.key("dropped").array(decision.dropped, [&](const DroppedPartition& dropped) {
    json.object([&] {
      json.key("partition").text(dropped.name);
      json.key("rule").text(dropped.rule);
      json.key("reason").text(dropped.reason);
    });
  });
}

}  // namespace

void write_record(const Record& record, JsonWriter& json) {
  json.object([&] {
    json.key("version").number(Record::kFormatVersion);
    json.key("time").number(static_cast<uint64_t>(record.context.time));
    json.key("request").object([&] { write_request(json, record.request); });
    json.key("context").object([&] { write_context(json, record); });
    json.key("decision").object([&] { write_decision(json, record.decision); });
  });
}

void write_record(const Record& record, std::string& out) {
  JsonWriter json(out);
  write_record(record, json);
  out += '\n';
}

}  // namespace steward::policy
