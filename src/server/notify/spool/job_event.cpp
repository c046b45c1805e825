#include "server/notify/spool/job_event.h"

#include "core/base/duration.h"
#include "core/base/json.h"
#include "core/os/environment.h"
#include "core/os/file.h"
#include "core/os/random.h"

namespace steward::notify {
namespace {

constexpr size_t kLongestValue = 1000;

/// From `Slurm Job_id=12 `, `Slurm Array Task Job_id=12_3 ` or `Slurm Array Summary Job_id=12_* `.
std::optional<JobId> id_in(std::string_view subject) {
  for (const std::string_view start :
       {"Slurm Job_id=", "Slurm Array Task Job_id=", "Slurm Array Summary Job_id="}) {
    if (!subject.starts_with(start)) continue;
    subject.remove_prefix(start.size());
    return JobId::parse(subject.substr(0, std::min(subject.find(' '), subject.find("_*"))));
  }
  return std::nullopt;
}

}  // namespace

JobEvent JobEvent::of_call(std::string_view subject, std::string_view recipients, UnixTime now) {
  const std::optional<JobId> id = id_in(subject);
  if (!id) throw Error("{} is not the subject of Slurm's mail about a job", excerpt(subject));
  JobEvent event{now, *id, subject.starts_with("Slurm Array Summary"),
                 printable(truncate(recipients, kLongestValue))};
  for (const std::string name :
       {"MAIL_TYPE", "STATE", "NAME", "UID", "USER", "ACCOUNT", "PARTITION", "NODELIST",
        "QUEUED_TIME", "RUN_TIME", "EXIT_CODE_MAX", "WORK_DIR"}) {
    const std::string value = environment_or(("SLURM_JOB_" + name).c_str(), "");
    // Slurm prints a null pointer for what the job does not have.
    if (!value.empty() && value != "(null)")
      event.variables[name] = printable(truncate(value, kLongestValue));
  }
  if (event["MAIL_TYPE"].empty())
    throw Error("SLURM_JOB_MAIL_TYPE is not set, so slurmctld is not the caller");
  return event;
}

std::string JobEvent::operator[](const std::string& variable) const {
  const auto found = variables.find(variable);
  return found == variables.end() ? "" : found->second;
}

std::string JobEvent::label() const {
  return id.tasks.empty() ? std::to_string(id.number)
                          : fmt::format("{}_{}", id.number, id.tasks.text());
}

std::string JobEvent::serialized() const {
  return Json{{"time", time},
              {"job", label()},
              {"whole_array", is_whole_array},
              {"recipients", recipients},
              {"variables", variables}}
      .dump();
}

JobEvent JobEvent::deserialize(std::string_view text) {
  return read_json(text, [](const Json& json) {
    const std::optional<JobId> id = JobId::parse(json.value("job", ""));
    if (!id) throw Error("it names no job");
    return JobEvent{json.at("time"), *id, json.at("whole_array"), json.at("recipients"),
                    json.at("variables")};
  });
}

std::string local_spool(const std::string& state_directory) { return state_directory + "/mail"; }
std::string shared_spool(const std::string& slurm_state) { return slurm_state + "/steward/mail"; }

void add_to_spool(const std::string& spool, const JobEvent& event) {
  replace_file(fmt::format("{}/{}-{}.json", spool, unix_milliseconds(), random_token()),
               event.serialized(), 0600);
}

Strings events_in_spool(const std::string& spool) {
  if (FileStamp::of(spool).error == ENOENT) return {};
  Strings paths;
  for (const std::string& name : list_directory(spool, SIZE_MAX)) {
    if (name.ends_with(".json")) paths.push_back(fmt::format("{}/{}", spool, name));
  }
  return paths;
}

}  // namespace steward::notify
