// tabledata.insertAll: rows of JSON, appended to a table in one commit.
#pragma once

#include <string>
#include <vector>

#include "catalog/access.h"
#include "catalog/names.h"
#include "jobs/services.h"
#include "jobs/streaming/insert_ids.h"

namespace tarn::jobs {

// Why a row was not inserted.
struct InsertError {
  size_t index = 0;
  Reason reason = Reason::kInvalid;  // `kStopped` for a good row that went down with a bad one
  std::string location;              // the field at fault
  std::string message;
};

// `body` is a TableDataInsertAllRequest. On success, each row that has no error is durable and
// visible to queries; the errors are in the order of their rows.
Result<std::vector<InsertError>> InsertAll(Services& services, InsertIds& ids,
                                           const catalog::Caller& caller,
                                           const catalog::TableName& name, std::string body);

}  // namespace tarn::jobs
