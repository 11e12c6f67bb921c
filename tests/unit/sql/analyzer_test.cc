// What SQL text alone cannot show: the typed tree's invariants, its shape, and the limits.
#include "sql/analyzer/analyzer.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "sql/tree_walk.h"

namespace tarn::sql {
namespace {

using enum TypeKind;

// The table `t`, the view `loop`, and functions f0, f1... that each call the one before twice.
class FakeEnvironment : public Environment {
 public:
  Result<TableBinding> FindTable(Path path, std::optional<Timestamp> /*as_of*/) override {
    const std::string& name = path.back();
    if (name == "loop") return TableBinding{.view_name = name, .view_query = "FROM loop"};
    if (name != "t") return MakeError(Reason::kNotFound, "Not found: {}", name);
    auto table = std::make_shared<Table>();
    table->schema = {MakeField("a", kInt64), MakeField("b", kString),
                     MakeField("c", Type::Array(Type::Struct({{"x", kFloat64}})))};
    table->visible_columns = table->schema.size();
    return TableBinding{.table = table};
  }

  Result<TablePtr> FindTarget(Path /*path*/) override { return NotImplemented("DML here"); }

  Result<std::shared_ptr<const Routine>> FindRoutine(Path path) override {
    const auto level =
        path.back().starts_with('f') ? ParseInteger(path.back().substr(1)) : std::nullopt;
    if (!level) return nullptr;
    return std::make_shared<const Routine>(Routine{
        .name = path.back(),
        .parameters = {{"n", kInt64}},
        .body = *level == 0 ? "(SELECT n + 1)" : Format("f{0}(n) + f{0}(n * 2)", *level - 1)});
  }

  std::optional<Value> FindParameter(std::string_view /*name*/) override { return Value::Int64(1); }
  std::optional<Value> FindParameter(size_t /*position*/) override { return std::nullopt; }
  std::optional<Value> FindVariable(std::string_view /*name*/) override { return std::nullopt; }
  std::optional<Value> FindSystemVariable(std::string_view /*name*/) override { return {}; }
  Timestamp Now() override { return {0}; }
  std::string SessionUser() override { return "someone@example.com"; }
  bool Tolerate(std::string_view /*what*/) override { return false; }
};

Result<Query> Analyze(std::string_view sql) {
  FakeEnvironment environment;
  return AnalyzeQuery(environment, sql);
}

// Checks that each column is defined once, and is used only where it can be seen.
class Validator {
 public:
  using Ids = std::set<int>;

  void Check(const Relation& relation, const Ids& outer) {
    Ids visible = outer;
    Ids available;
    const auto* join = relation.As<Join>();
    ForEachChild(relation, {.relation = [&](const RelationPtr& input) {
                   Check(*input, join != nullptr && join->lateral ? visible : outer);
                   for (const ColumnDef& column : input->columns) {
                     visible.insert(column.id);
                     available.insert(column.id);
                   }
                 }});
    for (const ColumnDef& column : Defined(relation, available)) {
      EXPECT_TRUE(defined_.insert(column.id).second) << "column " << column.id << " defined twice";
      available.insert(column.id);
      if (relation.As<Unnest>() != nullptr) visible.insert(column.id);
    }
    for (const ColumnDef& column : relation.columns) {
      EXPECT_EQ(available.erase(column.id), 1) << "column " << column.id << " cannot be output";
    }
    ForEachChild(relation, {.expr = [&](const ExprPtr& expr) { Check(*expr, visible); }});
  }

 private:
  static std::vector<ColumnDef> Defined(const Relation& relation, const Ids& inputs) {
    std::vector<ColumnDef> columns;
    if (const auto* project = relation.As<Project>()) {
      for (const Computed& computed : project->computed) columns.push_back(computed.column);
      return columns;
    }
    for (const ColumnDef& column : relation.columns) {
      if (!inputs.contains(column.id)) columns.push_back(column);
    }
    return columns;
  }

  void Check(const Expr& expr, Ids visible) {
    if (const auto* ref = expr.As<ColumnRef>()) {
      EXPECT_TRUE(visible.contains(ref->id)) << "column " << ref->id << " is not in scope";
    }
    if (const auto* let = expr.As<Let>()) {
      for (const Computed& binding : let->bindings) {
        EXPECT_TRUE(defined_.insert(binding.column.id).second);
        visible.insert(binding.column.id);
      }
    }
    ForEachChild(expr, {[&](const ExprPtr& part) { Check(*part, visible); },
                        [&](const RelationPtr& query) { Check(*query, visible); }});
  }

