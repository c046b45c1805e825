#include "commands/bill/bill.h"

#include <unistd.h>

#include "core/cli/layout.h"
#include "core/cli/progress.h"
#include "core/http/client.h"
#include "server/billing/commands/commands.h"
#include "server/billing/ledger/ledger_files.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

using billing::Request;
using cli::Table;

/// Asks stewardd. If stewardd is not running, it opens the ledger itself, if this user may.
class BillClient {
 public:
  explicit BillClient(const std::string& config)
      : files_(config), service_(ServiceSettings::read(files_)) {
    slurm::start_client();
  }

  Table ask(const Request& request) {
    if (!local_) {
      const auto reply =
          http::ask(service_.address, slurm::munge_socket(), Request::kPath, request.serialized());
      if (reply) return Table::deserialize(*reply);
      open_ledger(request["command"] == "import" || request["command"] == "grant");
    }
    return billing::answer(*local_, server::Identity::administrator(geteuid()), request);
  }

 private:
  void open_ledger(bool may_begin_ledger) {
    auto settings = billing::Settings::read(files_);
    const std::string path = billing::Ledger::path_in(service_.state);
    // On a login node, root must not start a second ledger by mistake.
    const bool is_elsewhere = files_.main()["service"]["address"] && !file_exists(service_.state);
    const bool may_open =
        file_exists(path) ? access(path.c_str(), R_OK) == 0 : may_begin_ledger && !is_elsewhere;
    if (!settings)
      throw Error("{} has no 'billing' section, and no stewardd answers at {}", files_.main_path(),
                  service_.address.text());
    if (!file_exists(path) || may_open) {
      as_owner_.emplace(service_.state);
      billing::require_ledger_not_lost(service_.state);
    }
    if (!may_open) {
      throw Error("stewardd does not answer at {}, and there is no ledger in {} that you may read",
                  service_.address.text(), service_.state);
    }
    if (file_exists(path)) billing::upgrade_ledger(service_.state);
    local_.emplace(service_.state, std::move(*settings), slurm::live_client());
  }

  ConfigFiles files_;
  ServiceSettings service_;
  std::optional<billing::AsOwnerOf> as_owner_;
  std::optional<billing::Billing> local_;
};

/// The progress of an import or a comparison. Their cursors begin with the time that was reached
/// and the last time.
class TimeProgress {
 public:
  void show(const Request& request) {
    const std::vector<int64_t> cursor = request.cursor(2);
    if (!bar_)
      bar_.emplace(request["command"] == "import" ? "Importing" : "Comparing",
                   cursor[1] - cursor[0] + 1);
    bar_->advance(reached_ == 0 ? 0 : cursor[0] - reached_);
    reached_ = cursor[0];
  }
  void clear() { bar_.reset(); }

 private:
  std::optional<cli::Progress> bar_;
  UnixTime reached_ = 0;
};

void print(const std::string& text) {
  cli::print(text);
  cli::flush();
}

}  // namespace

int bill(BillOptions options) {
  Request& request = options.request;
  const std::string command = request["command"];
  BillClient client(options.config);
  cli::TableWriter writer(options.format);
  TimeProgress bar;
  Table page;
  do {
    page = client.ask(request);
    request.fields["next"] = page.next;
    if (!page.rows.empty() || page.next.empty()) bar.clear();
    print(writer.page(page));
    if (!page.next.empty() && (command == "import" || command == "reconcile")) bar.show(request);
  } while (!page.next.empty());
  print(writer.ending());
  for (const std::string& note : page.notes)
    fmt::print(options.format == cli::Format::text ? stdout : stderr, "{}\n", printable(note));
  return page.shows_failure ? 1 : 0;
}

}  // namespace steward::commands
