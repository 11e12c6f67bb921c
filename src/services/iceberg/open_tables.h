// Lends tables to Iceberg readers: who may read which export, and until when.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "catalog/access.h"
#include "services/background.h"
#include "services/iceberg/table_export.h"

namespace tarn::services::iceberg {

// One caller's hold on one export. An export lasts while it has any.
struct Lease {
  std::string token;  // a secret that opens the export's files, and nothing else
  Micros expires = 0;
  catalog::Caller caller;
  catalog::TableName table;
  Micros table_created = 0;
  std::shared_ptr<const TableExport> files;
};

// Thread-safe. Nothing of it outlasts the server.
class OpenTables final : public Service {
 public:
  explicit OpenTables(const Host& host);

  // Exports the table's current version, unless that is done. The caller must be allowed to read
  // every row and column.
  Result<Lease> Load(const catalog::Caller& caller, const catalog::TableName& name);
  // A file of a lease's export, if its caller still has that access.
  Result<ReadableFilePtr> Open(const std::string& token, std::string_view object);

  Status Tick() override;

 private:
  struct Latest {
    std::mutex mutex;  // held while exporting
    std::weak_ptr<const TableExport> files;
  };

  Result<std::shared_ptr<const TableExport>> Export(const catalog::Table& table);
  Result<Lease> FindLease(const std::string& token);

  jobs::Services& services_;
  jobs::Exports exports_;
  std::mutex mutex_;
  std::map<catalog::TableName, std::shared_ptr<Latest>> latest_;
  std::map<std::string, Lease> leases_;
  std::deque<std::string> tokens_;  // oldest first
};

}  // namespace tarn::services::iceberg
