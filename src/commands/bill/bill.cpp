#include "commands/bill/bill.h"

#include <unistd.h>

#include <filesystem>

#include "commands/init/slurm_setup.h"
#include "core/cli/layout.h"
#include "core/cli/progress.h"
#include "core/os/random.h"
#include "server/billing/commands/commands.h"
#include "server/billing/ledger/ledger_files.h"
#include "server/billing/ledger/loss.h"
#include "server/billing/ledger/schema.h"
#include "server/client/locate.h"
#include "slurm/api/installation.h"

namespace steward::commands {
namespace {

using billing::Request;
using cli::Table;

/// Asks stewardd. If stewardd is not running, it opens the ledger itself, if this user may.
class BillClient {
 public:
  explicit BillClient(const std::string& config)
      : files_(server::client_config(config)), stewardd_(server::client_for(files_)) {}

  Table ask(const Request& request) {
    if (local_) return answer_here(request);
    if (const auto reply = ask_stewardd(request)) return Table::deserialize(*reply);
    try {
      open_ledger(request["command"] == "import" || request["command"] == "grant");
      return answer_here(request);
    } catch (const Error&) {
      // A standby that takes over closes its port for a moment.
      local_.reset();
      const auto reply = storage_ && storage_->is_postgres() ? ask_stewardd(request) : std::nullopt;
      if (!reply) throw;
      return Table::deserialize(*reply);
    }
  }

  /// Runs `work` with this user's own rights to files, and not those of the ledger's owner.
  void as_caller(const std::function<void()>& work) {
    const bool has_switched = as_owner_.has_value();
    as_owner_.reset();
    work();
    if (has_switched) as_owner_.emplace(storage_.value().directory());
  }

 private:
  Table answer_here(const Request& request) {
    return billing::answer(local_.value(), server::Identity::administrator(geteuid()), request);
  }

  std::optional<std::string> ask_stewardd(const Request& request) const {
    try {
      return stewardd_.try_to_ask(Request::kPath, request.serialized(), std::chrono::minutes(10));
    } catch (const http::NoReply& error) {
      if (request["id"].empty()) throw;
      throw Error("{}. To be sure that it is entered once, repeat it with --id {}", error.what(),
                  request["id"]);
    }
  }

  void open_ledger(bool may_begin_ledger) {
    if (!files_)
      throw Error("this host has no steward.yaml, and no stewardd answers at {}",
                  stewardd_.places());
    const ServiceSettings service = ServiceSettings::read(*files_);
    auto settings = billing::Settings::read(*files_);
    if (!settings)
      throw Error("{} has no 'billing' section, and no stewardd answers at {}", files_->main_path(),
                  stewardd_.places());
    storage_.emplace(service.state, service.database, slurm::cluster_name());
    // On a login node, root must not start a second ledger by mistake.
    const bool is_elsewhere =
        !file_exists(service.state) &&
        (!service.addresses.empty() || (service.listens_everywhere() && !is_controller()));
    if (service.database) {
      open_database(may_begin_ledger && !is_elsewhere);
    } else {
      open_file(may_begin_ledger && !is_elsewhere);
    }
    local_.emplace(*storage_, std::move(*settings), slurm::live_client());
  }

  static bool is_controller() {
    return file_exists(slurm::slurm_conf_path()) &&
           SlurmSetup::read(slurm::slurm_conf_path()).is_controller;
  }

  void open_database(bool may_begin_ledger) {
    billing::require_moved(*storage_, billing::ledger_schema());
    try {
      if (billing::has_ledger(*storage_)) return;
    } catch (const Error& error) {
      throw Error("stewardd does not answer at {}, and you cannot open its database: {}",
                  stewardd_.places(), error.what());
    }
    billing::require_ledger_not_lost(*storage_);
    if (!may_begin_ledger)
      throw Error("stewardd does not answer at {}, and its database has no ledger for this cluster",
                  stewardd_.places());
  }

