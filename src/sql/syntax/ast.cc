#include "sql/syntax/ast_statement.h"

namespace tarn::ast {

std::string Path::ToString() const { return tarn::Join(parts, "."); }

const Query& Unparenthesized(const Query& query) {
  const QueryPtr* inner = std::get_if<QueryPtr>(&query.body);
  const bool bare = query.with.ctes.empty() && query.order_by.empty() && !query.limit.count &&
                    query.pipes.empty();
  return inner != nullptr && bare ? Unparenthesized(**inner) : query;
}

std::string_view ObjectName(Object object) {
  constexpr std::string_view kNames[] = {"SCHEMA",         "TABLE",          "EXTERNAL TABLE",
                                         "SNAPSHOT TABLE", "VIEW",           "MATERIALIZED VIEW",
                                         "FUNCTION",       "TABLE FUNCTION", "PROCEDURE"};
  return kNames[static_cast<size_t>(object)];
}

}  // namespace tarn::ast
