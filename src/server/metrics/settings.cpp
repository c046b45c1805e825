#include "server/metrics/settings.h"

#include <array>
#include "core/config/section.h"

namespace steward::metrics {

const Section kMetricsSection("metrics",
                              {"interval", "ganglia", "slurm_names", "reveal", "listen",
                               "token_file"},
                              [](ConfigFiles& files) { Settings::read(files); });

Settings Settings::read(ConfigFiles& files) {
  using namespace std::chrono_literals;
  const Yaml section = kMetricsSection.read(files);
  Settings settings{.is_given = kMetricsSection.is_in(files)};
  settings.interval = section["interval"].duration_or(settings.interval);
  if (settings.interval < 100ms || settings.interval > 1h)
    section["interval"].fail("'interval' is from 100ms to 1h, as in 30s");
  for (const Yaml& address : section["ganglia"].items())
    settings.ganglia.push_back(Address::read(address));
  settings.has_exporter_names = section["slurm_names"].flag_or(true);

  if (section.has("listen")) settings.listen = Address::read(section["listen"]);
  if (section.has("token_file")) settings.token_file = files.resolve(section["token_file"].text());

  Privacy& revealed = settings.revealed.despite_private_data;
  bool reveals_usage_and_cost = false;
  const std::array flags{
      &settings.revealed.job_totals, &revealed.jobs,  &revealed.nodes,    &revealed.partitions,
      &reveals_usage_and_cost,       &revealed.users, &revealed.accounts, &revealed.usage,
      &settings.revealed.cost};
  for (const Yaml& item : section["reveal"].items())
    *flags.at(item.choice({"job_totals", "jobs", "nodes", "partitions", "usage", "users",
                           "accounts", "efficiency", "cost"})) = true;
  if (reveals_usage_and_cost) revealed.usage = settings.revealed.cost = true;
  if (const Yaml path = files.main()["policy"]["stats"])
    settings.policy_statistics = files.resolve(path.text());
  return settings;
}

}  // namespace steward::metrics