  void open_file(bool may_begin_ledger) {
    const std::string& directory = storage_->directory();
    const std::string path = billing::Ledger::path_in(directory);
    const bool may_open = file_exists(path) ? access(path.c_str(), R_OK) == 0 : may_begin_ledger;
    if (!file_exists(path) || may_open) {
      as_owner_.emplace(directory);
      billing::require_ledger_not_lost(*storage_);
    }
    if (!may_open) {
      throw Error("stewardd does not answer at {}, and there is no ledger in {} that you may read",
                  stewardd_.places(), directory);
    }
    if (file_exists(path)) billing::upgrade_ledger(directory);
  }

  std::optional<ConfigFiles> files_;
  http::Client stewardd_;
  std::optional<billing::AsOwnerOf> as_owner_;
  std::optional<Storage> storage_;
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

Request send_all_but_last_part(BillClient& client, const Request& request,
                               const std::string& path) {
  const TextFile file = TextFile::decode(path, read_file(path, billing::kLargestUpload));
  const std::vector<Request> parts = billing::with_parts_of(request, file.text);
  for (const Request& part : std::span(parts).first(parts.size() - 1)) client.ask(part);
  return parts.back();
}

/// Invoices cannot be taken back, so this comes before they are issued.
void prepare_directory(const std::string& directory) {
  std::error_code ignored;
  std::filesystem::create_directories(directory_of(directory), ignored);
  make_directory(directory, 0700);
  checked(access((directory + "/.").c_str(), W_OK | X_OK), "cannot write in", directory);
}

/// Beside the invoices, they could be booked a second time.
void remove_drafts(const std::string& directory, const std::string& month) {
  for (const std::string& name : list_directory(directory, SIZE_MAX)) {
    if (name.starts_with(fmt::format("draft-{}-", month)) &&
        (name.ends_with(".html") || name.ends_with(".csv")))
      checked(unlink(fmt::format("{}/{}", directory, name).c_str()), "cannot remove", name);
  }
}

void save_files(const Table& page, const std::string& directory, const std::string& month) {
  if (!page.files.empty()) remove_drafts(directory, month);
  for (const auto& [name, content] : page.files) {
    const std::string path = fmt::format("{}/{}", directory, name_in(name));
    // After a restore, the ledger may give a number a second time.
    if (!name.starts_with("draft-") && file_exists(path) &&
        read_file(path, SIZE_MAX / 2) != content)
      throw Error("{} exists, and differs from the ledger's invoice. Use another directory", path);
    replace_file(path, content, 0600);
  }
}

void print(const std::string& text) {
  cli::print(text);
  cli::flush();
}

}  // namespace

int bill(BillOptions options) {
  Request& request = options.request;
  const std::string command = request["command"];
  const std::string file = request["file"];
  // With an id, the request is safe to send again. A file of grants always is.
  if ((command == "grant" || command == "adjust" || command == "refund") && request["id"].empty() &&
      file.empty())
    request.fields["id"] = random_token();
  if (command == "balance" && options.format == cli::Format::text) request.fields["indent"] = "yes";
  if (command == "invoice") prepare_directory(options.directory);
  BillClient client(options.config);
  if (!file.empty()) request = send_all_but_last_part(client, request, file);
  cli::TableWriter writer(options.format);
  TimeProgress bar;
  Table page;
  do {
    page = client.ask(request);
    request.fields["next"] = page.next;
    if (!page.rows.empty() || page.next.empty()) bar.clear();
    if (command == "invoice")
      client.as_caller([&] { save_files(page, options.directory, request["month"]); });
    if (!page.columns.empty()) print(writer.page(page));
    const bool reads_accounting = command == "reconcile" || page.columns.empty();
    if (!page.next.empty() && reads_accounting) bar.show(request);
  } while (!page.next.empty());
  print(writer.ending());
  for (const std::string& note : page.notes)
    fmt::print(options.format == cli::Format::text ? stdout : stderr, "{}\n", printable(note));
  return page.shows_failure ? 1 : 0;
}

}  // namespace steward::commands
