// Types as they are written.
#pragma once

#include <string_view>

#include "base/result.h"
#include "sql/syntax/ast.h"
#include "values/schema.h"

namespace tarn::sql {

// `place` says where the type stands, for the error if it has parameters: "CAST expressions".
Result<Type> ResolveType(const ast::Type& type, std::string_view place);

// STRING under the collation that `name` spells.
Result<Type> CollatedType(std::string_view name, SourceLocation at);

}  // namespace tarn::sql
