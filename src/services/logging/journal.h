// Runs of records in the metadata store whose keys are a prefix and then a time in 16 hex digits.
#pragma once

#include <functional>
#include <string>

#include "services/logging/filter.h"
#include "storage/meta_store.h"

namespace tarn::services {

struct JournalRecord {
  std::string key;
  Micros time;
  std::string value;
};

std::string JournalKey(std::string_view prefix, Micros time);

// Visits the records in `span`, oldest first, until `visit` returns false or fails. The store is
// not held meanwhile, so `visit` may use it.
Status ReadJournal(const storage::MetaStore& meta, std::string_view prefix, TimeSpan span,
                   const std::function<Result<bool>(const JournalRecord&)>& visit);

// Erases those of the records up to `last` that `doomed` picks, or all of them.
Status TrimJournal(storage::MetaStore& meta, std::string_view prefix, Micros last,
                   const std::function<bool(const JournalRecord&)>& doomed = {});

// In RFC 3339, to the microsecond.
std::string ExactTime(Micros time);

}  // namespace tarn::services
