#include "core/config/service_settings.h"
#include "core/config/section.h"

namespace steward {
namespace {

ServiceSettings::Tls read_tls(const Yaml& section, const ConfigFiles& files) {
  section.allow_only({"certificate", "key", "ca_file"});
  if (!section["certificate"] || !section["key"])
    section.fail("'tls' needs a 'certificate' and a 'key', which are files in PEM format");
  return {files.path_if_any(section["certificate"]), files.path_if_any(section["key"]),
          files.path_if_any(section["ca_file"])};
}

}  // namespace

const Section kServiceSection("service",
                              {"listen", "address", "state", "database", "database_password_file",
                               "tls", "user"},
                              [](ConfigFiles& files) { ServiceSettings::read(files); });

ServiceSettings ServiceSettings::read(ConfigFiles& files) {
  const Yaml section = kServiceSection.read(files);
  ServiceSettings settings{
      .listen =
          section["listen"] ? Address::read(section["listen"]) : Address{"127.0.0.1", kDefaultPort},
      .state = state_directory(files),
      .database_password_file = files.path_if_any(section["database_password_file"]),
      .user = section["user"].text_or("")};
  for (const Yaml& item : section["address"].items())
    settings.addresses.push_back(Address::read(item));
  if (section.has("database")) {
    const std::string url = section["database"].text_or("");
    if (const std::string mistake = DatabaseLogin::mistake_in(url); !mistake.empty())
      section["database"].fail("{}", mistake);
    settings.database = {url, settings.database_password_file};
  }
  if (section.has("tls")) settings.tls = read_tls(section["tls"], files);
  return settings;
}

std::string ServiceSettings::state_directory(ConfigFiles& files) {
  return files.resolve(kServiceSection.read_key(files, "state").text_or("/var/lib/steward"));
}

}  // namespace steward
