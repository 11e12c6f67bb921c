// A session's temporary tables and functions at one moment, for a transaction to go back to.
#pragma once

#include <vector>

#include "catalog/table.h"
#include "jobs/context.h"

namespace tarn::jobs {

class Temporaries {
 public:
  static Result<Temporaries> Of(Context& context);

  // Drops those made since, and brings back those that were dropped or replaced.
  Status Restore(Context& context) const;

 private:
  std::vector<catalog::Table> tables_;
  decltype(Session::temporary_routines) routines_;
};

}  // namespace tarn::jobs
