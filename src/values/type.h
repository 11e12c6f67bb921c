// GoogleSQL's types.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tarn {

enum class TypeKind : uint8_t {
  kBool,
  kInt64,
  kFloat64,
  kNumeric,
  kBigNumeric,
  kString,
  kBytes,
  kDate,
  kTime,
  kDatetime,
  kTimestamp,
  kInterval,
  kJson,
  kGeography,
  kRange,
  kArray,
  kStruct,
};

struct StructField;

// An immutable value that is cheap to copy. Limits such as STRING(3) belong to a Field, not here.
class Type {
 public:
  Type() = default;  // INT64, as an untyped NULL is
  // Requires a kind that has no parts.
  Type(TypeKind kind) : kind_(kind) {}
  static Type Array(Type element);
  static Type Range(Type element);
  static Type Struct(std::vector<StructField> fields);
  // STRING COLLATE 'und:ci', the one collation that BigQuery has.
  static Type CollatedString();

  TypeKind kind() const { return kind_; }
  bool Is(TypeKind kind) const { return kind_ == kind; }
  bool collated() const { return collated_; }
  // Of an ARRAY or RANGE.
  const Type& element() const;
  // Of a STRUCT. An ARRAY or RANGE has its element as its one unnamed field; others have none.
  std::span<const StructField> fields() const;

  // True if this or any type inside it is of `kind`, or collated.
  bool Contains(TypeKind kind) const;
  bool ContainsCollation() const;

  // As SQL spells it: "ARRAY<STRUCT<a INT64, STRING>>".
  std::string ToString() const;

  // Same shape and field names, in any letter case. Collation is not compared.
  bool operator==(const Type& other) const;
  // Same shape, whatever the field names: the two have the same physical form.
  bool SameShape(const Type& other) const;

 private:
  Type(TypeKind kind, std::vector<StructField> fields);

  TypeKind kind_ = TypeKind::kInt64;
  bool collated_ = false;
  std::shared_ptr<const std::vector<StructField>> fields_;
};

struct StructField {
  std::string name;  // may be empty
  Type type;
};

// "INT64", "ARRAY".
std::string_view KindName(TypeKind kind);
// From a name in any letter case, with SQL's aliases (INT, DECIMAL) and the API's (FLOAT, RECORD).
std::optional<TypeKind> KindFromName(std::string_view name);

bool IsNumber(TypeKind kind);

}  // namespace tarn
