#include "slurm/api/free_answers.h"

#include <span>

// Each list has the texts that some release from 22.05 to 26.05 unpacks and does not free.
// release() sets the pointer to null, so a release that does free a text is not affected.
namespace steward::slurm {
namespace {

void release_texts_of_job(auto& job) {
  for (char** text :
       {&job.admin_comment, &job.cluster_features, &job.cronspec, &job.prefer, &job.system_comment})
    release(*text);
  if constexpr (requires { job.container_id; }) release(job.container_id);
  if constexpr (requires { job.failed_node; }) release(job.failed_node);
  if constexpr (requires { job.licenses_allocated; }) release(job.licenses_allocated);
  if constexpr (requires { job.resv_ports; }) release(job.resv_ports);
}

void release_texts_of_node(auto& node) {
  for (char** text : {&node.bcast_address, &node.comment, &node.extra}) release(*text);
  if constexpr (requires { node.gpu_spec; }) release(node.gpu_spec);
  if constexpr (requires { node.instance_type; }) release(node.instance_type);
  if constexpr (requires { node.parameters; }) release(node.parameters);
}

void release_texts_of_reservation(auto& reservation) {
  release(reservation.groups);
  if constexpr (requires { reservation.comment; }) release(reservation.comment);
}

}  // namespace

void free_jobs(job_info_msg_t* jobs) {
  for (auto& job : std::span(jobs->job_array, jobs->record_count)) release_texts_of_job(job);
  slurm_free_job_info_msg(jobs);
}

void free_nodes(node_info_msg_t* nodes) {
  for (auto& node : std::span(nodes->node_array, nodes->record_count)) release_texts_of_node(node);
  slurm_free_node_info_msg(nodes);
}

void free_partitions(partition_info_msg_t* partitions) {
  for (auto& partition : std::span(partitions->partition_array, partitions->record_count))
    release(partition.nodesets);
  slurm_free_partition_info_msg(partitions);
}

void free_reservations(reserve_info_msg_t* reservations) {
  for (auto& reservation : std::span(reservations->reservation_array, reservations->record_count))
    release_texts_of_reservation(reservation);
  slurm_free_reservation_info_msg(reservations);
}

}  // namespace steward::slurm
