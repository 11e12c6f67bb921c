// Giving values to a script's variables and system variables, which live in its Session.
#pragma once

#include "jobs/context.h"
#include "sql/syntax/ast.h"

namespace tarn::jobs {

// `field` has the variable's type and any limits, such as those of STRING(3).
Status DeclareVariable(Session& session, const ast::Identifier& name, const Field& field,
                       const Value& value);
void ForgetVariable(Session& session, const ast::Identifier& name);
Result<Type> VariableType(const Session& session, const ast::Identifier& name);
// Converts `value` to the variable's type, if that is an implicit conversion.
Status AssignVariable(Context& context, const ast::Identifier& name, const Value& value);

// Fails unless `name`, without its @@, is one that SET may change.
Result<Type> SystemVariableType(const ast::Identifier& name);
Status AssignSystemVariable(Context& context, const ast::Identifier& name, const Value& value);

}  // namespace tarn::jobs
