#pragma once

#include "core/config/service_settings.h"
#include "core/http/client.h"

// How a command on any host finds its cluster's stewardd.
namespace steward::server {

/// The configuration at `path`. If this host has no such file, that of the bundle which a
/// configless Slurm hands out; or else nullopt. It may call slurm::start_client().
std::optional<ConfigFiles> client_config(const std::string& path);

/// Without a configuration, it looks on the controllers' hosts. Calls slurm::start_client().
http::Client client_for(std::optional<ConfigFiles>& files);

}  // namespace steward::server
