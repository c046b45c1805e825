#include "node/usage/job_notes.h"

#include <filesystem>

#include "core/os/file.h"
#include "node/usage/kernel_files.h"
#include "node/usage/protocol.h"

namespace steward::usage {

JobNotes::JobNotes(std::string state, std::string node)
    : state_(std::move(state)), node_(std::move(node)) {}

std::string JobNotes::path_of(uint32_t job) const {
  return fmt::format("{}/{}", notes_directory(state_, node_), job);
}

void JobNotes::write(uint32_t job, const JobNote& note) const {
  std::filesystem::create_directories(notes_directory(state_, node_));
  unlink((path_of(job) + kHasRunSuffix).c_str());
  write_file(path_of(job),
             fmt::format("{}\n{:.0f}\n{}\n{}\nend", note.began, note.steady_began * 1000, note.uid,
                         note.gpus),
             0600);
  ask_for_sample(state_, node_, job);
}

void JobNotes::remove(uint32_t job) const {
  unlink(path_of(job).c_str());
  unlink((path_of(job) + kHasRunSuffix).c_str());
  ask_for_sample(state_, node_, job);
}

std::vector<uint32_t> JobNotes::jobs() const {
  std::vector<uint32_t> ids;
  for (const std::string& name : names_in(notes_directory(state_, node_))) {
    if (const auto id = parse_number(name)) ids.push_back(static_cast<uint32_t>(*id));
  }
  return ids;
}

std::optional<JobNote> JobNotes::read(uint32_t job) const {
  const std::string text = read_if_there(path_of(job));
  const std::vector<std::string_view> lines = lines_of(text);
  if (lines.size() < 5) return std::nullopt;  // The prolog is still writing it.
  const auto number = [&](size_t line) { return parse_number(lines[line]).value_or(0); };
  return JobNote{static_cast<int64_t>(number(0)), static_cast<double>(number(1)) / 1000,
                 static_cast<uint32_t>(number(2)), std::string(lines[3])};
}

bool JobNotes::has_run_a_step(uint32_t job) const {
  return file_exists(path_of(job) + kHasRunSuffix);
}

}  // namespace steward::usage
