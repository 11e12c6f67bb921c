// Changing rows, alone or in a transaction. All of these honour `context.dry_run`.
#pragma once

#include <functional>

#include "jobs/context.h"
#include "sql/statement.h"

namespace tarn::jobs {

// `analyze` is called again, with a new environment, if the statement has to rerun.
Result<Outcome> RunMutation(Context& context,
                            const std::function<Result<sql::Mutation>(sql::Environment&)>& analyze);
Result<Outcome> RunTruncate(Context& context, const catalog::TableName& table);

// Each fails if a transaction is, or is not, open in the session.
Result<Outcome> BeginTransaction(Context& context);
Result<Outcome> CommitTransaction(Context& context);
Result<Outcome> RollbackTransaction(Context& context);

}  // namespace tarn::jobs
