// A table as the plan passes and the engine see it: a list of pieces to read.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "catalog/names.h"
#include "sql/table.h"
#include "storage/row_set.h"
#include "values/column_source.h"

namespace tarn::plan {

struct Piece {
  ColumnSourcePtr source;
  storage::RowSet deleted;
  // The table's `row_id` column is this plus the row's position in `source`.
  int64_t first_row_id = 0;
  // Columns, by position in the table's schema, that have one value here and are not in `source`:
  // _PARTITIONTIME, _TABLE_SUFFIX, _FILE_NAME, hive keys.
  std::vector<std::pair<size_t, Value>> constants;
};

// What is known of a column throughout a Shard. With NULL bounds, any value may occur.
struct KeyRange {
  size_t field;
  Value min;
  Value max;
  bool may_be_null = false;
  bool only_null = false;
};

// What pruning keeps or skips whole: a partition, a table of a wildcard, an external file.
struct Shard {
  std::string partition;
  std::vector<KeyRange> keys;
  // Called only if the shard is kept, with the positions of the columns that the scan reads.
  // It may be slow, as when it parses a file.
  std::function<Result<std::vector<Piece>>(std::span<const size_t> fields)> open;
  // What reading those columns counts as bytes processed. If unset, the pieces' statistics say.
  std::function<Result<int64_t>(std::span<const size_t> fields)> bytes;
};

// Every sql::Table that reaches the plan is one of these.
struct ScanTable : sql::Table {
  catalog::TableName id;  // of one that is billed
  std::vector<Shard> shards;
  // Positions in `schema`.
  std::vector<size_t> partition_keys;
  std::vector<size_t> clustering;
  bool require_partition_filter = false;
  bool time_partitioned = false;  // then only monotone functions of the key prune
  bool integer_range = false;     // then no function of the key prunes
  bool billed = true;             // false for metadata and cached results

  // If set, it is asked whether each scan may read the columns that it needs.
  std::function<Status(std::span<const size_t> fields)> authorize;

  // What the engine reads. Planning gives each TableScan a ScanTable of its own with this filled
  // in, and no `shards`.
  std::vector<Piece> pieces;
};

}  // namespace tarn::plan
