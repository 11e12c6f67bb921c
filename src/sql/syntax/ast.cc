#include "sql/syntax/ast_statement.h"

namespace tarn::ast {

std::string Path::ToString() const { return tarn::Join(parts, "."); }

const Query& Unparenthesized(const Query& query) {
  const Query* outer = &query;
  while (std::holds_alternative<QueryPtr>(outer->body) && outer->with.ctes.empty() &&
         outer->order_by.empty() && !outer->limit.count && outer->pipes.empty()) {
    outer = std::get<QueryPtr>(outer->body).get();
  }
  return *outer;
}

std::string_view ObjectName(Object object) {
  constexpr std::string_view kNames[] = {"SCHEMA",         "TABLE",          "EXTERNAL TABLE",
                                         "SNAPSHOT TABLE", "VIEW",           "MATERIALIZED VIEW",
                                         "FUNCTION",       "TABLE FUNCTION", "PROCEDURE"};
  return kNames[static_cast<size_t>(object)];
}

}  // namespace tarn::ast
