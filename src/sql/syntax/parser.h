// Parses GoogleSQL as BigQuery accepts it. A failure is an invalidQuery error, usually
// "Syntax error: ... at [line:column]". Trees do not refer to the text, except through spans.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"
#include "sql/syntax/ast.h"

namespace tarn {

namespace ast {
struct Script;  // in ast_statement.h
}

// The longest text, in characters.
inline constexpr size_t kMaxSqlLength = size_t{1024} * 1024;
// No tree is taller than this, so code that recurses over one needs no guard of its own. A chain
// of binary operators or joins takes a level for each link; AND, OR and set operations take one.
inline constexpr int kMaxSyntaxDepth = 1000;

// One or more statements, separated by semicolons.
Result<ast::Script> ParseScript(std::string_view sql);
// One query, with an optional semicolon.
Result<ast::QueryPtr> ParseQuery(std::string_view sql);
Result<ast::ExprPtr> ParseExpression(std::string_view sql);
Result<ast::TypePtr> ParseType(std::string_view sql);

}  // namespace tarn
