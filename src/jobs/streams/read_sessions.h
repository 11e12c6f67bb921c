// The Storage Read API: a table's rows at one instant, divided among streams.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "jobs/rows.h"

namespace tarn::jobs {

enum class ReadFormat { kArrow, kAvro };

struct ReadRequest {
  std::string parent;  // "projects/P"
  std::string table;   // "projects/P/datasets/D/tables/T"
  ReadFormat format = ReadFormat::kArrow;
  bool display_names = false;  // see formats::AvroForm
  std::vector<std::string> selected_fields;
  std::string row_restriction;
  std::optional<double> sample_percent;
  std::optional<Micros> snapshot_time;
  int64_t most_streams = 0;  // 0 for no preference
  int64_t fewest_streams = 0;
};

// Immutable.
struct ReadSession {
  std::string name;
  std::string member;  // the only one who may read it
  Micros expires = 0;
  ReadFormat format = ReadFormat::kArrow;
  Schema schema;
  std::string encoded_schema;
  int64_t logical_bytes = 0;
  RowsPtr rows;  // with whole records, where `schema` may have only some of their fields
  std::vector<std::string> streams;
};

// Some rows of a stream, encoded.
struct ReadBlock {
  std::string bytes;
  int64_t rows = 0;
  // The share of the stream that lies before these rows, and through them.
  double progress_before = 0;
  double progress_after = 0;
};

// Sessions live in memory, and keep their rows readable until they expire. Thread-safe.
class ReadSessions {
 public:
  using SessionPtr = std::shared_ptr<const ReadSession>;
  using BlockSink = std::function<Status(const ReadSession& session, ReadBlock block)>;

  explicit ReadSessions(Services& services) : services_(services) {}

  // A session of no rows has no streams.
  Result<SessionPtr> Create(const catalog::Caller& caller, const ReadRequest& request);
  // Gives the stream's rows from `offset` on, in blocks of about two megabytes.
  Status Read(const catalog::Caller& caller, std::string_view stream, int64_t offset,
              const BlockSink& sink);
  // The names of the stream's first `fraction` and of its rest; empty if it cannot be split.
  Result<std::pair<std::string, std::string>> Split(const catalog::Caller& caller,
                                                    std::string_view stream, double fraction);

  void DropExpired();

 private:
  struct Stream {
    SessionPtr session;
    int64_t start = 0;
    int64_t end = 0;
  };
  Result<Stream> Find(const catalog::Caller& caller, std::string_view stream,
                      std::string_view permission);

  Services& services_;
  std::mutex mutex_;
  std::map<std::string, SessionPtr, std::less<>> sessions_;
};

}  // namespace tarn::jobs
