#pragma once

#include <CLI/CLI.hpp>

#include "commands/bill/bill.h"
#include "commands/shared_options.h"

namespace steward::commands {

/// The command line of `steward bill`.
class BillCommandLine {
 public:
  BillCommandLine(CLI::App& parent, std::string config)
      : bill_(*parent.add_subcommand("bill", "Show what jobs have cost, and manage the ledger")),
        options_{.config = std::move(config)} {
    bill_.require_subcommand(0, 1);
    add_config_option(bill_, options_.config);
    add_field(bill_, "--by", "LIST",
              "account [default], user, partition, qos, month or cluster; or several");
    add_filters(bill_);
    add_switch(bill_, "--tree", "Give each account the sums of its sub-accounts too");

    CLI::App& jobs = add_command("jobs", "List the charge for each run");
    add_filters(jobs);
    add_field(jobs, "--job", "ID", "Only this job");
    add_state(jobs);
    add_filters(add_command("entries", "List grants, refunds, adjustments and corrections"));
    CLI::App& balance = add_command("balance", "Show what accounts have left");
    add_field(balance, "--account", "NAME", "Only this account, and those above and below it");
    add_switch(balance, "--grants", "A row for each grant, also for those that have expired");
    add_formats(balance);

    add_grant();
    CLI::App& adjust =
        add_command("adjust", "Charge an account an amount; a negative amount is a credit");
    add_field(adjust, "account", "NAME", "The account in Slurm")->required();
    add_field(adjust, "amount", "NUMBER", "In the ledger's currency")->required();
    add_reason(adjust);
    add_id(adjust);
    add_refund();
    add_invoice();

    add_field(add_command("import", "Charge the runs in Slurm's history; publish nothing"),
              "--since", "DATE", "Only runs that ended on this day or later")
        ->required();
    CLI::App& reconcile = add_command(
        "reconcile", "Compare the ledger with Slurm's accounting; exit 1 if they differ");
    add_period(reconcile);
    add_formats(reconcile);
    add_formats(add_command("status", "Show the state of billing; exit 1 if there is a problem"));
    CLI::App& settle = add_command("settle", "Decide on a run whose record in Slurm has lost data");
    add_field(settle, "job", "ID", "The job's numeric id, or 'all'")->required();
    add_field(settle, "--submitted", "TIME", "Which run, if the job has several");
    add_switch(settle, "--use-slurm", "Take Slurm's record, and not the ledger's charge");
    add_reason(settle);

    CLI::App& backup =
        add_command("backup", "Copy the ledger, on the host that has it, while it is in use");
    backup.add_option("file", backup_, "A new file, unless --keep is given")->required();
    backup.add_option("--keep", keep_, "Replace the file, and keep this many copies in all")
        ->check(CLI::Range(1U, 1000U));
    add_command("restore", "Put a backup in place of the ledger, while stewardd is stopped")
        .add_option("file", backup_, "The backup")
        ->required();
    add_command("new-ledger", "Start again with an empty ledger, where one has been lost");
    add_command("migrate",
                "Move stewardd's data from SQLite to PostgreSQL, while stewardd is stopped")
        .add_option("--to", url_, "The database, as postgresql://USER@HOST/NAME")
        ->type_name("URL")
        ->required();
  }

  CLI::App& command() { return bill_; }

  int run() {
    const std::vector<CLI::App*> chosen = bill_.get_subcommands();
    const std::string name = chosen.empty() ? "statement" : chosen[0]->get_name();
    if (name == "backup") return back_up_ledger(options_.config, backup_, keep_);
    if (name == "restore") return restore_ledger(options_.config, backup_);
    if (name == "new-ledger") return start_new_ledger(options_.config);
    if (name == "migrate") return migrate_ledger(options_.config, url_);
    options_.request.fields["command"] = name;
    return bill(options_);
  }

 private:
  CLI::App& add_command(const std::string& name, const std::string& description) {
    CLI::App& command = *bill_.add_subcommand(name, description);
    add_config_option(command, options_.config);
    return command;
  }

  CLI::Option* add_field(CLI::App& command, const std::string& option, const std::string& type,
                         const std::string& description) {
    std::string& value = options_.request.fields[std::string(split(option, "-,").back())];
    return command.add_option(option, value, description)->type_name(type);
  }

