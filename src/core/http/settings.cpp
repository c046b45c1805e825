#include "core/http/settings.h"

namespace steward::http {

Settings Settings::read(ConfigFiles& files) {
  const Yaml section = files.main()["service"];
  section.allow_only({"listen", "address", "state"});
  const Address listen =
      section["listen"] ? Address::read(section["listen"]) : Address{"127.0.0.1", 6840};
  const bool is_everywhere = listen.host == "0.0.0.0" || listen.host == "::";
  return {listen,
          section["address"] ? Address::read(section["address"])
                             : Address{is_everywhere ? "localhost" : listen.host, listen.port},
          files.service_state()};
}

}  // namespace steward::http
