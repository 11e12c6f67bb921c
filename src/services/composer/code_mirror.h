// A folder that follows the code in an environment's bucket.
#pragma once

#include <map>

#include "catalog/buckets.h"
#include "services/engines/process_log.h"

namespace tarn::services::composer {

// Not thread-safe.
class CodeMirror {
 public:
  // What `folder` holds already is removed. Problems go to `log`, each once.
  CodeMirror(jobs::Services& services, std::string bucket, std::string folder, ProcessLog log);

  // Copies what is new and removes what is gone. A file appears whole or not at all.
  void Update();

 private:
  Result<std::vector<catalog::Object>> ListCode() const;
  Status Copy(const catalog::Object& object) const;
  void Remove(std::string_view name) const;

  jobs::Services& services_;
  const std::string bucket_;
  const std::string folder_;
  const ProcessLog log_;
  std::map<std::string, int64_t> generations_;  // of each object that has been copied or refused
  bool unlisted_ = false;
};

}  // namespace tarn::services::composer
