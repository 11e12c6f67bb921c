// Copies of a data directory that is in use, and data directories made from them.
#pragma once

#include <string>

#include "storage/meta_store.h"

namespace tarn::storage {

struct BackupSummary {
  int64_t files = 0;  // in the backup
  int64_t copied_files = 0;
  int64_t copied_bytes = 0;
};

// Makes the folder `backup` hold the directory as it was at one instant. The folder must be new,
// empty or an earlier backup, of whose files only the changed ones are copied again. It is synced
// on success; after a failure or a crash it still holds the earlier backup. Commits wait while the
// metadata is copied, and reads do not.
Result<BackupSummary> WriteBackup(DataDirectory& directory, MetaStore& meta,
                                  const std::string& backup);

// Makes a data directory at `path`, which must be new or empty.
Result<BackupSummary> RestoreBackup(const std::string& backup, const std::string& path);

}  // namespace tarn::storage
