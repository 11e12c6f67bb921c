// The Storage Write API. A stream's state, and the rows that it has not yet put into its table, are
// in the MetaStore, and change in the same commit as the table: so each offset is written exactly
// once, also through a crash.
#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "catalog/table.h"
#include "jobs/streams/appended_rows.h"

namespace tarn::jobs {

struct WriteStream {
  enum class Kind { kDefault, kCommitted, kPending, kBuffered };

  std::string name;
  Kind kind = Kind::kDefault;
  Micros created = 0;
  Micros used = 0;
  Micros committed = 0;  // 0 while a pending stream is not
  bool finalized = false;
  int64_t rows = 0;           // appended so far, and so the next offset
  int64_t visible = 0;        // how many of them are in the table
  catalog::Table table;       // as it is now
  catalog::TableName target;  // the table, with any partition decorator
};

struct Appended {
  std::optional<int64_t> offset;  // of the first row; the default stream has none
  RowErrors errors;               // if there are any, nothing was appended
};

struct StreamsCommitted {
  enum class Fault { kNotFound, kNotPending, kNotFinalized, kAlreadyCommitted };

  Micros time = 0;
  // By stream. If there are any, nothing was committed.
  std::vector<std::pair<std::string, Fault>> faults;
};

// Each call checks its caller's access, and is durable on success. Thread-safe.
class WriteStreams {
 public:
  explicit WriteStreams(Services& services) : services_(services) {}

  Result<WriteStream> Create(const catalog::Caller& caller, std::string_view table,
                             WriteStream::Kind kind);
  // A stream goes with its table.
  Result<WriteStream> Get(const catalog::Caller& caller, std::string_view name) const;

  // An `offset` that is taken is `duplicate`, and one past the end `kRangeNotSatisfiable`. A
  // finalized stream is `conditionNotMet`.
  Result<Appended> Append(const catalog::Caller& caller, std::string_view name,
                          std::optional<int64_t> offset, const RowDecoder& decode,
                          const WantsDefault& wants_default);
  // Returns the stream's number of rows.
  Result<int64_t> Finalize(const catalog::Caller& caller, std::string_view name);
  // Makes a buffered stream's rows visible through `offset`.
  Status Flush(const catalog::Caller& caller, std::string_view name, int64_t offset);
  Result<StreamsCommitted> Commit(const catalog::Caller& caller, std::string_view table,
                                  const std::set<std::string>& names);

  // Removes the streams that have been idle for a week.
  Status DropExpired();

 private:
  std::mutex& MutexOf(std::string_view name);
  Result<Appended> AppendChanges(Context& context, const WriteStream& stream,
                                 const DecodedRows& decoded, const WantsDefault& wants_default);
  Status Publish(const catalog::Caller& caller, std::span<const WriteStream> streams,
                 std::optional<int64_t> end);

  Services& services_;
  std::array<std::mutex, 32> mutexes_;  // each guards the streams whose names hash to it
};

}  // namespace tarn::jobs
