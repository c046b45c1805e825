#include <array>
#include <cctype>

#include "commands/torque/command.h"
#include "commands/torque/job_listing.h"
#include "commands/torque/job_terms.h"
#include "commands/torque/queue_listing.h"
#include "core/os/host.h"
#include "core/os/unix_users.h"
#include "slurm/api/installation.h"
#include "slurm/client/inventory.h"
#include "slurm/client/records.h"

namespace steward::torque {
namespace {

using Form = JobListing::Form;

constexpr int kUnknown = 153;  // Torque's exit status for an unknown job or queue.

constexpr auto kQstatOptions = std::to_array<Option>({
    {"-a", "", "Show a wide table"},
    {"-f", "", "Show every field"},
    {"-x", "", "Show every field, as XML"},
    {"-i", "", "Show only waiting jobs"},
    {"-r", "", "Show only running and suspended jobs"},
    {"-u", "USERS", "Show only the jobs of these users, separated by commas"},
    {"-t", "", "Show a row for each task of an array, including waiting tasks"},
    {"-n", "", "Show each job's nodes, with its number of CPUs on each"},
    {"-1", "", "With -n, show the nodes on the job's line"},
    {"-G", "", "Show memory in gigabytes"},
    {"-M", "", "Show memory in megawords of 8 bytes"},
    {"-Q", "", "Show queues and their job counts"},
    {"-q", "", "Show queues and their limits"},
    {"-B", "", "Show the cluster and its job counts"},
    {"-c", "", "Hide completed jobs"},
    {"-H", "", "Show only completed jobs"},
    {"-s -T"},
    {"-e -E -R -l -w"},
    {"-W", "IGNORED"},
});

Strings items_of(const Strings& lists) {
  const std::string all = join(lists, ",");
  const std::vector<std::string_view> items = split(all, ",");
  return {items.begin(), items.end()};
}

/// The queue in `queue`, `queue@server` or `@server`. Empty means all queues.
std::string queue_in(const std::string& destination) {
  return destination.substr(0, destination.find('@'));
}

void count_jobs(QueueListing& listing) {
  slurm::for_each_job({},
                      [&, now = unix_time()](const JobRecord& job) { listing.count(job, now); });
}

int show_server(const Arguments& arguments) {
  slurm::start_client();
  QueueListing listing(slurm::load_partition_records());
  count_jobs(listing);
  cli::print(listing.server_text(slurm::cluster_name(), arguments.has("-f")));
  return 0;
}

int show_queues(const Arguments& arguments) {
  slurm::start_client();
  std::vector<PartitionRecord> queues = slurm::load_partition_records();
  Strings wanted = items_of(arguments.operands);
  std::ranges::transform(wanted, wanted.begin(), queue_in);
  if (contains(wanted, "")) wanted.clear();
  int status = 0;
  for (const std::string& name : wanted) {
    if (std::ranges::find(queues, name, &PartitionRecord::name) != queues.end()) continue;
    cli::print_error("Unknown queue {}", name);
    status = kUnknown;
  }
  if (!wanted.empty())
    std::erase_if(queues, [&](const auto& each) { return !contains(wanted, each.name); });
  if (queues.empty()) return status;

  QueueListing listing(std::move(queues));
  if (arguments.has("-Q") && arguments.has("-f")) {
    cli::print(listing.full_text());
    return status;
  }
  count_jobs(listing);
  cli::print(arguments.has("-Q") ? listing.status_text() : listing.limits_text());
  return status;
}

JobListing listing_for(const Arguments& arguments) {
  JobListing listing{.now = unix_time()};
  for (const char* option : {"-a", "-i", "-r", "-n", "-u", "-G", "-M", "-s", "-H"}) {
    if (arguments.has(option)) listing.form = Form::wide;
  }
  if (arguments.has("-f")) listing.form = Form::full;
  if (arguments.has("-x")) listing.form = Form::xml;
  if (arguments.has("-n"))
    listing.nodes = arguments.has("-1") ? JobListing::Nodes::beside : JobListing::Nodes::below;
  if (arguments.has("-M")) listing.unit = JobListing::Unit::megawords;
  if (arguments.has("-G")) listing.unit = JobListing::Unit::gigabytes;
  return listing;
}

/// Prints each job at once, so that a large queue is not stored twice.
class Printer {
 public:
  explicit Printer(const Arguments& arguments)
      : listing_(listing_for(arguments)),
        shows_each_task_(arguments.has("-t")),
        hides_complete_(arguments.has("-c")),
        hides_others_(arguments.has("-H")) {}

  bool needs_cpus_by_node() const { return listing_.needs_cpus_by_node(); }

