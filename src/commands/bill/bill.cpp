#include "commands/bill/bill.h"

#include <unistd.h>

#include <csignal>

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

/// Asks stewardd; or if that is not running, works on the ledger's files where it may.
class Counter {
 public:
  explicit Counter(const std::string& config)
      : files_(config), service_(ServiceSettings::read(files_)) {
    slurm::client_settings();
  }

  Table ask(const Request& request) {
    if (!office_) {
      const auto handler = std::signal(SIGPIPE, SIG_IGN);
      const auto reply =
          http::ask(service_.address, slurm::munge_socket(), Request::kPath, request.serialized());
      std::signal(SIGPIPE, handler);
      if (reply) return Table::deserialize(*reply);
      open_office(request["command"] == "import" || request["command"] == "grant");
    }
    return billing::answer(*office_, {geteuid(), true, true}, request);
  }

 private:
  void open_office(bool may_begin_ledger) {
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
    office_.emplace(service_.state, std::move(*settings));
  }

  ConfigFiles files_;
  ServiceSettings service_;
  std::optional<billing::AsOwnerOf> as_owner_;
  std::optional<billing::Office> office_;
};

/// For the commands that go through Slurm's accounting, whose pages begin with the time reached and
/// the last time.
class TimeBar {
 public:
  void show(const Request& request) {
    const std::vector<int64_t> place = request.place(2);
    if (!bar_)
      bar_.emplace(request["command"] == "import" ? "Importing" : "Comparing",
                   place[1] - place[0] + 1);
    bar_->advance(reached_ == 0 ? 0 : place[0] - reached_);
    reached_ = place[0];
  }
  void wipe() { bar_.reset(); }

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
  Counter counter(options.config);
  cli::TableWriter writer(options.format);
  TimeBar bar;
  Table page;
  do {
    page = counter.ask(request);
    request.fields["next"] = page.next;
    if (!page.rows.empty() || page.next.empty()) bar.wipe();
    print(writer.page(page));
    if (!page.next.empty() && (command == "import" || command == "reconcile")) bar.show(request);
  } while (!page.next.empty());
  print(writer.ending());
  for (const std::string& note : page.notes)
    fmt::print(options.format == cli::Format::text ? stdout : stderr, "{}\n", printable(note));
  if (command == "status") return page.rows.at(0).back().empty() ? 0 : 1;
  return command == "reconcile" && writer.rows_written() > 0 ? 1 : 0;
}

}  // namespace steward::commands
