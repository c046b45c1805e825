#include "core/model/job_record.h"

#include <sys/wait.h>

#include <csignal>

namespace steward {

JobRecord::Place JobRecord::place() const {
  if (het_id != 0) return {het_id, het_offset};
  return {array_id == 0 ? id : array_id, tasks.empty() ? 0 : tasks.indices()[0]};
}

JobId JobRecord::own_id() const {
  if (het_id != 0) return {.number = het_id, .component = het_offset};
  return array_id == 0 ? JobId{id} : JobId{array_id, tasks};
}

std::string JobRecord::label() const {
  return het_id == 0 && array_id == 0 ? std::to_string(id) : own_id().text();
}

bool JobRecord::narrow_to(const JobId& wanted) {
  if (wanted.component) return het_id == wanted.number && het_offset == *wanted.component;
  if (wanted.tasks.empty())
    return id == wanted.number || array_id == wanted.number || het_id == wanted.number;
  if (array_id != wanted.number) return false;
  tasks = tasks.shared_with(wanted.tasks);
  return !tasks.empty();
}

Request JobRecord::as_request() const {
  Request made{.spec = *request,
               .kind = is_batch ? JobKind::batch : JobKind::interactive,
               .owner = uid,
               .sender = uid};
  if (array_id != 0) made.spec.array_inx = fmt::format("1-{}", count());
  if (het_id != 0) made.component = het_offset;
  return made;
}

int JobRecord::signal() const {
  // Slurm has a number of its own for this, which is no signal.
  if (state == "OUT_OF_MEMORY") return SIGKILL;
  return WIFSIGNALED(wait_status) && WTERMSIG(wait_status) < NSIG ? WTERMSIG(wait_status) : 0;
}

int JobRecord::exit_status() const {
  if (signal() != 0) return 128 + signal();
  const int code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
  return code != 0 || state == "COMPLETED" ? code : 1;
}

}  // namespace steward
