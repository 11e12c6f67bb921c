#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <random>
#include <thread>

#include "../../fuzz/exercise_sql.h"
#include "base/system.h"
#include "sql/syntax/lexer.h"

namespace tarn {
namespace {

void OnLargeStack(const std::function<void()>& work) {
  UseLargeThreadStacks();
  std::thread(work).join();
}

std::string Repeated(std::string_view piece, size_t times) {
  std::string text;
  while (times-- > 0) text += piece;
  return text;
}

ast::Path TablePath(std::string_view name) {
  const Result<ast::QueryPtr> query = ParseQuery(Format("FROM {} AS t", name));
  if (!query.ok()) return {.parts = {query.error().message}};
  return std::get<ast::TableName>(std::get<ast::FromQuery>((*query)->body).from->node).path;
}

TEST(Parser, SplitsTableNames) {
  using Parts = std::vector<std::string>;
  EXPECT_EQ(TablePath("`a.b`.c").parts, (Parts{"a", "b", "c"}));
  EXPECT_EQ(TablePath("new-shop-12.d.t").parts, (Parts{"new-shop-12", "d", "t"}));
  EXPECT_EQ(TablePath("shop-12.`d`.2031_t").parts, (Parts{"shop-12", "d", "2031_t"}));
  EXPECT_EQ(TablePath("shop-1a-2.e5.order").parts, (Parts{"shop-1a-2", "e5", "order"}));
  EXPECT_EQ(TablePath("d.events_*").parts, (Parts{"d", "events_*"}));
  EXPECT_EQ(TablePath("`example.com:p.d.t`").parts, (Parts{"example.com:p", "d", "t"}));
  EXPECT_FALSE(TablePath("`example.com:p.d.t`").legacy_colon);
  EXPECT_EQ(TablePath("p-1:d.t").parts, (Parts{"p-1", "d", "t"}));
  EXPECT_TRUE(TablePath("p-1:d.t").legacy_colon);
  EXPECT_EQ(TablePath("p.`d.t`").last_identifier_parts, 2);
  EXPECT_EQ(TablePath("`p.d`.t").last_identifier_parts, 1);
}

TEST(Parser, KeepsTheTextOfBodiesAndNumbersParametersAcrossStatements) {
  constexpr std::string_view kText =
      "SELECT ?; CREATE FUNCTION f() AS ( (1) + 2 /* end */ ); SET x = ?";
  const Result<ast::Script> script = ParseScript(kText);
  ASSERT_TRUE(script.ok());
  EXPECT_EQ(script->statements[0].span.In(kText), "SELECT ?");
  EXPECT_EQ(script->statements[1].As<ast::CreateRoutine>()->body.In(kText), "(1) + 2");
  EXPECT_EQ(script->statements[2].As<ast::Set>()->value->As<ast::Parameter>()->position, 1);
}

TEST(Parser, ReadsBackAnyQuotedName) {
  EXPECT_TRUE(rc::check([](const std::vector<unsigned char>& bytes) {
    std::string name = "n";
    for (const unsigned char byte : bytes) name += static_cast<char>(byte % 128);
    const Result<ast::ExprPtr> parsed = ParseExpression(syntax::QuoteName(name));
    RC_ASSERT(parsed.ok() && (*parsed)->As<ast::Name>()->name == name);
  }));
}

TEST(Parser, RefusesEveryWayToNestTooDeeply) {
  constexpr size_t kTimes = size_t{2} * kMaxSyntaxDepth;
  const std::string chain = Repeated(" + 1", 100) + ")";
  const std::string texts[] = {
      "SELECT " + Repeated("(", kTimes),
      "SELECT " + Repeated("[", kTimes),
      "SELECT " + Repeated("NOT ", kTimes),
      "SELECT " + Repeated("CASE ", kTimes),
      "SELECT 1" + Repeated(" + 1", kTimes),
      "SELECT " + Repeated("(", 20) + "1" + Repeated(chain, 20),
      "SELECT a" + Repeated(".b", kTimes),
      "SELECT " + Repeated("ARRAY<", kTimes),
      "SELECT 1 FROM t" + Repeated(", t", kTimes),
      "FROM t" + Repeated(" |> DISTINCT", kTimes),
      "FROM t" + Repeated(" TABLESAMPLE SYSTEM (1 PERCENT)", kTimes),
      Repeated("LOOP ", kTimes),
  };
  OnLargeStack([&] {
    for (const std::string& text : texts) {
      EXPECT_TRUE(ParseScript(text).Is(Reason::kResourcesExceeded)) << text.substr(0, 40);
    }
  });
  EXPECT_TRUE(ParseScript("SELECT TRUE" + Repeated(" OR TRUE", kTimes)).ok());
  EXPECT_TRUE(ParseScript("SELECT 1" + Repeated(" UNION ALL SELECT 1", kTimes)).ok());
  EXPECT_TRUE(ParseScript("SELECT 1" + Repeated(" ", kMaxSqlLength)).Is(Reason::kInvalid));
}

// Valid statements whose tokens are separated by spaces.
// NOLINTBEGIN(bugprone-suspicious-missing-comma)
constexpr std::string_view kSeeds[] = {
    "SELECT DISTINCT k , f ( s ) AS n , r . * EXCEPT ( j ) FROM v WHERE k IN ( 1 , ? ) AND s NOT "
    "LIKE ANY ( @p , 'x' ) ORDER BY 1 DESC NULLS LAST LIMIT 5 OFFSET 1",
    "SELECT k , s , COUNT ( * ) , GROUPING ( k ) , ARRAY_AGG ( DISTINCT x IGNORE NULLS ORDER BY x "
    "LIMIT 2 ) FROM t GROUP BY ROLLUP ( k , s ) HAVING SUM ( x ) > 1.5",
    "SELECT SUM ( x ) OVER ( w ROWS BETWEEN 1 PRECEDING AND CURRENT ROW ) FROM t QUALIFY RANK ( ) "
    "OVER w = 1 WINDOW w AS ( PARTITION BY s ORDER BY k )",
    "WITH RECURSIVE c AS ( SELECT 1 AS n UNION ALL SELECT n + 1 FROM c WHERE n < 3 ) SELECT * FROM "
    "c LEFT JOIN ( SELECT 1 AS n ) USING ( n ) , UNNEST ( [ 1 , NULL ] ) AS e WITH OFFSET",
    "SELECT CASE WHEN k BETWEEN 1 AND 2 THEN CAST ( x AS STRING ) ELSE s || 'a' END , a [ "
    "SAFE_OFFSET ( 0 ) ] , STRUCT < n INT64 > ( - k ) , ARRAY ( SELECT AS STRUCT e , k FROM t . a "
    "AS e ) , EXISTS ( SELECT 1 ) FROM t",
    "SELECT EXTRACT ( WEEK ( MONDAY ) FROM ts AT TIME ZONE 'UTC' ) , DATE_ADD ( DATE '2031-01-01' "
    ", INTERVAL 1 DAY ) , WITH ( y AS k , y * 2 ) , ( s ) . UPPER ( ) , r . j . b [ 0 ] FROM t",
    "SELECT * FROM ( SELECT k , s FROM t ) PIVOT ( SUM ( k ) FOR s IN ( 'a' , 'b' ) ) UNPIVOT ( n "
    "FOR m IN ( a , b AS 'c' ) )",
    "SELECT k , s FROM t FULL UNION ALL BY NAME SELECT x , k FROM t TABLESAMPLE SYSTEM ( 5 PERCENT "
    ")",
    "FROM t |> EXTEND k + 1 AS n |> SET k = 2 |> DROP a |> AS u |> JOIN v ON u . n = v . k |> "
    "AGGREGATE MAX ( n ) AS m GROUP BY u . s DESC |> RENAME m AS o |> WHERE o > 0 |> LIMIT 1",
    "SELECT * FROM t MATCH_RECOGNIZE ( PARTITION BY s ORDER BY k MEASURES MAX ( up . x ) AS top "
    "PATTERN ( ^ up + ( up | down ) { 1 , 2 } ? ) DEFINE up AS x > PREV ( x ) , down AS TRUE )",
    "MERGE t USING v ON t . k = v . k WHEN MATCHED AND t . x > 0 THEN UPDATE SET s = DEFAULT , r . "
    "n = 1 WHEN NOT MATCHED THEN INSERT ROW WHEN NOT MATCHED BY SOURCE THEN DELETE",
    "INSERT t ( k , a ) VALUES ( 1 , [ ] ) , ( DEFAULT , NULL ) ; UPDATE t u SET k = v . k FROM v "
    "WHERE u . s = v . s ; DELETE t WHERE k IS NOT NULL",
    "CREATE OR REPLACE TABLE d . t ( n NUMERIC ( 5 , 2 ) NOT NULL , r ARRAY < STRUCT < s STRING ( "
    "3 ) COLLATE 'und:ci' > > , PRIMARY KEY ( n ) NOT ENFORCED ) CLUSTER BY n OPTIONS ( a = 1 )",
    "l : BEGIN DECLARE n DEFAULT 1 ; FOR e IN ( SELECT 1 ) DO IF TRUE THEN BREAK l ; END IF ; END "
    "FOR ; EXCEPTION WHEN ERROR THEN ALTER TABLE t DROP COLUMN k ; RAISE ; END",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

std::string Mutant(std::mt19937& random) {
  const auto seed = [&] { return Split(kSeeds[random() % std::size(kSeeds)], ' '); };
  std::vector<std::string_view> tokens = seed();
  for (size_t edits = 1 + random() % 2; edits > 0 && !tokens.empty(); --edits) {
    const std::vector<std::string_view> donor = seed();
    const size_t from = random() % donor.size();
    const size_t at = random() % tokens.size();
    const size_t most = random() % 2 == 0 ? 2 : 6;
    const auto place = tokens.begin() + at;
    tokens.insert(tokens.erase(place, place + std::min(random() % most, tokens.size() - at)),
                  donor.begin() + from,
                  donor.begin() + std::min(from + random() % most, donor.size()));
  }
  std::string text;
  for (const std::string_view token : tokens) text.append(token) += ' ';
  if (random() % 16 == 0 && !text.empty())
    text[random() % text.size()] = static_cast<char>(random());
  return text;
}

// TARN_MUTATIONS asks for a longer run.
TEST(FrontEnd, SurvivesMutatedStatements) {
  const char* asked = std::getenv("TARN_MUTATIONS");
  const int64_t rounds = ParseInteger(asked == nullptr ? "" : asked).value_or(10'000);
  OnLargeStack([&] {
    for (const std::string_view seed : kSeeds) {
      const Status status = fuzz::ExerciseSql(seed);
      EXPECT_TRUE(status.ok()) << seed << ": " << status.error().message;
    }
    std::seed_seq fixed{1};
    std::mt19937 random(fixed);
    for (int64_t round = 0; round < rounds; ++round) {
      const std::string text = Mutant(random);
      const Status status = fuzz::ExerciseSql(text);
      ASSERT_TRUE(status.ok() || IsValidUtf8(status.error().message)) << text;
    }
  });
}

}  // namespace
}  // namespace tarn
