// Slurm's MailProg: steward-mail -s SUBJECT RECIPIENTS. It only saves the event for stewardd.
#include "core/config/service_settings.h"
#include "server/notify/spool/job_event.h"
#include "slurm/api/installation.h"
#include "slurm/conf/slurm_conf.h"

namespace steward::notify {
namespace {

struct SiteSettings {
  bool has_notify = true;
  bool has_postgres = false;
  std::string state;
};

SiteSettings read_site_settings() {
  ConfigFiles files(find_config(slurm::slurm_conf_path()));
  try {
    return {files.main().has("notify"), static_cast<bool>(files.main()["service"]["database"]),
            ServiceSettings::state_directory(files)};
  } catch (const Error&) {
    // A mistake in the file must not lose mail.
    ConfigFiles defaults("");
    defaults.supply_main("{}");
    return {.state = ServiceSettings::state_directory(defaults)};
  }
}

/// False if that is not possible, as on a host without stewardd.
bool add_to_local_spool(const JobEvent& event) {
  const SiteSettings site = read_site_settings();
  if (!site.has_notify) throw Error("steward.yaml has no 'notify' section, so no mail is sent");
  // With PostgreSQL, the stewardd that leads may be on another host.
  if (site.has_postgres) return false;
  try {
    add_to_spool(local_spool(site.state), event);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void add_to_shared_spool(const JobEvent& event) {
  const auto conf = slurm::SlurmConf::read(slurm::slurm_conf_path());
  const std::string spool = shared_spool(conf.value("StateSaveLocation", "/var/spool"));
  make_directory(directory_of(spool));
  make_directory(spool, 0700);
  add_to_spool(spool, event);
}

}  // namespace
}  // namespace steward::notify

int main(int argc, char** argv) {
  using namespace steward;
  if (argc != 4 || std::string_view(argv[1]) != "-s") {
    std::fputs(
        "Usage: steward-mail -s SUBJECT RECIPIENTS\n"
        "slurmctld runs this as its MailProg. To try the mail, use 'steward notify test'.\n",
        stderr);
    return 2;
  }
  try {
    const auto event = notify::JobEvent::of_call(argv[2], argv[3], unix_time());
    if (!notify::add_to_local_spool(event)) notify::add_to_shared_spool(event);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "steward-mail: %s\n", error.what());
    return 1;
  }
}
