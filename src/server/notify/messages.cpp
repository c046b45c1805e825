#include "server/notify/messages.h"

#include "core/base/json_writer.h"

namespace steward::notify {
namespace {

template <class Fields>
Message message(std::string type, const JobRun& run, std::string_view suffix,
                const Fields& write_fields) {
  Message made{fmt::format("{}-{}-{}-{}", run.cluster, run.job_id, run.submit, suffix),
               std::move(type)};
  JsonWriter json(made.body);
  json.object([&] { write_fields(json); });
  return made;
}

void write_start(JsonWriter& json, const JobRun& run, std::optional<Factor> factor) {
  json.key("job_id").integer(run.job_id);
  json.key("user_id").integer(run.uid);
  json.key("cluster").text(run.cluster);
  json.key("partition").text(run.partition);
  json.key("billing").integer(run.billing);
  json.key("start_time").integer(run.start);
  json.key("qos_name").text(run.qos);
  json.key("usage_factor").literal(factor ? factor->text() : "null");
  json.key("priority").integer(run.priority);
}

void write_additions(JsonWriter& json, const std::string& currency, const Charge& charge) {
  const JobRun& run = charge.run;
  json.key("user").text(run.user);
  json.key("submit_time").integer(run.submit);
  if (run.array_job_id != 0) {
    json.key("array_job_id").integer(run.array_job_id);
    if (run.array_task_id >= 0) json.key("array_task_id").integer(run.array_task_id);
  }
  if (run.het_job_id != 0) {
    json.key("het_job_id").integer(run.het_job_id);
    json.key("het_job_offset").integer(run.het_job_offset);
  }
  json.key("usage_factor_assumed").boolean(charge.terms.is_assumed);
  json.key("price").literal(charge.terms.price.text());
  json.key("currency").text(currency);
}

int64_t minutes_of(const Charge& charge) {
  return billing_minutes(charge.run.billing, charge.run.billed_seconds(), charge.terms.factor);
}

/// What `now` adds to `before`. Either may be empty.
void write_end(JsonWriter& json, const std::string& currency, const Charge& before,
               const Charge& now) {
  const Charge& shown = now.run.job_id == 0 ? before : now;
  const JobRun& run = shown.run;
  json.key("job_id").integer(run.job_id);
  json.key("user_id").integer(run.uid);
  json.key("account").text(run.account);
  json.key("cluster").text(run.cluster);
  json.key("partition").text(run.partition);
  json.key("state").text(run.state);
  json.key("allocated_ressources").object([&] {  // Spelt as jobcomp_report spells it.
    json.key("cpu").integer(run.cpus);
    json.key("mem").integer(run.memory);
    json.key("gpu").integer(run.gpus);
  });
  if (run.gpus_unknown != 0) json.key("gpu_unknown").boolean(true);
  json.key("allocated_billing_factor").integer(run.billing);
  json.key("start_time").integer(run.start == 0 ? run.end : run.start);
  json.key("end_time").integer(run.end);
  json.key("billed_time").integer(now.run.billed_seconds() - before.run.billed_seconds());
  json.key("cost_tier").object([&] {
    json.key("name").text(run.qos);
    json.key("factor").literal(shown.terms.factor.text());
  });
  json.key("total_cost").integer(minutes_of(now) - minutes_of(before));
  json.key("priority").integer(run.priority);
  json.key("suspended_time").integer(now.run.suspended - before.run.suspended);
  write_additions(json, currency, shown);
  json.key("amount").literal((now.amount() - before.amount()).text());
}

}  // namespace

Message start_message(const std::string& currency, const Charge& charge) {
  return message("job.start", charge.run, "start", [&](JsonWriter& json) {
    write_start(json, charge.run, charge.terms.factor);
    json.key("account").text(charge.run.account);
    write_additions(json, currency, charge);
  });
}

Message end_message(const std::string& currency, const Charge& charge) {
  return message("job.end", charge.run, "end",
                 [&](JsonWriter& json) { write_end(json, currency, {}, charge); });
}

std::vector<Message> correction_messages(const std::string& currency, const Charge& before,
                                         const Charge& now, int64_t revision) {
  const auto change = [&](std::string_view name, const Charge& from, const Charge& to) {
    return message("job.correction", now.run, fmt::format("{}-{}", name, revision),
                   [&](JsonWriter& json) { write_end(json, currency, from, to); });
  };
  const auto payer = [](const JobRun& run) {
    return std::tie(run.account, run.uid, run.partition, run.qos);
  };
  if (payer(before.run) == payer(now.run)) return {change("correction", before, now)};
  return {change("reversal", before, {}), change("correction", {}, now)};
}

Message step_message(const JobRun& run, std::optional<Factor> factor, const std::string& step) {
  return message("step.start", run, "step-" + step,
                 [&](JsonWriter& json) { write_start(json, run, factor); });
}

}  // namespace steward::notify
