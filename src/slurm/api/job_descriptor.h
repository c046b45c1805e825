#pragma once

#include "core/model/job_fields.h"
#include "core/model/request.h"
#include "slurm/api/api.h"

// Conversions between Slurm's job descriptor and JobSpec.
namespace steward::slurm {

/// Every text field may have at least this many bytes.
inline constexpr size_t kSmallestTextLimit = 1024;

void read_any(const job_desc_msg_t& job, JobSpec& spec);

/// Reads a descriptor from a client. Slurm checks lengths only after the plugin has run, so this
/// throws FieldTooLong before it copies an oversized field.
void read_sent(const job_desc_msg_t& job, JobSpec& spec);

/// Reads a descriptor that Slurm made from a stored job, where zero often means unset.
JobSpec read_stored(const job_desc_msg_t& job);

/// Where a text field is kept.
char* job_desc_msg_t::* text_member(const Field& field);

/// Throws if the value does not fit the field.
void write_field(job_desc_msg_t& job, const Field& field, const FieldValue& value);

inline void write_change(job_desc_msg_t& job, const Edit& edit) {
  write_field(job, *edit.field, edit.to);
}

}  // namespace steward::slurm
