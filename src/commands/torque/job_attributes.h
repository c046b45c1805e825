#pragma once

#include "core/model/job_record.h"

// The job attributes that `qstat -f` and `qstat -x` print.
namespace steward::torque {

std::string full_text(const JobRecord& job, UnixTime now);
/// A `<Job>` element.
std::string xml_text(const JobRecord& job, UnixTime now);

std::string_view shown_name(const JobRecord& job);
/// `n01/4+n02/4`, with the job's CPUs on each node. Only the names once the job has ended.
std::string hosts_text(const JobRecord& job);
/// `4gb` or `500mb`.
std::string size_text(uint64_t mebibytes);

}  // namespace steward::torque
