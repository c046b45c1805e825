#pragma once

#include <map>

#include "slurm/api/calls.h"

// What every question to slurmdbd about jobs needs.
namespace steward::slurm {

inline constexpr std::string_view kCpuTres = "1";
inline constexpr std::string_view kMemoryTres = "2";
inline constexpr std::string_view kNodeTres = "4";
inline constexpr std::string_view kBillingTres = "5";

std::shared_ptr<void> connect_to_slurmdbd();

template <class Call>
OwnedList answer_to(std::string_view subject, const Call& call) {
  errno = 0;
  OwnedList list(call());
  if (!list) throw Error("slurmdbd did not give the {}: {}", subject, last_failure());
  return list;
}

OwnedList jobs_matching(void* connection, slurmdb_job_cond_t& condition);

/// The PrivateData of slurmdbd.conf. Nullopt from 26.05 on, where slurmdbd does not report it.
Text private_data_of(void* connection);

/// The jobs that a query asks for, each with all its steps.
class JobSelection {
 public:
  JobSelection();
  void add(uint32_t job_id, std::optional<uint32_t> task = std::nullopt);
  /// Only from 26.05.
  void add_sluid(uint64_t sluid);
  SlurmList list() const { return list_.get(); }

 private:
  OwnedList list_;
};

/// Whether the job ever had an allocation.
bool has_started(const slurmdb_job_rec_t& job);

/// 0 if the list does not have the TRES, because Slurm leaves out a zero.
int64_t amount_in(const char* list, std::string_view tres);

/// The numbers that this site's accounting gives to the TRES of GPUs. A missing TRES is empty.
struct GpuTres {
  std::string any;
  std::map<std::string, std::string> types;  ///< Each type's name, by its number.
  std::string memory;
  std::string percent;

  static GpuTres load(void* connection);
  int64_t count_in(const char* list) const;
  Strings types_in(const char* list) const;
};

}  // namespace steward::slurm
