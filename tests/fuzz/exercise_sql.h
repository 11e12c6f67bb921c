// Puts arbitrary text through the lexer, the parser and the analyzer, for the fuzzer and for the
// mutation test. Any text may be refused, but none may crash them or be an internal error.
#pragma once

#include <string_view>

#include "sql/analyzer/analyzer.h"
#include "sql/syntax/ast_statement.h"
#include "sql/syntax/parser.h"

namespace tarn::fuzz {

// Every table is (k INT64, s STRING, x FLOAT64, ts TIMESTAMP, a ARRAY<INT64>, r STRUCT<...>), but
// `v`, which is a view. `f` is a templated function.
class SampleEnvironment : public sql::Environment,
                          public std::enable_shared_from_this<SampleEnvironment> {
 public:
  Result<sql::TableBinding> FindTable(sql::Path path, std::optional<Timestamp> /*at*/) override {
    if (path.back() != "v") return sql::TableBinding{.table = MakeTable()};
    return sql::TableBinding{
        .view_name = "v", .view_query = "SELECT * FROM t", .view_environment = shared_from_this()};
  }
  Result<sql::TablePtr> FindTarget(sql::Path /*path*/) override { return MakeTable(); }
  Result<std::shared_ptr<const sql::Routine>> FindRoutine(sql::Path path) override {
    if (path.back() != "f") return nullptr;
    return std::make_shared<const sql::Routine>(
        sql::Routine{.name = "f", .parameters = {{.name = "p"}}, .body = "IFNULL(p, p)"});
  }
  std::optional<Value> FindParameter(std::string_view name) override { return Value::String(name); }
  std::optional<Value> FindParameter(size_t /*position*/) override { return Value::Int64(2); }
  std::optional<Value> FindVariable(std::string_view /*name*/) override { return std::nullopt; }
  std::optional<Value> FindSystemVariable(std::string_view name) override {
    return name == "time_zone" ? std::optional(Value::String("UTC")) : std::nullopt;
  }
  Timestamp Now() override { return {}; }
  std::string SessionUser() override { return "fuzzer@example.com"; }
  bool Tolerate(std::string_view /*what*/) override { return true; }

 private:
  static sql::TablePtr MakeTable() {
    auto table = std::make_shared<sql::Table>();
    table->name = "p.d.t";
    table->schema = {
        MakeField("k", TypeKind::kInt64),
        MakeField("s", TypeKind::kString),
        MakeField("x", TypeKind::kFloat64),
        MakeField("ts", TypeKind::kTimestamp),
        MakeField("a", Type::Array(TypeKind::kInt64)),
        MakeField("r", Type::Struct({{"n", TypeKind::kNumeric}, {"j", TypeKind::kJson}})),
        MakeField("$row", TypeKind::kInt64)};
    table->row_id = table->visible_columns = table->schema.size() - 1;
    return table;
  }
};

inline Status Analyze(const ast::Statement& statement) {
  const auto environment = std::make_shared<SampleEnvironment>();
  if (const auto* query = statement.As<ast::QueryPtr>()) {
    return sql::AnalyzeQuery(*environment, **query).status();
  }
  if (const auto* create = statement.As<ast::CreateTable>()) {
    for (const ast::ColumnDefinition& column : create->shape.columns) {
      TARN_CHECK(sql::AnalyzeColumn(column.name.name, *column.type));
    }
  }
  const auto* dml = statement.As<ast::Dml>();
  if (dml == nullptr || std::holds_alternative<ast::Truncate>(dml->node)) return Ok();
  return sql::AnalyzeDml(*environment, *dml).status();
}

// The first error, if there is one. Deep text needs a large stack.
inline Status ExerciseSql(std::string_view text) {
  TARN_TRY(const ast::Script script, ParseScript(text));
  for (const ast::Statement& statement : script.statements) {
    TARN_ASSERT(statement.span.begin < statement.span.end && statement.span.end <= text.size());
    Status analyzed = Analyze(statement);
    TARN_ASSERT(!analyzed.Is(Reason::kInternal));
    TARN_CHECK(std::move(analyzed));
  }
  return Ok();
}

}  // namespace tarn::fuzz