  Ids defined_;
};

// Tokens stand between spaces, so that they can be swapped.
constexpr std::string_view kQueries[] = {
    ("SELECT a , f1 ( a + 1 ) AS k , SUM ( x ) FROM t , UNNEST ( c ) GROUP BY a , k HAVING k > MAX "
     "( k ) ORDER BY COUNT ( * ) , 1"),
    ("SELECT DISTINCT ( SELECT AS STRUCT a , b ) .* , RANK ( ) OVER ( ORDER BY a ) AS k FROM t "
     "QUALIFY k > SUM ( a ) OVER ( ) ORDER BY k"),
    ("SELECT * FROM t FULL JOIN ( SELECT 1.5 AS a ) AS u USING ( a ) LEFT JOIN t.c ON x > a WHERE "
     "a IN ( SELECT x FROM UNNEST ( t.c ) )"),
    ("WITH RECURSIVE u AS ( SELECT a FROM t UNION ALL SELECT a + 1 FROM u ) , k AS ( FROM u ) "
     "SELECT a , NULL AS b FROM k EXCEPT DISTINCT BY NAME SELECT b , a FROM t"),
    ("FROM t |> EXTEND CASE a + 1 WHEN 1 THEN b END AS k |> DROP c |> DISTINCT |> AGGREGATE AVG ( "
     "MAX ( a ) GROUP BY b ) AS x GROUP BY ROLLUP ( k , t.b ) |> SET x = x + 1 |> LIMIT 1"),
    ("SELECT * FROM t PIVOT ( SUM ( a ) FOR b IN ( 'p' , 'q' ) ) UNPIVOT ( x FOR k IN ( p , q ) )"),
    ("SELECT * FROM t MATCH_RECOGNIZE ( PARTITION BY b ORDER BY a MEASURES LAST ( u.a ) + "
     "MATCH_NUMBER ( ) AS x , COUNT ( * ) AS k PATTERN ( u + | k ) DEFINE u AS a > PREV ( a ) , k "
     "AS TRUE )"),
    ("SELECT ( SELECT AS STRUCT a , b ) .* , WITH ( k AS a + 1 , k * k ) , [ ( a , NULL ) , ( 1.5 "
     ", b ) ] , COUNT ( * ) FROM t GROUP BY ALL"),
};

TEST(Analyzer, TreesKeepTheirInvariantsHoweverQueriesAreMangled) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the same cases each run
  int accepted = 0;
  for (const std::string_view original : kQueries) {
    for (int round = 0; round < 1500; ++round) {
      std::vector<std::string_view> tokens = Split(original, ' ');
      const auto donors = Split(kQueries[random() % std::size(kQueries)], ' ');
      for (int change = 0; round > 0 && change <= round % 2; ++change) {
        tokens[random() % tokens.size()] = round % 7 == 0 ? "" : donors[random() % donors.size()];
      }
      const std::string sql =
          tarn::Join(std::vector<std::string>(tokens.begin(), tokens.end()), " ");
      SCOPED_TRACE(sql);
      const Result<Query> query = Analyze(sql);
      ASSERT_TRUE(query.ok() || round > 0) << query.error().message;
      ASSERT_FALSE(query.Is(Reason::kInternal)) << query.error().message;
      if (!query.ok()) continue;
      ++accepted;
      Validator().Check(*query->relation, {});
      ASSERT_FALSE(HasFailure());
    }
  }
  EXPECT_GT(accepted, 200);
}

TEST(Analyzer, ConstantRowsAreOneBatch) {
  std::string sql = "SELECT 0 AS n, DATE '2031-01-01' AS d";
  for (int i = 1; i < 3000; ++i) sql += Format(" UNION ALL SELECT {}.5, '2031-01-02'", i);
  const Result<Query> query = Analyze(sql);
  ASSERT_TRUE(query.ok()) << query.error().message;
  const auto* values = query->relation->As<Values>();
  ASSERT_NE(values, nullptr);
  EXPECT_EQ(values->rows.rows, 3000);
  EXPECT_EQ(values->rows.columns[0].As<double>()[2999], 2999.5);
}

TEST(Analyzer, DropsTheCtesThatNothingReads) {
  const Result<Query> query =
      Analyze("WITH p AS (FROM t), q AS (FROM p), r AS (SELECT 1), s AS (FROM r) FROM s");
  ASSERT_TRUE(query.ok());
  EXPECT_EQ(query->relation->As<With>()->ctes.size(), 2);
}

TEST(Analyzer, KnowsWhichResultsMayBeCached) {
  EXPECT_TRUE(Analyze("SELECT f1(a), @p FROM t")->deterministic);
  for (const char* sql : {"SELECT RAND()", "SELECT CURRENT_DATE", "SELECT SESSION_USER()",
                          "FROM t TABLESAMPLE SYSTEM (5 PERCENT)"}) {
    EXPECT_FALSE(Analyze(sql)->deterministic) << sql;
  }
}

std::string Repeated(std::string_view text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST(Analyzer, RefusesWhatGrowsPastItsLimits) {
  EXPECT_TRUE(Analyze("FROM loop").Is(Reason::kInvalidQuery));
  EXPECT_TRUE(Analyze("FROM t" + Repeated("|> SELECT *, *", 30)).Is(Reason::kInvalidQuery));
  const std::string pipes = Repeated("|> WHERE ROW_NUMBER() OVER () > 0", 900);
  for (const std::string& sql : {
           std::string("SELECT f50(1)"),
           "FROM t" + Repeated("|> SELECT (a, a) AS a", 60),
           "FROM t" + Repeated("|> SELECT STRUCT(a) AS a", 200),
           "FROM t" + pipes + pipes,
           "((((FROM t" + Repeated(pipes + ")", 4),
       }) {
    EXPECT_TRUE(Analyze(sql).Is(Reason::kResourcesExceeded)) << sql.substr(0, 40);
  }
}

}  // namespace
}  // namespace tarn::sql
