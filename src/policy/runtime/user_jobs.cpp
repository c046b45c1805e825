#include "policy/runtime/user_jobs.h"

namespace steward::policy {
namespace {

using slurm::JobState;
using namespace std::chrono_literals;

/// Reading this many jobs holds Slurm's locks for a few milliseconds.
constexpr size_t kJobsPerRead = 256;
constexpr size_t kStatesPerSweep = 20'000;
/// With up to this many jobs the exact total is cheap, and the decision log should have it.
constexpr size_t kFewJobs = 100;
/// With more new ids than this, it is faster to list the queue.
constexpr uint32_t kMostNewIds = 1'000'000;

UserJobs::Scopes without_repeats(const UserJobs::Scopes& scopes) {
  UserJobs::Scopes distinct;
  for (const auto& scope : scopes) {
    if (std::ranges::find(distinct, scope->text(), &Scope::text) == distinct.end())
      distinct.push_back(scope);
  }
  return distinct;
}

JobState state_in(const JobRecord& job) {
  if (!job.is_active()) return JobState::ended;
  return job.holds_nodes() ? JobState::started : JobState::waiting;
}

}  // namespace

UserJobs::UserJobs(const Scopes& scopes, slurm::JobTable& table)
    : scopes_(without_repeats(scopes)), table_(table) {}

bool UserJobs::counts_the_same(const Scopes& scopes) const {
  return std::ranges::equal(scopes_, without_repeats(scopes), {}, &Scope::text, &Scope::text);
}

JobTotals UserJobs::totals(uint32_t owner, uint32_t left_out, const Scope& scope,
                           const Job& request, const UserTotals::IsEnough& is_enough) {
  drop_decided_admissions(owner);
  find_new_ids();
  read_unread_of(owner);

  const auto index =
      static_cast<size_t>(std::ranges::find(scopes_, scope.text(), &Scope::text) - scopes_.begin());
  JobTotals exact;
  for (const auto& [descriptor, admission] : admissions_) {
    const std::optional<CountedJob>& job = admission.by_scope[index];
    if (admission.owner == owner && job && is_counted(job->matches, scope, request))
      exact += job->totals;
  }

  const auto counts = [&](const Group& group) {
    return group.scope == index && is_counted(group.matches, scope, request);
  };
  JobTotals at_most = exact;
  at_most.is_exact = false;
  size_t job_count = 0;
  for (const Group& group : by_owner_[owner]) {
    if (!counts(group)) continue;
    at_most += group.upper_bound;
    job_count += group.jobs.size();
  }
  if (job_count > kFewJobs && is_enough(at_most)) return at_most;

  refresh(owner, index);
  for (const Group& group : by_owner_[owner]) {
    if (!counts(group)) continue;
    for (const auto& [id, entry] : group.jobs) {
      if (id != left_out && entry.state != JobState::ended) exact += entry.totals;
    }
  }
  return exact;
}

void UserJobs::admit(uint32_t owner, const Job& job, void* descriptor, uint32_t id) {
  Admission admission{owner, id, {}};
  for (const auto& scope : scopes_)
    admission.by_scope.push_back(CountedJob::of(job, *scope, job.tasks()));
  if (std::ranges::none_of(admission.by_scope, &std::optional<CountedJob>::has_value)) return;
  watch_new_ids();
  table_.track(descriptor);
  // An earlier request with this address has been freed, so Slurm has decided it.
  if (const auto earlier = admissions_.extract(descriptor); earlier && earlier.mapped().id != 0)
    unread_.push_back(earlier.mapped().id);
  admissions_.emplace(descriptor, std::move(admission));
}

void UserJobs::read_again(uint32_t id) {
  watch_new_ids();  // It may be an array.
  unread_.push_back(id);
}

bool UserJobs::has_work() {
  const std::lock_guard lock(mutex_);
  return listed_at_ != table_.loaded_at() || next_id_ || !owners_to_sweep_.empty() ||
         (!by_owner_.empty() && Clock::now() >= next_sweep_);
}

bool UserJobs::work() {
  drop_decided_admissions({});
  find_new_ids();
  read_unread(kJobsPerRead);
  if (!unread_.empty()) return true;
  if (admissions_.empty() && open_arrays_.empty() && Clock::now() >= watch_until_) next_id_.reset();
  return sweep();
}

void UserJobs::list_all() {
  unread_ = table_.all_ids();
  next_id_ = table_.next_id();
  listed_at_ = table_.loaded_at();
  read_for_all_ = 0;
  read_for_owner_.clear();
  by_owner_.clear();
  open_arrays_.clear();
  // Slurm may still create jobs that an earlier policy has accepted.
  watch_until_ = Clock::now() + 1min;
}

void UserJobs::watch_new_ids() {
  if (!next_id_) next_id_ = table_.next_id();
}

void UserJobs::find_new_ids() {
  if (listed_at_ != table_.loaded_at()) list_all();
  if (!next_id_) return;
  const uint32_t end = table_.next_id();
  // After MaxJobId, Slurm starts again with the first id.
  if (end < *next_id_ || end - *next_id_ > kMostNewIds) {
    list_all();
    return;
  }
  while (*next_id_ < end) unread_.push_back((*next_id_)++);
}

void UserJobs::drop_decided_admissions(std::optional<uint32_t> owner) {
  std::erase_if(admissions_, [&](const auto& each) {
    const auto& [descriptor, admission] = each;
    if ((owner && admission.owner != *owner) || table_.is_undecided(descriptor)) return false;
    if (admission.id != 0) unread_.push_back(admission.id);
    return true;
  });
}

void UserJobs::read_unread(size_t count) {
  count = std::min(count, unread_.size() - read_for_all_);
  read(std::span(unread_).subspan(read_for_all_, count), {});
  read_for_all_ += count;
  if (read_for_all_ < unread_.size()) return;
  unread_ = std::vector<uint32_t>();
  read_for_all_ = 0;
  read_for_owner_.clear();
}

/// Many jobs are unread only for some seconds after the index was made. Slurm skips the jobs of
/// other owners a hundred times as fast as we could read them.
void UserJobs::read_unread_of(uint32_t owner) {
  if (unread_.size() - read_for_all_ <= kJobsPerRead) {
    read_unread(kJobsPerRead);
    return;
  }
  const auto deadline = Clock::now() + 4s;
  size_t& done = read_for_owner_[owner];
  for (done = std::max(done, read_for_all_); done < unread_.size();) {
    if (Clock::now() > deadline) throw NotYetKnown("the list of your jobs");
    const size_t count = std::min(16 * kJobsPerRead, unread_.size() - done);
    read(std::span(unread_).subspan(done, count), owner);
    done += count;
  }
}

void UserJobs::read(std::span<const uint32_t> ids, std::optional<uint32_t> owner) {
  if (ids.empty()) return;
  Context context{.cluster = table_.cluster(), .defaults = AccountingDefaults()};
  context.lineages.ask = std::bind_front(&slurm::JobTable::account_lineage, &table_);
  table_.read(ids, owner, [&](const JobRecord& job) { add(job, context); });
}

void UserJobs::add(const JobRecord& job, const Context& context) {
  if (const auto known = by_owner_.find(job.uid); known != by_owner_.end()) {
    for (Group& group : known->second) group.jobs.erase(job.id);
  }
  open_arrays_.erase(job.id);
  for (size_t scope = 0; scope < scopes_.size(); ++scope) {
    std::optional<CountedJob> counted = CountedJob::of(job, *scopes_[scope], context);
    if (!counted) continue;
    std::vector<Group>& groups = by_owner_[job.uid];
    auto group = std::ranges::find_if(groups, [&](const Group& each) {
      return each.scope == scope && each.matches == counted->matches;
    });
    if (group == groups.end()) group = groups.insert(group, {scope, std::move(counted->matches)});
    group->jobs[job.id] = {counted->totals, state_in(job), job.id == job.array_id};
    group->upper_bound += counted->totals;
    if (job.count() > 1) open_arrays_.insert(job.id);
  }
}

/// Reads each job again whose state has changed: a job that starts gets one partition and its size.
void UserJobs::refresh(uint32_t owner, std::optional<size_t> scope) {
  std::vector<uint32_t> changed;
  for (Group& group : by_owner_[owner]) {
    if (scope && group.scope != *scope) continue;
    for (auto each = group.jobs.begin(); each != group.jobs.end();) {
      auto& [id, entry] = *each;
      const JobState state = table_.state_of(id);
      if (state == JobState::purged) {
        open_arrays_.erase(id);
        each = group.jobs.erase(each);
        continue;
      }
      if (entry.is_whole_array || (state != entry.state && state != JobState::ended))
        changed.push_back(id);
      if (state == JobState::ended) entry.state = state;
      ++each;
    }
  }
  read(changed, owner);

  std::vector<Group>& groups = by_owner_[owner];
  std::erase_if(groups, [](const Group& group) { return group.jobs.empty(); });
  for (Group& group : groups) {
    if (scope && group.scope != *scope) continue;
    group.upper_bound = {};
    for (const auto& [id, entry] : group.jobs) group.upper_bound += entry.totals;
  }
}

/// Frees the memory for purged jobs, once a minute.
bool UserJobs::sweep() {
  if (owners_to_sweep_.empty() && Clock::now() >= next_sweep_) {
    for (const auto& [owner, groups] : by_owner_) owners_to_sweep_.push_back(owner);
    next_sweep_ = Clock::now() + 1min;
  }
  for (size_t states = 0; !owners_to_sweep_.empty() && states < kStatesPerSweep;
       owners_to_sweep_.pop_back()) {
    const uint32_t owner = owners_to_sweep_.back();
    for (const Group& group : by_owner_[owner]) states += group.jobs.size();
    refresh(owner, {});
    if (by_owner_[owner].empty()) by_owner_.erase(owner);
  }
  return !owners_to_sweep_.empty();
}

}  // namespace steward::policy
