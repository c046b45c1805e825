#include "policy/runtime/runtime.h"

namespace steward::policy {
namespace {

using namespace std::chrono_literals;

std::string describe(const Record& record) {
  const Request& request = record.request;
  if (request.update)
    return fmt::format("update of JobId={} by uid {}", request.update->job_id, request.sender);
  return fmt::format("job '{}' of uid {}", truncate(text_of(request.spec.name), 100),
                     request.owner);
}

/// The reason of a step or a decision, on one line.
std::string reason_of(const auto& refusal) {
  std::string reason = join(split(refusal.reason, "\n"), " ");
  if (refusal.error_code == 0) return reason;
  return fmt::format("{}{}(returned {})", reason, reason.empty() ? "" : " ", refusal.error_code);
}

void write_to_controller_log(const Record& record) {
  const Decision& decision = record.decision;
  for (const Step& step : decision.steps) {
    if (step.outcome == Outcome::error)
      log::error("rule {} failed on {}: {}", step.rule, describe(record), step.reason);
    if (decision.answer == Answer::retry) continue;
    if (step.outcome == Outcome::rejected && step.mode != Mode::enforce) {
      log::info("rule {} ({}) would reject {}: {}", step.rule, name_of(step.mode), describe(record),
                reason_of(step));
    }
    if (!step.takes_effect()) continue;
    for (const std::string& line : step.for_log)
      log::info("rule {} on {}: {}", step.rule, describe(record), line);
  }
  if (decision.answer == Answer::reject) {
    const std::string by = decision.rule.empty() ? "" : fmt::format("rule {} ", decision.rule);
    log::info("{}rejected {}: {}", by, describe(record), reason_of(decision));
  }
}

}  // namespace

Runtime::Runtime(Site site)
    : site_(std::move(site)),
      onboarder_(site_.cluster),
      budget_(site_.state_directory, [this] { return is_in_charge(); }),
      log_([this](Record& record) {
        if (!record.context.user) record.context.user = users_.find(record.request.owner);
      }),
      loader_([this] { return find_config(site_.slurm_conf); },
              site_.state_directory + "/last-good-policy"),
      indexer_("steward-jobs", [this] { return index_jobs(); }),
      follower_("steward-config", [this] { return follow_files(); }),
      publisher_("steward-stats", [this] { return publish_statistics(); }) {
  std::unique_lock lock(mutex_);
  has_policy_.wait_for(lock, 2s, [&] { return policy_ != nullptr; });
}

std::shared_ptr<const LoadedPolicy> Runtime::policy() {
  // More than the top level of a site's Lua may take, and less than Slurm's MessageTimeout.
  constexpr auto kTimeToLoad = 8s;
  std::unique_lock lock(mutex_);
  has_policy_.wait_until(lock, started_ + kTimeToLoad, [&] { return policy_ != nullptr; });
  return policy_;
}

bool Runtime::is_in_charge() const {
  // A backup whose reconfigure has failed stays in charge, and shows that only by serving requests.
  const auto last_request = last_request_.load(std::memory_order_relaxed);
  return site_.is_in_charge() ||
         (last_request != Clock::time_point() && Clock::now() - last_request < 2s);
}

Milliseconds Runtime::follow_files() {
  if (loader_.poll(is_in_charge())) {
    const auto loaded = std::make_shared<LoadedPolicy>(loader_.loaded());
    if (loaded->policy) {
      budget_.follow(loaded->policy->needs.budget);
      recent_uses_.follow(loaded->policy->needs.recent_use_file);
      loaded->user_jobs = user_jobs_for(*loaded->policy);
    }
    // The old policy is freed after the lock is released.
    std::shared_ptr<const LoadedPolicy> old = loaded;
    {
      const std::lock_guard lock(mutex_);
      policy_.swap(old);
    }
    has_policy_.notify_all();
    indexer_.wake();
    if (loaded->error.empty()) {
      log::info("policy in force: {} from {}", counted(loaded->policy->rules.size(), "rule"),
                find_config(site_.slurm_conf));
    }
  }
  return loader_.is_settling() ? 250ms : 500ms;
}

std::shared_ptr<UserJobs> Runtime::user_jobs_for(const Policy& policy) {
  const UserJobs::Scopes& scopes = policy.needs.counted;
  if (scopes.empty()) return nullptr;
  const std::lock_guard lock(mutex_);
  if (policy_ && policy_->user_jobs && policy_->user_jobs->counts_the_same(scopes))
    return policy_->user_jobs;
  return std::make_shared<UserJobs>(scopes, *site_.jobs);
}

Milliseconds Runtime::index_jobs() {
  const auto loaded = policy();
  if (!loaded || !loaded->user_jobs) return Worker::kUntilWoken;
  UserJobs& jobs = *loaded->user_jobs;
  bool has_more = false;
  if (is_in_charge() && jobs.has_work()) {
    site_.jobs->while_locked([&] {
      // A request may hold it for as long as a Lua rule runs, and Slurm must not wait for both.
      const std::unique_lock lock(jobs.mutex(), std::try_to_lock);
      has_more = !lock || (is_in_charge() && jobs.work());
    });
  }
  return has_more ? 2ms : 500ms;
}

Milliseconds Runtime::publish_statistics() {
  const auto loaded = policy();
  if (!loaded || !is_in_charge()) {
    published_.clear();
    return 100ms;
  }
  const bool is_usual = !loaded->policy || loaded->policy->stats_path.empty();
  const std::string path =
      is_usual ? site_.state_directory + "/policy-stats.json" : loaded->policy->stats_path;
  const std::string json = statistics_.to_json(*loaded, log_.counts());
  if (std::string now = path + json; now != published_) {
    if (is_usual) make_directory(site_.state_directory);
    replace_file(path, json);
    published_ = std::move(now);
  }
  return 2s;
}

void Runtime::start_onboarding(const Record& record, const Policy& policy) {
  for (const Step& step : record.decision.steps) {
    // Also after an error: one account that cannot be joined must not keep a user out of the rest.
    if (step.mode != Mode::shadow && !step.accounts_to_join.empty())
      onboarder_.request(policy.needs.onboarding, record.context.user->name, step.accounts_to_join);
  }
}

void Runtime::conclude(std::unique_ptr<Record> record, std::shared_ptr<const Policy> policy,
                       Clock::time_point started) noexcept {
  try {
    last_request_.store(started, std::memory_order_relaxed);
    if (policy) start_onboarding(*record, *policy);
    write_to_controller_log(*record);
    statistics_.count(record->decision, nanoseconds_since(started));
    if (policy && !policy->log_path.empty()) log_.add(std::move(record), std::move(policy));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only memory can run out here
  }
}

void Runtime::flush() {
  budget_.flush();
  log_.flush(1s);
}

}  // namespace steward::policy
