#include "core/config/service_settings.h"
#include "core/config/section.h"

namespace steward {

const Section kServiceSection("service", {"listen", "address", "state"},
                              [](ConfigFiles& files) { ServiceSettings::read(files); });

ServiceSettings ServiceSettings::read(ConfigFiles& files) {
  const Yaml section = kServiceSection.read(files);
  const Address listen =
      section["listen"] ? Address::read(section["listen"]) : Address{"127.0.0.1", 6840};
  const bool is_wildcard = listen.host == "0.0.0.0" || listen.host == "::";
  return {listen,
          section["address"] ? Address::read(section["address"])
                             : Address{is_wildcard ? "localhost" : listen.host, listen.port},
          state_directory(files)};
}

std::string ServiceSettings::state_directory(ConfigFiles& files) {
  return files.resolve(kServiceSection.read_key(files, "state").text_or("/var/lib/steward"));
}

}  // namespace steward
