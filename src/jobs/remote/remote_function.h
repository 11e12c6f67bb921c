// Remote functions: routines whose values come from an HTTP function.
#pragma once

#include "jobs/context.h"

namespace tarn::jobs {

// If the Routine resource `document` has `remoteFunctionOptions`, checks them and the signature of
// `routine`, and makes that remote.
Status DescribeRemote(const JsonObject& document, sql::Routine& routine);
// "project.location.id", or empty if the resource is no remote function.
std::string ConnectionOf(const JsonObject& document);

// Whether the caller may define this remote function, which will act as its connection's account.
Status CheckRemoteDefinition(const Context& context, const sql::Routine& routine);
// `routine` as the statements of `context` call it, if the caller may. That is itself unless it is
// remote.
Result<std::shared_ptr<const sql::Routine>> BindRemote(const Context& context,
                                                       std::shared_ptr<const sql::Routine> routine);

}  // namespace tarn::jobs
