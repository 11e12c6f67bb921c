#include "values/type.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace tarn {
namespace {

// In the order of TypeKind.
constexpr std::array<std::string_view, static_cast<size_t>(TypeKind::kStruct) + 1> kNames = {
    "BOOL",  "INT64",     "FLOAT64", "NUMERIC",  "BIGNUMERIC", "STRING",
    "BYTES", "DATE",      "TIME",    "DATETIME", "TIMESTAMP",  "INTERVAL",
    "JSON",  "GEOGRAPHY", "RANGE",   "ARRAY",    "STRUCT"};

constexpr std::pair<std::string_view, TypeKind> kAliases[] = {
    {"BOOLEAN", TypeKind::kBool},    {"INT", TypeKind::kInt64},
    {"INTEGER", TypeKind::kInt64},   {"SMALLINT", TypeKind::kInt64},
    {"BIGINT", TypeKind::kInt64},    {"TINYINT", TypeKind::kInt64},
    {"BYTEINT", TypeKind::kInt64},   {"FLOAT", TypeKind::kFloat64},
    {"DECIMAL", TypeKind::kNumeric}, {"BIGDECIMAL", TypeKind::kBigNumeric},
    {"RECORD", TypeKind::kStruct},
};

}  // namespace

Type::Type(TypeKind kind, std::vector<StructField> fields)
    : kind_(kind), fields_(std::make_shared<const std::vector<StructField>>(std::move(fields))) {}

Type Type::Array(Type element) { return {TypeKind::kArray, {{"", std::move(element)}}}; }
Type Type::Range(Type element) { return {TypeKind::kRange, {{"", std::move(element)}}}; }
Type Type::Struct(std::vector<StructField> fields) {
  return {TypeKind::kStruct, std::move(fields)};
}

Type Type::CollatedString() {
  Type type(TypeKind::kString);
  type.collated_ = true;
  return type;
}

const Type& Type::element() const { return fields_->front().type; }

std::span<const StructField> Type::fields() const {
  if (!fields_) return {};
  return *fields_;
}

bool Type::Contains(TypeKind kind) const {
  return kind_ == kind ||
         std::ranges::any_of(fields(), [&](const auto& f) { return f.type.Contains(kind); });
}

bool Type::ContainsCollation() const {
  return collated_ ||
         std::ranges::any_of(fields(), [](const auto& f) { return f.type.ContainsCollation(); });
}

std::string Type::ToString() const {
  if (!fields_) return std::string(KindName(kind_));
  std::vector<std::string> parts;
  for (const auto& [name, type] : fields()) {
    parts.push_back(name.empty() ? type.ToString() : name + " " + type.ToString());
  }
  return Format("{}<{}>", KindName(kind_), Join(parts, ", "));
}

bool Type::operator==(const Type& other) const {
  return kind_ == other.kind_ &&
         (fields_ == other.fields_ ||
          std::ranges::equal(fields(), other.fields(), [](const auto& a, const auto& b) {
            return EqualsIgnoreCase(a.name, b.name) && a.type == b.type;
          }));
}

bool Type::SameShape(const Type& other) const {
  return kind_ == other.kind_ &&
         (fields_ == other.fields_ ||
          std::ranges::equal(fields(), other.fields(), [](const auto& a, const auto& b) {
            return a.type.SameShape(b.type);
          }));
}

std::string_view KindName(TypeKind kind) { return kNames[static_cast<size_t>(kind)]; }

std::optional<TypeKind> KindFromName(std::string_view name) {
  for (size_t i = 0; i < kNames.size(); ++i) {
    if (EqualsIgnoreCase(name, kNames[i])) return static_cast<TypeKind>(i);
  }
  for (const auto& [alias, kind] : kAliases) {
    if (EqualsIgnoreCase(name, alias)) return kind;
  }
  return std::nullopt;
}

bool IsNumber(TypeKind kind) { return kind >= TypeKind::kInt64 && kind <= TypeKind::kBigNumeric; }

}  // namespace tarn
