#pragma once

#include <array>

#include "core/http/client.h"
#include "core/model/recorded_run.h"

// How commands ask stewardd what jobs have used.
namespace steward::usage {

/// Selects the runs that match all that is set, and that the caller may see.
struct RunQuery {
  static constexpr const char* kPath = "/api/v1/usage/runs";
  static constexpr size_t kMostIds = 3000;
  static constexpr size_t kRunsOnAPage = 10'000;

  /// With these, the answer also has the agents' reports of runs that are not recorded yet.
  std::vector<uint32_t> job_ids;
  uint32_t array_id = 0;
  std::optional<uint32_t> uid;
  UnixTime since = 0;        ///< The earliest end.
  int64_t idle_seconds = 0;  ///< The CPUs or the GPUs were idle for at least this long at once.
  bool wants_series = false;
  /// With `since`, the last run of the previous page.
  int64_t after_job_id = 0;
  size_t page_size = kRunsOnAPage;

  std::string serialized() const;
  static RunQuery deserialize(std::string_view text);
};

struct RunPage {
  struct Heading {
    /// stewardd has every run that ended between these two times.
    UnixTime earliest = 0;
    UnixTime latest = 0;
    bool shows_all_users = false;
    bool has_more = false;
    std::string currency;
  };
  struct Run : RecordedRun {
    std::string series;
  };

  Heading heading;
  std::vector<Run> runs;  ///< In the order of their ends.
  std::vector<NodeReport> reports;

  // A page is sent as lines, so that stewardd can pass its stored text on without reading it.
  static std::string line_of(const Heading& heading);
  static std::string run_line(std::string_view serialized_run, std::string_view series);
  static std::string line_of(const NodeReport& report);
  static RunPage deserialize(std::string_view text);
};

/// The first page. Both functions throw if stewardd does not answer.
RunPage ask_for_runs(const http::Client& stewardd, const RunQuery& query,
                     std::chrono::seconds timeout);
/// Appends the runs of the other pages. The heading stays, as stewardd may record more meanwhile.
void add_later_pages(const http::Client& stewardd, RunQuery query, std::chrono::seconds timeout,
                     RunPage& all);

/// What runs reserved and did not use. Memory is in MiB-seconds.
struct Waste {
  int64_t runs = 0;
  int64_t cpu_seconds = 0;
  int64_t unused_cpu_seconds = 0;
  int64_t gpu_seconds = 0;
  int64_t unused_gpu_seconds = 0;
  int64_t memory_seconds = 0;
  int64_t unused_memory_seconds = 0;
  Money cost;
  Money wasted;

  void operator+=(const Waste& more);
};

struct WasteQuery {
  static constexpr const char* kPath = "/api/v1/usage/waste";
  enum class By : uint8_t { user, account, partition, node, job };
  static constexpr std::array<std::string_view, 5> kByNames{"user", "account", "partition", "node",
                                                            "job"};
  enum class Order : uint8_t { money, cpus, gpus, memory };
  static constexpr std::array<std::string_view, 4> kOrderNames{"money", "cpus", "gpus", "memory"};

  By by = By::user;
  Order order = Order::money;
  UnixTime since = 0;   ///< Runs count by their end.
  UnixTime before = 0;  ///< 0 for no limit.
  std::optional<uint32_t> uid;
  std::string account;  ///< Includes the accounts below it.
  size_t limit = 20;

  std::string serialized() const;
  static WasteQuery deserialize(std::string_view text);
};

struct WasteRanking {
  struct Row {
    std::string name;
    Waste waste;
  };

  std::vector<Row> rows;  ///< The worst first.
  size_t row_count = 0;   ///< Before the limit.
  Waste total;
  int64_t unmeasured_runs = 0;
  std::string currency;  ///< Empty without billing.
  UnixTime earliest = 0;
  UnixTime latest = 0;

  std::string serialized() const;
  static WasteRanking deserialize(std::string_view text);
};

}  // namespace steward::usage