  CLI::Option* add_switch(CLI::App& command, const std::string& option,
                          const std::string& description) {
    return command.add_flag_callback(
        option, [this, option] { options_.request.fields[option.substr(2)] = "yes"; }, description);
  }

  void add_formats(CLI::App& command) { add_format_options(command, options_.format); }

  /// An empty value counts as none. But an unset variable in a script must not lead to a larger
  /// entry, because no entry can be removed.
  static void refuse_empty(CLI::App& command, const Strings& options) {
    for (const std::string& name : options)
      command.get_option(name)->check(
          [](const std::string& value) { return trim(value).empty() ? "the value is empty" : ""; });
  }

  void add_period(CLI::App& command) {
    add_field(command, "--from", "DATE",
              "Runs that ended from this day or month on: 2026-03-31, 2026-03");
    add_field(command, "--to", "DATE", "Up to and including this day or month");
  }

  void add_filters(CLI::App& command) {
    add_field(command, "--account", "NAME", "Only this account and its sub-accounts");
    add_field(command, "--user", "NAME", "Only this user");
    add_field(command, "--cluster", "NAME", "Only this cluster");
    add_period(command);
    add_formats(command);
  }

  CLI::Option* add_reason(CLI::App& command) {
    return add_field(command, "--reason", "TEXT", "The reason, which is stored with the entry")
        ->required();
  }

  CLI::Option* add_id(CLI::App& command) {
    return add_field(command, "--id", "TEXT",
                     "A request with the same id as an earlier one is not entered again");
  }

  void add_state(CLI::App& command) {
    add_field(command, "--state", "LIST", "Only runs that ended in these states, such as TIMEOUT");
  }

  void add_refund() {
    CLI::App& refund = add_command("refund", "Refund the cost of a run, or of all that match");
    add_field(refund, "job,--job", "ID", "The job's numeric id");
    add_field(refund, "--submitted", "TIME", "Which run, if the job has several");
    add_field(refund, "--amount", "NUMBER", "Refund only this amount");
    add_filters(refund);
    add_state(refund);
    refuse_empty(refund, {"--job", "--submitted", "--amount", "--account", "--user", "--cluster",
                          "--state", "--from", "--to"});
    add_switch(refund, "--dry-run", "List the refunds, and enter nothing");
    add_reason(refund);
    add_id(refund);
  }

  void add_invoice() {
    CLI::App& invoice =
        add_command("invoice", "Issue a month's invoices, or save those that were issued");
    add_field(invoice, "--month", "MONTH", "A month that is over, such as 2027-03")->required();
    invoice.add_option("--out", options_.directory, "Where to save the HTML and CSV files")
        ->type_name("DIRECTORY")
        ->required();
    add_field(invoice, "--account", "NAME", "Save only those of this account and its sub-accounts");
    add_switch(invoice, "--dry-run", "Save drafts, and issue nothing");
    add_formats(invoice);
  }

  void add_grant() {
    CLI::App& grant =
        add_command("grant", "Give an account money to spend; a negative amount takes money away");
    CLI::Option* account = add_field(grant, "account", "NAME", "The account in Slurm");
    add_field(grant, "amount", "NUMBER", "In the ledger's currency");
    add_reason(grant)->required(false);
    add_field(grant, "--from", "DATE", "Only runs that end from this day or month on draw on it");
    add_field(grant, "--until", "DATE", "It expires after this day or month");
    add_field(grant, "--every", "PERIOD", "Grant the amount again each month, quarter or year");
    add_field(grant, "--user", "NAME", "Cap this user within the account; '*' caps each user");
    add_field(grant, "--cluster", "NAME",
              "This cluster's name, or 'all'; needed if the ledger has several");
    refuse_empty(grant, {"--from", "--until", "--every", "--user", "--cluster"});
    CLI::Option* file =
        add_field(grant, "--file", "FILE", "Enter all grants of a CSV file, or none");
    file->excludes(account, add_id(grant));
    add_switch(grant, "--dry-run", "Check the file, and enter nothing")->needs(file);
  }

  CLI::App& bill_;
  BillOptions options_;
  std::string backup_;
  std::string url_;
  unsigned keep_ = 0;
};

}  // namespace steward::commands
