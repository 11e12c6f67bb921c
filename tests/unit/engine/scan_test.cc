#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "engine/engine_fixture.h"

namespace tarn::engine {
namespace {

using Random = std::mt19937_64;

// Appends the value that stands for `number`. Greater numbers give greater values.
void AppendFor(ColumnBuilder& out, int64_t number, int64_t scale) {
  switch (out.type().kind()) {
    case TypeKind::kBool:
      return out.Append(number > 0);
    case TypeKind::kDate:
      return out.AppendInteger(number);
    case TypeKind::kFloat64:
      return out.Append(number % 97 == 5 ? NAN : number % 97 == 6 ? -0.0 : number * 0.25);
    case TypeKind::kNumeric:
      return out.Append(Numeric{Int128{number} * scale * 10'000'000});
    case TypeKind::kString:
      return out.AppendText(
          Format("{}{:07}", scale > 1 ? "a longer prefix " : "", number + 500'000));
    case TypeKind::kArray:
      for (int64_t i = 0; i < number % 4; ++i) AppendFor(out.child(0), number + i, scale);
      return out.CloseNested();
    case TypeKind::kStruct:
      for (size_t i = 0; i < out.type().fields().size(); ++i)
        AppendFor(out.child(i), number, scale);
      return out.CloseNested();
    default:
      return out.AppendInteger(number * scale);
  }
}

// Sorted or not, with few values or many, with no NULLs, scattered ones or runs of them.
Column RandomColumn(Random& random, const Type& type, size_t rows) {
  const int64_t spread = std::array{1, 5, 300, 200'000}[random() % 4];
  const int64_t scale = std::array<int64_t, 4>{1, 1, 1'000'000, 7'000'000'000'001}[random() % 4];
  const bool sorted = random() % 2 == 0;
  const size_t nulls = random() % 3;
  return MakeColumn(type, rows, [&](ColumnBuilder& out, size_t row) {
    if ((nulls == 1 && random() % 9 == 0) || (nulls == 2 && row / 3000 % 3 == 1)) {
      return out.AppendNull();
    }
    const auto number = static_cast<int64_t>(sorted ? row * spread / rows : random() % spread);
    AppendFor(out, number - spread / 2, scale);
  });
}

// Deletes random rows of some pieces, and says which rows of the table are left.
std::vector<uint32_t> DeleteSome(Random& random, plan::ScanTable& table) {
  std::vector<uint32_t> live;
  for (plan::Piece& piece : table.pieces) {
    const size_t percent = std::array{0, 0, 2, 95}[random() % 4];
    std::vector<uint32_t> deleted;
    for (uint32_t row = 0; row < piece.source->rows(); ++row) {
      if (random() % 100 < percent) {
        deleted.push_back(row);
      } else {
        live.push_back(piece.first_row_id + row);
      }
    }
    if (!deleted.empty()) piece.deleted = piece.deleted.With(deleted);
  }
  return live;
}

bool IsNan(Cell cell) {
  return cell.kind() == TypeKind::kFloat64 && !cell.is_null() && std::isnan(cell.As<double>());
}

// As the engine orders values that are not NULL: NaN is the greatest.
int EngineOrder(Cell a, Cell b) { return IsNan(a) != IsNan(b) ? -Compare(a, b) : Compare(a, b); }

struct Condition {
  const char* sql;  // over c1 and two constants, A and B
  bool (*passes)(int against_a, int against_b);
};

constexpr std::array<Condition, 8> kConditions = {{
    {"c1 = A", [](int a, int) { return a == 0; }},
    {"c1 <> A", [](int a, int) { return a != 0; }},
    {"c1 > A", [](int a, int) { return a > 0; }},
    {"c1 < B", [](int, int b) { return b < 0; }},
    {"c1 >= A AND c1 <= B", [](int a, int b) { return a >= 0 && b <= 0; }},
    {"c1 IN (A, B)", [](int a, int b) { return a == 0 || b == 0; }},
    {"c1 < A OR c1 > B", [](int a, int b) { return a < 0 || b > 0; }},
    {"c1 IS NOT NULL", [](int, int) { return true; }},
}};

std::string WithConstants(std::string_view condition) {
  std::vector<std::string> words;
  for (const std::string_view word : Split(condition, ' ')) {
    std::string text(word);
    const size_t at = word.size() <= 3 && word != "AND" ? word.find_first_of("AB") : word.npos;
    if (at != word.npos) text.replace(at, 1, Format("tarn_constant({})", word[at] - 'A'));
    words.push_back(text);
  }
  return Join(words, " ");
}

Value AnyValue(Random& random, const Column& column) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const Cell cell(column, random() % column.size);
    if (!cell.is_null()) return Value(cell);
  }
  return Value(
      MakeColumn(column.type, 1, [](ColumnBuilder& out, size_t) { AppendFor(out, 1, 1); }));
}

void ExpectEqual(const Column& actual, const Column& expected, const std::string& what) {
  ASSERT_EQ(actual.size, expected.size) << what;
  for (size_t row = 0; row < actual.size; ++row) {
    ASSERT_EQ(Compare({actual, row}, {expected, row}), 0) << what << ", row " << row;
  }
}

const std::vector<Type> kOrderedTypes = {TypeKind::kInt64,   TypeKind::kTimestamp, TypeKind::kDate,
                                         TypeKind::kFloat64, TypeKind::kNumeric,   TypeKind::kBool,
                                         TypeKind::kString};

TEST(Scan, GivesInOrderTheRowsThatAPlainFilterKeeps) {
  TestEngine engine;
  std::vector<Type> payloads = kOrderedTypes;
  payloads.push_back(Type::Array(TypeKind::kString));
  payloads.push_back(Type::Struct({{"a", TypeKind::kInt64}, {"b", Type::Array(TypeKind::kDate)}}));
  for (size_t seed = 0; seed < 126; ++seed) {
    Random random(seed);
    const size_t rows = 1 + random() % (seed % 5 == 0 ? 300 : 14'000);
    const Column payload = RandomColumn(random, payloads[seed % payloads.size()], rows);
    const Column key = RandomColumn(random, kOrderedTypes[seed % kOrderedTypes.size()], rows);
    const auto table = MakeTable({payload, key}, 2500 + random() % 12'000);
    const std::vector<uint32_t> live = DeleteSome(random, *table);
    for (const Condition& condition : kConditions) {
      Lowered query =
          Over({table}, "SELECT c0 FROM tarn_scan(0) WHERE " + WithConstants(condition.sql));
      query.constants = {AnyValue(random, key), AnyValue(random, key)};
      std::vector<uint32_t> kept;
      std::copy_if(live.begin(), live.end(), std::back_inserter(kept), [&](uint32_t row) {
        return !key.IsNull(row) &&
               condition.passes(EngineOrder({key, row}, query.constants[0].cell()),
                                EngineOrder({key, row}, query.constants[1].cell()));
      });
      const Result<Column> found = engine.Fetch(query, payload.type);
      ASSERT_TRUE(found.ok()) << seed << " " << condition.sql << ": " << found.error().message;
      ExpectEqual(*found, payload.Take(kept), Format("seed {}, {}", seed, condition.sql));
    }
  }
}

TEST(Scan, TopNAgreesWithAFullSort) {
  TestEngine engine;
  for (size_t seed = 0; seed < 56; ++seed) {
    Random random(seed);
    const Column key = RandomColumn(random, kOrderedTypes[seed % kOrderedTypes.size()], 12'000);
    const auto table = MakeTable({Counting(key.size), key}, 5000);
    DeleteSome(random, *table);
    const std::string sql = Format("SELECT c0 FROM tarn_scan(0) ORDER BY c1 {} NULLS {}, c0",
                                   seed % 2 == 0 ? "ASC" : "DESC", seed % 4 < 2 ? "FIRST" : "LAST");
    Integers expected = engine.Integers(Over({table}, sql));
    expected.resize(7);
    EXPECT_EQ(engine.Integers(Over({table}, sql + " LIMIT 7")), expected) << seed;
  }
}

TEST(Subtotals, ChangeNoAggregate) {
  TestEngine engine;
  const std::vector<Type> key_types = {TypeKind::kInt64, TypeKind::kString, TypeKind::kDate,
                                       TypeKind::kBool};
  const std::vector<Type> value_types = {TypeKind::kInt64, TypeKind::kFloat64, TypeKind::kNumeric};
  const std::array<const char*, 5> groupings = {"()", "c0", "c0, c1", "ROLLUP (c1, c0)", "c1"};
  const std::array<const char*, 4> joins = {
      "WHERE c3 % 5 <> 0", "",
      "JOIN (SELECT (x // 2 - 20)::INTEGER AS c3 FROM range(90) t(x)) USING (c3)",
      "LEFT JOIN (SELECT (x % 7)::INTEGER AS c3 FROM range(9) t(x)) USING (c3)"};
  for (size_t seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const size_t rows = seed % 24 == 0 ? 150'000 : 12'000;
    const Type& type = value_types[seed % value_types.size()];
    const auto table =
        MakeTable({RandomColumn(random, key_types[random() % 4], rows),
                   RandomColumn(random, key_types[random() % 4], rows),
                   RandomColumn(random, type, rows), RandomColumn(random, TypeKind::kDate, rows)},
                  rows / 3);
    const char* join = joins[random() % joins.size()];
    const std::string_view keys = groupings[seed % groupings.size()];
    const std::string grouped = Format(
        "SELECT row({}{}count(*), count(c2), min(c2), max(c2), max(c3), sum(c2){})::VARCHAR AS r "
        "FROM {{}} {} GROUP BY {}",
        keys.find("c0") != keys.npos ? "c0, " : "", keys.find("c1") != keys.npos ? "c1, " : "",
        seed % 4 == 0                 ? ", count(DISTINCT c3)"
        : type.Is(TypeKind::kNumeric) ? ""
                                      : ", avg(c2)",
        join, keys);
    const auto from = [&](const char* source) {
      return FormatArgs(grouped, fmt::make_format_args(source));
    };
    // The rule does not look through a CTE for a large scan.
    const Lowered differences =
        Over({table}, Format("WITH t AS MATERIALIZED (FROM tarn_scan(0)), a AS ({}), b AS ({}) "
                             "SELECT count(*) FROM (SELECT replace(r, '-0.0', '0.0') AS r, sum(n) "
                             "AS n FROM (SELECT r, 1 AS n FROM a UNION ALL SELECT r, -1 FROM b) "
                             "GROUP BY 1) WHERE n <> 0",
                             from("tarn_scan(0)"), from("t")));
    EXPECT_EQ(engine.Integers(differences), Integers{0}) << seed << " " << grouped;
  }
}

TEST(Scan, GivesRowIdsAndConstantsOfPieces) {
  TestEngine engine;
  const auto table = MakeTable({Counting(6000, 100)}, 2000);
  table->schema.push_back({.name = "suffix", .type = TypeKind::kString});
  table->schema.push_back({.name = "id", .type = TypeKind::kInt64});
  table->row_id = 2;
  table->pieces[0].constants = {{1, Value::String("first")}};
  table->pieces[1].constants = {{1, Value::Null(TypeKind::kString)}};
  table->pieces[2].constants = {{1, Value::String("third")}};
  table->pieces[2].first_row_id = int64_t{1} << 40;
  const auto ids = [&](const std::string& condition) {
    return engine.Integers(Over({table}, "SELECT c2 FROM tarn_scan(0) WHERE " + condition));
  };
  EXPECT_EQ(ids("c1 = 'third' AND c0 % 2000 = 105"), Integers{(int64_t{1} << 40) + 5});
  EXPECT_EQ(ids("c1 IS NULL AND c2 < 2002"), (Integers{2000, 2001}));
}

TEST(Scan, ReadsOnlyWhatItNeedsAndOnlyOnce) {
  TestEngine engine;
  const auto table = MakeTable({Counting(30'000), Counting(30'000)}, 10'000);
  const auto reads = [&](size_t piece) {
    return dynamic_cast<const TestSource&>(*table->pieces[piece].source).reads.load();
  };
  EXPECT_EQ(engine.Integers(Over({table}, "SELECT count(*) FROM tarn_scan(0), range(2)")),
            Integers{60'000});
  const Lowered lookup = Over({table}, "SELECT c1 FROM tarn_scan(0) WHERE c0 = 15000");
  EXPECT_EQ(engine.Integers(lookup), Integers{15'000});
  const Result<Profile> profile =
      engine.Run(lookup, {TypeKind::kInt64}, [](const Batch&) { return Ok(); });
  EXPECT_EQ((Integers{reads(0), reads(1), reads(2)}), (Integers{0, 2, 0}));
  ASSERT_EQ(profile->stages.size(), 2U);
  EXPECT_EQ(profile->stages[0].table, "p.d.t");
  EXPECT_EQ(profile->stages[0].rows_read, static_cast<int64_t>(kZoneRows));
  EXPECT_EQ(profile->stages[1].rows_written, 1);
}

TEST(Scan, StreamsATableLargerThanTheCache) {
  constexpr int64_t kRows = 1'000'000;
  TestEngine engine(12 << 20);
  const Column wide =
      MakeColumn(TypeKind::kFloat64, kRows / 20,
                 [](ColumnBuilder& out, size_t row) { out.Append(static_cast<double>(row % 2)); });
  const auto table = MakeTable({wide});
  while (table->pieces.size() < 20) table->pieces.push_back(MakeTable({wide})->pieces[0]);
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(engine.Integers(Over({table}, "SELECT sum(c0)::BIGINT FROM tarn_scan(0)")),
              Integers{kRows / 2});
  }
  EXPECT_GT(engine.cache.bytes(), 0U);
  EXPECT_LE(engine.cache.bytes(), engine.memory.limit() / 2);
  MemoryReservation most(engine.memory);
  EXPECT_TRUE(most.Grow(engine.memory.limit() / 10 * 9).ok()) << "the cache gives way";
}

}  // namespace
}  // namespace tarn::engine
