// Resolves a statement's names against the catalog and the session, as its caller.
#pragma once

#include <memory>

#include "jobs/context.h"
#include "sql/environment.h"

namespace tarn::jobs {

// For one statement: each table is read as it was when first named. It must not outlive `context`.
std::shared_ptr<sql::Environment> MakeEnvironment(Context& context);

// For checking the body of a view or a stored routine that is to live in `home`: no parameters,
// variables, temporary names or default dataset.
std::shared_ptr<sql::Environment> MakeDefinitionEnvironment(Context& context,
                                                            const catalog::DatasetName& home);

}  // namespace tarn::jobs
