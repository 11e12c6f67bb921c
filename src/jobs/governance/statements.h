// The statements that govern access. Each honours `context.dry_run`. `text` is the whole SQL text
// that the syntax's spans refer to.
#pragma once

#include <string_view>

#include "catalog/catalog.h"
#include "jobs/context.h"

namespace tarn::ast {
struct CreateRowAccessPolicy;
struct DropRowAccessPolicy;
struct Grant;
}  // namespace tarn::ast

namespace tarn::jobs {

Result<Outcome> RunGrant(Context& context, const ast::Grant& statement);
Result<Outcome> RunCreateRowPolicy(Context& context, const ast::CreateRowAccessPolicy& statement,
                                   std::string_view text);
Result<Outcome> RunDropRowPolicy(Context& context, const ast::DropRowAccessPolicy& statement);

// Checks the policy's filter against the table, and stores it. For SQL and REST alike.
Result<catalog::ResourcePtr> PutRowPolicy(Context& context, const catalog::TableName& table,
                                          const catalog::RowPolicy& policy,
                                          catalog::IfExists if_exists);

}  // namespace tarn::jobs
