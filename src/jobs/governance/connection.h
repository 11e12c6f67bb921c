// BigLake tables: external tables that read their files as a connection's service account.
#pragma once

#include "jobs/context.h"

namespace tarn::jobs {

// Who reads the files of an ExternalDataConfiguration: its connection's account, or else the
// caller. `defining` is for making or changing the table, which needs the right to use the
// connection.
Result<catalog::Caller> FileReader(const Context& context, const JsonObject& external,
                                   std::string_view project, bool defining);

}  // namespace tarn::jobs
