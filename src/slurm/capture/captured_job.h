#pragma once

#include <memory>

#include "slurm/api/installation.h"
#include "slurm/lua/job_desc.h"

namespace steward::slurm {

/// Names the file to which the capture plugin appends each request that it gets.
inline constexpr const char* kCaptureVariable = "STEWARD_CAPTURE";
/// The plugin has to let a heterogeneous job in to see all of it, and gives it this name.
inline constexpr const char* kCapturedJobName = "captured";

/// A descriptor as a client sent it to slurmctld, outside slurmctld.
class CapturedJob {
 public:
  /// Reads what the capture plugin wrote.
  static std::vector<CapturedJob> read_all(std::string_view packed);

  CapturedJob(CapturedJob&&) noexcept;
  CapturedJob& operator=(CapturedJob&&) noexcept;
  ~CapturedJob();

  /// Makes the job look as if this user had run the client.
  void sent_by(uint32_t uid, uint32_t gid);

  /// These two throw FieldTooLong, as in the controller.
  void read_as_submission(uint32_t sender, Request& request) const;
  void read_as_update(const CapturedJob& stored, uint32_t sender, Request& request) const;
  LiveRequest held_by(const Controller& controller) const;

  void apply(const Edit& edit);
  void apply(const Assignment& assignment);

  JobSpec spec() const;
  /// The field as a script sees it in job_desc.
  ScriptValue field(std::string_view name) const;

  // What Slurm goes on to do with a job that its plugins accept.

  /// The values that Slurm fills in for unset fields.
  struct Defaults {
    std::string user;
    DefaultMemory memory;
    std::string partition;
    AccountingDefaults accounting;
    Number time_limit;
  };
  static constexpr uint32_t kJobId = 1;
  void store(const Defaults& defaults);
  void store_update(const CapturedJob& changes);
  /// The field as a script sees it in the job_rec of a pending job.
  ScriptValue record_field(std::string_view name) const;

 private:
  CapturedJob();

  struct Descriptor;
  std::unique_ptr<Descriptor> descriptor_;
};

}  // namespace steward::slurm
