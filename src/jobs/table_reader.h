// Stored tables as things to scan: by decorated name, by wildcard, or as ready rows.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "catalog/table.h"
#include "jobs/rows.h"

namespace tarn::jobs {

// A table id taken apart: `t$20250301`, `t@1740787200000`, `t@-3600000` or `t@0`.
struct DecoratedName {
  catalog::TableName name;
  std::optional<std::string> partition;
  std::optional<int64_t> milliseconds;  // negative: ago; 0: the oldest there is
};

Result<DecoratedName> Undecorate(catalog::TableName name);

// `invalid` unless `partition` is an id that a table with this layout can have.
Status CheckPartitionId(const catalog::TableName& name, const storage::Layout& layout,
                        std::string_view partition);

// The table that a decorated name means, holding only that partition if it names one.
Result<catalog::Table> OpenDecorated(Services& services, const catalog::Caller& caller,
                                     const DecoratedName& decorated, std::string_view permission);

// `invalid` unless the table has rows of its own: it is no view, and not external.
Status RequireRows(const catalog::Table& table);

// When an ingestion-time partition starts; NULL for the special ones.
Value PartitionTime(const storage::Partitioning& partitioning, std::string_view partition);

// A row's id is its segment's position in `stored.version`, shifted by kRowBits, plus its own.
inline constexpr int kRowBits = 32;

struct ManagedTable : plan::ScanTable {
  catalog::Table stored;
};

// One shard for each partition.
std::shared_ptr<ManagedTable> MakeScanTable(catalog::Table table);

// The tables with many segments that were scanned lately, since listing their partitions again
// would cost a small query more than running it. Thread-safe.
class ScanTableCache {
 public:
  // As MakeScanTable, but shared.
  std::shared_ptr<const ManagedTable> Get(const catalog::Table& table);
  // Lets go of the versions that it holds.
  void Clear();

 private:
  std::mutex mutex_;
  std::map<catalog::TableName, std::shared_ptr<const ManagedTable>> tables_;
};

// The union of `tables`, whose ids match `pattern`, with _TABLE_SUFFIX and the columns of the
// one that was created last. Requires at least one.
Result<std::shared_ptr<plan::ScanTable>> MakeWildcardTable(const catalog::TableName& pattern,
                                                           std::span<const catalog::Table> tables);

// Rows that cost nothing to read.
std::shared_ptr<plan::ScanTable> MakeScanTable(std::string name, const RowsPtr& rows);

// The live rows of a managed table.
RowsPtr RowsOf(const catalog::Table& table, PageCache* cache = nullptr);

}  // namespace tarn::jobs
