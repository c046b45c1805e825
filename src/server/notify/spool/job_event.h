#pragma once

#include <map>

#include "core/base/calendar.h"
#include "core/model/job_id.h"

// What steward-mail leaves for stewardd: a file for each of Slurm's calls of its MailProg.
namespace steward::notify {

struct JobEvent {
  UnixTime time = 0;
  JobId id;  ///< A job, one task of an array, or a whole array.
  bool is_whole_array = false;
  std::string recipients;  ///< As the job's owner typed them.
  /// Some of Slurm's variables, without their `SLURM_JOB_`.
  std::map<std::string, std::string> variables;

  /// From the MailProg's arguments and this process's environment. The event comes from a variable,
  /// and only the start of the subject is read, because the job's name can imitate the rest.
  static JobEvent of_call(std::string_view subject, std::string_view recipients, UnixTime now);

  /// Empty if Slurm did not set it.
  std::string operator[](const std::string& variable) const;
  std::string label() const;

  std::string serialized() const;
  static JobEvent deserialize(std::string_view text);
};

/// In stewardd's state directory. stewardd makes it if no other host can take over.
std::string local_spool(const std::string& state_directory);
/// Under StateSaveLocation, for all other cases.
std::string shared_spool(const std::string& slurm_state);

void add_to_spool(const std::string& spool, const JobEvent& event);
/// The paths of the events, the oldest first. Empty if there is no such directory.
Strings events_in_spool(const std::string& spool);

}  // namespace steward::notify
