#include "support.h"

#include <cstdlib>
#include <filesystem>
#include <thread>

namespace steward::testing {

::testing::AssertionResult has(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "'" << part << "' is not in '" << text << "'";
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

bool eventually(const std::function<bool()>& condition) {
  for (const auto deadline = Clock::now() + std::chrono::seconds(30); Clock::now() < deadline;) {
    if (condition()) return true;
    std::this_thread::sleep_for(Milliseconds(2));
  }
  return false;
}

TemporaryDirectory::TemporaryDirectory() : path_("/tmp/steward-unit.XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw Error("cannot create {}", path_);
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Result::verdict() const {
  return decision.answer == policy::Answer::reject ? decision.rule
                                                   : std::string(name_of(decision.answer));
}

Site::Site(std::string_view rules, const ConfigFiles::Contents& files) {
  ConfigFiles::Contents contents{
      {"/etc/slurm/steward.yaml",
       fmt::format("policy:\n rules:\n  {}", join(split(rules, "\n"), "\n  "))}};
  for (const auto& [name, content] : files) contents["/etc/slurm/" + name] = content;
  ConfigFiles config("/etc/slurm/steward.yaml", contents);
  policy = policy::Policy::load(config);
  warnings = config.warnings();

  for (const std::string_view name :
       split("normal cpu gpu gpu2 gpu-cpux debug inter express interactive with-sharp "
             "small pod cube both big uneven",
             " ")) {
    cluster->partitions.push_back(
        {.name = std::string(name), .is_default = name == "normal", .shapes = {{8, 8000, 4}}});
  }
  context.cluster = cluster;
  context.reservations = std::make_shared<std::vector<Reservation>>();
  context.user =
      std::make_shared<policy::User>(policy::User{"student", {"student", "physics"}, ""});
  context.defaults = AccountingDefaults{.account = "physics"};
}

Partition& Site::partition(std::string_view name) {
  return *std::ranges::find(cluster->partitions, name, &Partition::name);
}

Result Site::submit(JobSpec job, JobKind kind) const {
  return decide({.spec = std::move(job), .kind = kind});
}

Result Site::update(JobSpec before, JobSpec changes) const {
  return update_with({.before = std::move(before)}, std::move(changes));
}

Result Site::update_with(Request::Update update, JobSpec changes) const {
  return decide(
      {.spec = std::move(changes), .update = std::make_shared<Request::Update>(std::move(update))});
}

Result Site::decide(const Request& request) const {
  Result result{policy::decide(policy, request, context), request.spec};
  for (const policy::Step& step : result.decision.steps) {
    if (!step.takes_effect()) continue;
    for (const Edit& edit : step.edits) edit.field->set(result.job, edit.to);
  }
  if (request.update) result.job = updated(request.update->before, result.job);
  return result;
}

std::string policy_error(std::string_view rules, const ConfigFiles::Contents& files) {
  return error_of([&] { const Site site(rules, files); });
}

}  // namespace steward::testing
