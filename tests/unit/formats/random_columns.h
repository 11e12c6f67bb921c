// Seeded columns of every type, with the extreme values of each.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "values/cast.h"
#include "values/column_builder.h"

namespace tarn::testing {

// The value of a Result that must have one.
template <typename T>
T Must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

inline void Must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.error().message);
}

inline std::mt19937 Seeded(uint32_t seed) { return std::mt19937(seed); }

inline std::vector<std::string_view> Spellings(TypeKind kind) {
  using enum TypeKind;
  switch (kind) {
    case kBool:
      return {"true", "false"};
    case kInt64:
      return {"0", "-1", "41", "9223372036854775807", "-9223372036854775808"};
    case kFloat64:
      return {"0", "-2.5", "0.1", "1.7976931348623157e308", "5e-324", "nan", "-inf"};
    case kNumeric:
      return {"0", "-0.000000001", "128", "99999999999999999999999999999.999999999"};
    case kBigNumeric:
      return {"0", "-1e-38",
              "578960446186580977117854925043439539266.34992332820282019728792003956564819967",
              "-578960446186580977117854925043439539266.34992332820282019728792003956564819968"};
    case kDate:
      return {"0001-01-01", "1969-12-31", "2031-05-06", "9999-12-31"};
    case kTime:
      return {"00:00:00", "07:08:09.12", "23:59:59.999999"};
    case kDatetime:
    case kTimestamp:
      return {"0001-01-01 00:00:00", "1969-12-31 23:59:59.5", "9999-12-31 23:59:59.999999"};
    case kInterval:
      return {"0-0 0 0:0:0", "-1-2 3 -4:5:6.789", "10000-0 3660000 87840000:0:0"};
    case kJson:
      return {R"({"a":[1,null,"x"]})", R"("text")", "1.5"};
    case kGeography:
      return {"POINT(10 60)", "LINESTRING(1 2, 3 4)"};
    case kRange:
      return {"[2031-01-01, 2031-02-01)", "[UNBOUNDED, 2031-02-01)", "[UNBOUNDED, UNBOUNDED)"};
    default:
      return {"", "a", "tjørn", "with, \"marks\"\r\nand a break",
              "with, \"marks\" and more than twelve bytes"};
  }
}

// Arrays and their elements are never NULL, as in a table.
inline void AppendRandom(ColumnBuilder& out, std::mt19937& random, bool nullable = true) {
  const Type& type = out.type();
  if (type.Is(TypeKind::kArray)) {
    for (size_t count = random() % 4; count > 0; --count) AppendRandom(out.child(0), random, false);
    out.CloseNested();
  } else if (nullable && random() % 5 == 0) {
    out.AppendNull();
  } else if (type.Is(TypeKind::kStruct)) {
    for (size_t i = 0; i < type.fields().size(); ++i) AppendRandom(out.child(i), random);
    out.CloseNested();
  } else {
    const std::vector<std::string_view> spellings = Spellings(type.kind());
    Must(AppendParsed(out, spellings[random() % spellings.size()]));
  }
}

inline Batch RandomBatch(const Schema& schema, size_t rows, uint32_t seed) {
  std::mt19937 random(seed);
  Batch batch{.rows = rows};
  for (const Field& field : schema) {
    ColumnBuilder out(field.type);
    for (size_t row = 0; row < rows; ++row) AppendRandom(out, random);
    batch.columns.push_back(out.Finish());
  }
  return batch;
}

inline Schema SchemaOf(const std::vector<Type>& types) {
  Schema schema;
  for (const Type& type : types) {
    schema.push_back(MakeField(Format("c{}", schema.size()), type));
    schema.back().id = static_cast<int32_t>(schema.size());
  }
  return schema;
}

inline std::vector<Type> ScalarTypes(bool ranges = true) {
  std::vector<Type> types;
  for (int kind = 0; kind < static_cast<int>(TypeKind::kRange); ++kind)
    types.emplace_back(static_cast<TypeKind>(kind));
  if (ranges)
    types.insert(types.end(), {Type::Range(TypeKind::kDate), Type::Range(TypeKind::kTimestamp)});
  return types;
}

// Each scalar type alone and in an array, and all of them in nested records.
inline std::vector<Type> AllTypes(bool ranges = true) {
  std::vector<Type> types;
  std::vector<StructField> fields;
  for (const Type& type : ScalarTypes(ranges)) {
    types.insert(types.end(), {type, Type::Array(type)});
    fields.push_back({Format("f{}", fields.size()), type});
  }
  const Type record = Type::Struct(fields);
  types.push_back(Type::Array(Type::Struct({{"one", record}, {"many", Type::Array(record)}})));
  return types;
}

inline void ExpectSame(const Column& actual, const Column& expected) {
  ASSERT_EQ(actual.type.ToString(), expected.type.ToString());
  ASSERT_EQ(actual.size, expected.size);
  for (size_t row = 0; row < actual.size; ++row) {
    ASSERT_EQ(Compare({actual, row}, {expected, row}), 0)
        << actual.type.ToString() << " row " << row;
  }
}

}  // namespace tarn::testing
