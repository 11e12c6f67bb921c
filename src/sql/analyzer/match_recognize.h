// MATCH_RECOGNIZE.
#pragma once

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

// Each partition's rows are gathered into an array, a kernel turns that into the rows of its
// matches, and those are unnested and aggregated by match.
Result<Rows> ResolveMatchRecognize(const Scope& scope, const Rows& input,
                                   const ast::MatchRecognize& clause);

}  // namespace tarn::sql
