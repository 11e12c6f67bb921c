#include "sql/analyzer/match_recognize.h"

namespace tarn::sql {

Result<Rows> ResolveMatchRecognize(const Scope& /*scope*/, const Rows& /*input*/,
                                   const ast::MatchRecognize& /*clause*/) {
  return NotImplemented("MATCH_RECOGNIZE");
}

}  // namespace tarn::sql
