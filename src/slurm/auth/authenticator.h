#pragma once

#include "core/http/credential.h"

namespace steward::slurm {

/// Whether this value of AuthType is Slurm's own authentication, which needs no munge.
inline bool is_auth_slurm(std::string_view auth_type) { return auth_type.ends_with("slurm"); }

/// For these values of slurm.conf.
std::shared_ptr<http::Authenticator> authenticator_for(std::string_view auth_type,
                                                       std::string_view auth_info,
                                                       const std::string& cluster);

/// For this cluster. Calls start_client().
std::shared_ptr<http::Authenticator> authenticator();

}  // namespace steward::slurm
