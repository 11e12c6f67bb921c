// Acting as a connection's service account, as BigLake tables and remote functions do.
#pragma once

#include "jobs/context.h"

namespace tarn::jobs {

// The account of the connection `reference`, which is in `project` unless it names its own. With a
// `verb`, the caller must hold that permission of `bigquery.connections` on it.
Result<catalog::Caller> ConnectionAccount(const Context& context, std::string_view reference,
                                          std::string_view project, std::string_view verb);

// Who reads the files of an ExternalDataConfiguration: its connection's account, or else the
// caller. `defining` is for making or changing the table, which needs the right to use the
// connection.
Result<catalog::Caller> FileReader(const Context& context, const JsonObject& external,
                                   std::string_view project, bool defining);

}  // namespace tarn::jobs
