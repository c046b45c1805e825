#pragma once

#include "core/model/job_record.h"

namespace steward::torque {

/// qstat's layouts, a job at a time.
struct JobListing {
  enum class Form : uint8_t { brief, wide, full, xml };
  enum class Nodes : uint8_t { hidden, below, beside };
  enum class Unit : uint8_t { any, gigabytes, megawords };

  Form form = Form::brief;
  Nodes nodes = Nodes::hidden;
  Unit unit = Unit::any;
  UnixTime now = 0;

  /// What comes before the first job.
  std::string heading(std::string_view host) const;
  std::string text(const JobRecord& job) const;
  bool needs_cpus_by_node() const { return form >= Form::full || nodes != Nodes::hidden; }
};

}  // namespace steward::torque
