#include "policy/engine/draft.h"

#include "core/base/error.h"

namespace steward::policy {

Draft::Draft(const Request& request, const Context& context, const Strings& barred)
    : Job(request, context, request.update ? request.update->before : request.spec),
      barred_(barred) {
  if (!request.update) return;
  editable_spec() = updated(spec(), request.spec);
  place_again();
}

void Draft::set(const Field& field, FieldValue value) {
  FieldValue old = field.get(spec());
  if (old == value) return;
  field.set(editable_spec(), value);
  step_->edits.push_back({&field, std::move(old), std::move(value)});
  if (field.stage == UpdateStage::placement) place_again();
}

void Draft::annotate(std::string_view separator, std::string_view note) {
  if (is_update()) return;
  std::string comment(text_of(spec().admin_comment));
  if (!comment.empty()) comment += separator;
  set(&JobSpec::admin_comment, std::move(comment.append(note)));
}

bool Draft::offer_partition(const std::string& name) {
  step_->offered_partitions.push_back(name);
  const Cluster& cluster = *context().cluster;
  const Partition* partition = cluster.find(name);
  if (partition == nullptr) {
    // Slurm would refuse the whole job because of an unknown partition.
    tell_log("there is no partition " + name + " to add");
    return false;
  }
  const Partition& destination = cluster.destination(*partition);
  if (!destination.takes_jobs || contains(barred_, name) || contains(partitions(), &destination))
    return false;

  std::vector<std::string_view> names = split(text_of(spec().partition), ",");
  if (names.empty()) names.emplace_back(partitions().front()->name);
  names.emplace_back(name);
  set(&JobSpec::partition, join(names, ","));
  if (!contains(added_, name)) added_.push_back(name);
  return true;
}

void Draft::move_to(const Strings& names) {
  step_->offered_partitions = names;
  for (const std::string& name : names) {
    if (context().cluster->find(name) == nullptr) throw Error("there is no partition {}", name);
  }
  set(&JobSpec::partition, join(names, ","));
}

void Draft::resend(const std::vector<Edit>& edits) {
  if (edits.empty()) return;
  if (!resent_) resent_ = std::make_unique<JobSpec>(request().spec);
  for (const Edit& edit : edits) edit.field->set(*resent_, edit.to);

  std::optional<JobSpec> after;
  const JobSpec& whole = is_update() ? after.emplace(updated(*before(), *resent_)) : *resent_;
  for (const Edit& edit : edits) {
    edit.field->set(editable_spec(), edit.field->get(whole));
    // In an update, each kind of memory request replaces the other.
    if (edit.field->name.starts_with("min_mem_per_")) {
      editable_spec().min_mem_per_cpu = whole.min_mem_per_cpu;
      editable_spec().min_mem_per_node = whole.min_mem_per_node;
    }
  }
  if (std::ranges::any_of(
          edits, [](const Edit& edit) { return edit.field->stage == UpdateStage::placement; }))
    place_again();
}

void Draft::undo(const Step& step, Checkpoint before) {
  added_.resize(before.added_partitions);
  keep_first_forced(before.forced_fields);
  if (step.edits.empty()) return;
  for (size_t i = step.edits.size(); i-- > 0;)
    step.edits[i].field->set(editable_spec(), step.edits[i].from);
  place_again();
}

}  // namespace steward::policy
