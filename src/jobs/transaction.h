// A multi-statement transaction: a snapshot of every table, and its own changes over that.
#pragma once

#include <map>

#include "catalog/catalog.h"
#include "jobs/context.h"
#include "jobs/table_locks.h"

namespace tarn::jobs {

// Nothing is stored before Commit, so dropping it rolls it back. Not thread-safe.
class Transaction {
 public:
  explicit Transaction(Micros start) : start_(start) {}

  Micros start() const { return start_; }
  // `latest` as this transaction sees it.
  Result<catalog::Table> Read(Context& context, catalog::Table latest);
  // Takes the right to delete the table's rows, until the end. It is `kWriteConflict` if another
  // transaction has it, or if any of the rows in this one's snapshot has changed since.
  Status Claim(Context& context, const catalog::TableName& name);
  // `table` must come from Read, with no Write since.
  Status Write(const catalog::Table& table, const storage::TableEdit& edit);
  Status Commit(Context& context);

 private:
  struct Written {
    catalog::Table base;
    storage::VersionPtr working;
  };

  Micros start_;
  std::map<catalog::TableName, Written> written_;
  std::map<catalog::TableName, TableLock> claims_;
};

}  // namespace tarn::jobs
