// A query job's text: one statement, or a script.
#pragma once

#include <string_view>

#include "jobs/context.h"

namespace tarn::jobs {

// Parses and runs `text`. A script records each statement as a child job, gives the rows of the
// last if it has any, and rolls back a transaction that it leaves open outside a session.
Result<Outcome> RunSql(Context& context, std::string_view text);

}  // namespace tarn::jobs
