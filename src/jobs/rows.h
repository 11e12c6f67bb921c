// Rows that can be paged through: a query's result, or a table without a query.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/json.h"
#include "catalog/access.h"
#include "catalog/names.h"
#include "jobs/services.h"
#include "plan/scan_table.h"

namespace tarn::jobs {

// The pieces decoded last, so that paging through one does not decode it for each page.
// Thread-safe.
class PageCache {
 public:
  Result<Batch> Decode(const ColumnSource& source, const Schema& schema);
  void Clear();

 private:
  std::mutex mutex_;
  std::vector<std::pair<std::string, Batch>> recent_;
};

// Immutable and thread-safe.
class Rows {
 public:
  Rows(Schema schema, std::vector<plan::Piece> pieces, PageCache* cache = nullptr);

  const Schema& schema() const { return schema_; }
  const std::vector<plan::Piece>& pieces() const { return pieces_; }
  int64_t size() const { return size_; }

  // Some of the rows from `start` on: at most `most`, and at least one unless there are no more.
  Result<Batch> Read(int64_t start, int64_t most) const;
  // All the rows, a piece at a time.
  Status ReadAll(const BatchSink& sink) const;

 private:
  Schema schema_;
  std::vector<plan::Piece> pieces_;
  PageCache* cache_;
  int64_t size_ = 0;
};

using RowsPtr = std::shared_ptr<const Rows>;

RowsPtr MakeRows(Schema schema, Batch batch);

// tabledata.list. The name may have a `$partition` or `@time` decorator, or be a query's
// anonymous table.
Result<RowsPtr> ReadTable(Services& services, const catalog::Caller& caller,
                          const catalog::TableName& name);

// tables.get, for the same names as ReadTable: the Table resource, but for `selfLink`.
Result<JsonObject> DescribeTable(Services& services, const catalog::Caller& caller,
                                 const catalog::TableName& name);
// tables.delete. With a `$partition` decorator it deletes that partition's rows.
Status DeleteTableOrPartition(Services& services, const catalog::Caller& caller,
                              const catalog::TableName& name);

}  // namespace tarn::jobs
