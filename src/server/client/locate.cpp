#include "server/client/locate.h"

#include <sys/mman.h>
#include <unistd.h>

#include "core/config/bundle.h"
#include "core/os/unix_users.h"
#include "slurm/api/installation.h"
#include "slurm/auth/authenticator.h"

namespace steward::server {
namespace {

std::vector<Address> at_controllers(int port) {
  std::vector<Address> addresses;
  for (std::string& host : slurm::controller_hosts()) addresses.push_back({std::move(host), port});
  return addresses;
}

std::vector<Address> addresses_of(const ServiceSettings& service) {
  if (!service.addresses.empty()) return service.addresses;
  if (!service.listens_everywhere()) return {service.listen};
  std::vector<Address> addresses = at_controllers(service.listen.port);
  // On a login host, any user could listen there and use the request's credential.
  if (FileStamp::of(service.state).error != ENOENT)
    addresses.push_back({"localhost", service.listen.port});
  return addresses;
}

void add_urls(std::string_view scheme, const std::vector<Address>& addresses, Strings& urls) {
  for (const Address& address : addresses)
    urls.push_back(fmt::format("{}://{}", scheme, address.text()));
}

/// libcurl needs a path, and a file from a bundle has none. The file stays open.
std::string path_for_curl(ConfigFiles& files, const std::string& path) {
  const auto bundled = files.contents().find(path);
  if (bundled == files.contents().end()) return path;
  Fd memory(checked(memfd_create("ca_file", MFD_CLOEXEC), "cannot copy", path));
  write_all(memory, bundled->second, path);
  std::string copy = fmt::format("/proc/self/fd/{}", memory.get());
  memory.release();
  return copy;
}

}  // namespace

std::optional<ConfigFiles> client_config(const std::string& path) {
  // A file that the user has named must exist.
  const bool is_named =
      path != find_config(slurm::slurm_conf_path()) || !environment_or("STEWARD_CONF", "").empty();
  if (is_named || FileStamp::of(path).error != ENOENT) return ConfigFiles(path);
  slurm::start_client();
  const std::string bundle = slurm::path_of_conf_file(std::string(Bundle::kFileName));
  if (!file_exists(bundle)) return std::nullopt;
  ConfigFiles::Contents contents;
  for (auto& [name, file] : Bundle::parse(read_file(bundle, Bundle::kLargest), bundle).files)
    contents[fmt::format("{}/{}", Bundle::kFileName, name)] = std::move(file.bytes);
  return ConfigFiles(fmt::format("{}/steward.yaml", Bundle::kFileName), std::move(contents));
}

http::Client client_for(std::optional<ConfigFiles>& files) {
  const auto service = files ? std::optional(ServiceSettings::read(*files)) : std::nullopt;
  http::Client::Options options{.authenticator = slurm::authenticator()};
  options.trusted_uids = {0, slurm::slurm_user(), geteuid()};
  if (!service) {
    // The site may have no stewardd, and a firewall that does not answer.
    options.connect_timeout = Milliseconds(300);
    for (const char* scheme : {"http", "https"})
      add_urls(scheme, at_controllers(ServiceSettings::kDefaultPort), options.urls);
    return http::Client(std::move(options));
  }
  add_urls(service->tls ? "https" : "http", addresses_of(*service), options.urls);
  if (service->tls) options.ca_file = path_for_curl(*files, service->tls->ca_file);
  if (!service->user.empty()) options.trusted_uids.push_back(uid_of(service->user));
  return http::Client(std::move(options));
}

}  // namespace steward::server
