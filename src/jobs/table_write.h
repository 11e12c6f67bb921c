// The one way that new rows reach a table: loads, CREATE AS SELECT, destinations and streams.
#pragma once

#include <functional>
#include <optional>

#include "catalog/catalog.h"
#include "jobs/context.h"

namespace tarn::jobs {

struct WriteTarget {
  enum class Disposition {
    kAppend,
    kEmpty,         // `duplicate` if the table, or the partition, has rows
    kTruncate,      // replaces the rows and the schema, and keeps the other settings
    kTruncateData,  // replaces the rows only
    kReplace,       // CREATE OR REPLACE: a new table
    kCreate,        // CREATE: `duplicate` if the table exists
  };

  catalog::TableName name;  // may have a `$partition` decorator
  Disposition disposition = Disposition::kAppend;
  bool may_create = true;
  bool may_add_fields = false;
  bool may_relax_fields = false;
  // A Table resource's settings (partitioning, clustering, description...) for a table that is
  // made. Partitioning and clustering here must match those of one that exists.
  JsonObject settings;
};

// Reads `destinationTable`, both dispositions, `schemaUpdateOptions`, partitioning, clustering and
// `destinationTableProperties` from a query, load or copy configuration.
Result<WriteTarget> WriteTargetFromJson(const JsonObject& configuration, std::string_view project,
                                        WriteTarget::Disposition fallback);

// Gives its rows to the sink, and says what the job should report.
using RowProducer = std::function<Result<Outcome>(const BatchSink& sink)>;
// Lets the caller add the rows and logical bytes that were written to the outcome.
using WriteReport = std::function<void(Outcome& outcome, int64_t rows, int64_t bytes)>;

// Writes the produced rows, whose columns are `schema`, as one commit with the job's success.
// Columns match the table's by name, and those missing get their default or NULL. A failure
// changes nothing. A dry run checks the target and calls `produce`, but commits nothing.
Result<Outcome> WriteTable(Context& context, const WriteTarget& target, const Schema& schema,
                           const RowProducer& produce, const WriteReport& report = {});

enum class CopyKind { kCopy, kClone, kSnapshot, kRestore };

// Copies tables by reference: copy jobs, and CREATE ... COPY, CLONE and SNAPSHOT. A source may
// have a `$partition` or `@time` decorator, which `as_of` stands in for.
Result<Outcome> CopyTables(Context& context, CopyKind kind,
                           std::span<const catalog::TableName> sources, std::optional<Micros> as_of,
                           const WriteTarget& target);

}  // namespace tarn::jobs