  void print(JobRecord& job) {
    if (job.is_over() ? hides_complete_ : hides_others_) return;
    begin();
    if (!shows_each_task_ || job.tasks.size() <= 1) {
      cli::print(listing_.text(job));
      return;
    }
    for (const TaskSet all = std::move(job.tasks); const uint32_t task : all.indices()) {
      job.tasks = TaskSet({task});
      cli::print(listing_.text(job));
    }
  }

  /// In XML the jobs of each operand are a document of their own, on one line.
  void end_operand() {
    if (listing_.form != Form::xml) return;
    begin();
    cli::print("</Data>\n");
    has_begun_ = false;
  }

 private:
  void begin() {
    if (std::exchange(has_begun_, true)) return;
    cli::print(listing_.form == Form::xml
                   ? "<Data>"
                   : listing_.heading(listing_.form == Form::wide ? full_host_name() : ""));
  }

  JobListing listing_;
  bool shows_each_task_;
  bool hides_complete_;
  bool hides_others_;
  bool has_begun_ = false;
};

bool show_job(const std::string& word, Printer& printer) {
  const std::optional<JobId> id = find_id(word);
  std::vector<JobRecord> jobs;
  if (id) jobs = slurm::load_jobs({.id = id, .wants_cpus_by_node = printer.needs_cpus_by_node()});
  if (jobs.empty()) {
    cli::print_error("Unknown Job Id Error {}", word);
    return false;
  }
  std::ranges::sort(jobs, {}, &JobRecord::place);
  for (JobRecord& job : jobs) printer.print(job);
  printer.end_operand();
  return true;
}

/// With an empty name, the jobs of every queue.
void show_jobs_in(const std::string& queue, const Arguments& arguments, Printer& printer) {
  std::vector<uid_t> owners;
  for (const std::string& user : items_of(arguments.all("-u")))
    owners.push_back(uid_of(user.substr(0, user.find('@'))));
  const bool wants_running = arguments.has("-r");
  const bool wants_waiting = arguments.has("-i");
  slurm::JobFilter filter{.wants_cpus_by_node = printer.needs_cpus_by_node(),
                          .is_last_question = arguments.operands.size() <= 1};
  if (owners.size() == 1) filter.uid = owners[0];
  slurm::start_client();
  slurm::for_each_job(filter, [&](JobRecord& job) {
    const bool is_in_state = (!wants_running && !wants_waiting) ||
                             (wants_running && job.holds_nodes()) ||
                             (wants_waiting && job.phase == JobRecord::Phase::waiting);
    if (is_in_state && (owners.empty() || contains(owners, job.uid)) &&
        (queue.empty() || contains(split(job.partition, ","), queue)))
      printer.print(job);
  });
  printer.end_operand();
}

bool show_destination(const std::string& word, const Arguments& arguments, Printer& printer) {
  const std::string queue = queue_in(word);
  const std::vector<PartitionRecord> queues = slurm::load_partition_records();
  if (queue.empty() || std::ranges::find(queues, queue, &PartitionRecord::name) != queues.end()) {
    show_jobs_in(queue, arguments, printer);
    return true;
  }
  // Torque treats any word that begins with a digit as a job id.
  if (std::isdigit(static_cast<unsigned char>(word[0])) != 0) read_id(word);
  cli::print_error("Unknown queue {}", word);
  return false;
}

int qstat(const Arguments& arguments) {
  if (arguments.has("-Q") || arguments.has("-q")) return show_queues(arguments);
  if (arguments.has("-B")) return show_server(arguments);
  Printer printer(arguments);
  if (arguments.operands.empty()) show_jobs_in("", arguments, printer);
  int status = 0;
  for (const std::string& word : arguments.operands) {
    // `qstat "$id"` passes an empty word after a failed submission.
    if (word.empty()) read_id(word);
    slurm::start_client();
    const bool is_job = JobId::parse(word) || is_sluid(word);
    if (!(is_job ? show_job(word, printer) : show_destination(word, arguments, printer)))
      status = kUnknown;
  }
  return status;
}

}  // namespace

extern const Command kQstat{
    .program = {"qstat",
                "qstat [-f|-x] [-a|-i|-r] [-n [-1]] [-G|-M] [-t] [-u USERS] [ID or QUEUE...]\n"
                "       qstat -Q [-f] [QUEUE...]\n"
                "       qstat -q [QUEUE...]\n"
                "       qstat -B [-f]"},
    .about = R"(
Shows jobs, including recently ended ones, or queues. Exits 153 for an unknown job or queue.
States: Q queued, H held or dependent, W waiting for its start time, R running, S suspended,
E exiting, C complete.)",
    .options = kQstatOptions,
    .run = qstat};

}  // namespace steward::torque
