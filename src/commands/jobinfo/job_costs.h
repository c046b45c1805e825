#pragma once

#include "commands/jobinfo/views.h"
#include "core/http/client.h"

namespace steward::jobinfo {

/// What stewardd has charged. If it fails once, it is not asked again.
class JobCosts {
 public:
  /// Gives the jobs, all of one user, their costs; and the setting its currency, and what to say of
  /// a run that has none.
  void fill_in(JobHistories& jobs, Setting& setting);

 private:
  bool is_configured();

  bool has_read_settings_ = false;
  std::optional<http::Client> stewardd_;
  /// False on a host with no configuration, where billing may not exist at all.
  bool expects_billing_ = true;
  std::string failure_;
};

}  // namespace steward::jobinfo
