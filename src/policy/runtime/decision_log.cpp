#include "policy/runtime/decision_log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace steward::policy {
namespace {

/// While jobs keep coming the writer polls, because waking it would cost a submission more time
/// than its rules do. After an idle period it sleeps, so that an idle controller does no work.
constexpr Milliseconds kPollInterval{10};
constexpr auto kIdleBeforeSleep = std::chrono::seconds(3);
constexpr size_t kBytesPerWrite = size_t{256} << 10;

size_t text_bytes(const JobSpec& spec) {
  size_t bytes = 0;
  for (const Field& field : job_fields()) {
    if (field.text != nullptr) bytes += text_of(spec.*field.text).size();
  }
  return bytes;
}

size_t rough_size(const Record& record) {
  size_t bytes = sizeof(Record) + text_bytes(record.request.spec);
  if (record.request.update)
    bytes += sizeof(Request::Update) + text_bytes(record.request.update->before);
  for (const JobSpec& other : record.request.other_components)
    bytes += sizeof(JobSpec) + text_bytes(other);
  for (const Step& step : record.decision.steps) {
    bytes += sizeof(Step) + step.edits.size() * sizeof(Edit);
    bytes += step.reason.size();
    for (const Assignment& assignment : step.assignments) bytes += assignment.bytes();
    for (const std::string& line : step.for_user) bytes += sizeof(std::string) + line.size();
  }
  return bytes;
}

bool ends_in_mid_line(const Fd& file) {
  struct stat status{};
  char last = '\n';
  return fstat(file.get(), &status) == 0 && status.st_size > 0 &&
         pread(file.get(), &last, 1, status.st_size - 1) == 1 && last != '\n';
}

/// Opens the file each time, so that logrotate needs no signal. Takes from `lines` the whole lines
/// that it wrote, and leaves no part of one in the file.
void append_lines(const std::string& path, std::string_view& lines) {
  const Fd file = open_file(path, O_RDWR | O_APPEND | O_CREAT, 0640);
  if (ends_in_mid_line(file)) write_all(file, "\n", path);
  for (size_t done = 0; done < lines.size();) {
    const ssize_t count = ::write(file.get(), lines.data() + done, lines.size() - done);
    if (count > 0) {
      done += static_cast<size_t>(count);
      continue;
    }
    const int error = errno;
    const size_t whole = lines.substr(0, done).rfind('\n') + 1;
    const off_t end = lseek(file.get(), 0, SEEK_END) - static_cast<off_t>(done - whole);
    const bool ends_with_whole_line = done == whole || ftruncate(file.get(), end) == 0;
    lines.remove_prefix(whole);
    throw Error("cannot write {}: {}{}", path, errno_text(error),
                ends_with_whole_line ? "" : "; its last line is cut short");
  }
  lines = {};
}

}  // namespace

DecisionLog::DecisionLog(Complete complete, size_t queue_bytes)
    : complete_(std::move(complete)),
      queue_bytes_(queue_bytes),
      worker_("steward-log", [this] { return write_queued(); }) {}

void DecisionLog::add(std::unique_ptr<Record> record, std::shared_ptr<const Policy> policy) {
  const size_t size = rough_size(*record);
  const std::lock_guard lock(mutex_);
  if (queued_bytes_ + size > queue_bytes_) {
    ++dropped_;
    return;
  }
  queue_.push_back({std::move(record), std::move(policy)});
  queued_bytes_ += size;
  if (std::exchange(is_asleep_, false)) worker_.wake();
}

void DecisionLog::flush(Milliseconds timeout) {
  worker_.wake();
  std::unique_lock lock(mutex_);
  emptied_.wait_for(lock, timeout, [&] { return queued_bytes_ == 0; });
}

Milliseconds DecisionLog::write_queued() {
  std::vector<Entry> batch;
  batch.reserve(16);  // This becomes the queue, so that a submission need not allocate one.
  std::unique_lock lock(mutex_);
  const size_t batch_bytes = queued_bytes_;
  batch.swap(queue_);
  lock.unlock();

  if (!batch.empty()) last_busy_ = Clock::now();
  write(batch);
  report_drops();

  lock.lock();
  queued_bytes_ -= batch_bytes;
  emptied_.notify_all();
  is_asleep_ =
      queue_.empty() && Clock::now() - last_busy_ > kIdleBeforeSleep && drops_reported_ == dropped_;
  return is_asleep_ ? Worker::kUntilWoken : kPollInterval;
}

void DecisionLog::write(std::vector<Entry>& batch) {
  std::string lines;
  for (size_t i = 0, first = 0; i < batch.size(); ++i) {
    const Policy& policy = *batch[i].policy;
    complete_(*batch[i].record);
    write_record(*batch[i].record, lines);
    batch[i].record.reset();
    const bool is_last_for_file =
        i + 1 == batch.size() || batch[i + 1].policy->log_path != policy.log_path;
    if (!is_last_for_file && lines.size() < kBytesPerWrite) continue;
    append(policy.log_path, lines, i + 1 - first);
    lines.clear();
    first = i + 1;
  }
}

void DecisionLog::append(const std::string& path, std::string_view lines, uint64_t count) {
  try {
    append_lines(path, lines);
    failure_.clear();
  } catch (const Error& error) {
    failure_.report(fmt::format("decision log: {}", error.what()));
  }
  const auto unwritten = static_cast<uint64_t>(std::ranges::count(lines, '\n'));
  dropped_ += unwritten;
  written_ += count - unwritten;
}

void DecisionLog::report_drops() {
  const uint64_t dropped = dropped_;
  if (dropped == drops_reported_ || Clock::now() < next_report_) return;
  log::error("decision log: {} decisions dropped since the controller started", dropped);
  drops_reported_ = dropped;
  next_report_ = Clock::now() + std::chrono::minutes(1);
}

}  // namespace steward::policy
