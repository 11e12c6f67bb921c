#include "engine/spark/types.h"

#include <cmath>

#include "values/cast.h"

namespace tarn::engine::spark {
namespace {

using enum TypeKind;

std::string ScalarSql(Cell cell) {
  std::string text;
  switch (CarrierOf(cell.type()).kind()) {
    case kBool:
      return cell.As<bool>() ? "true" : "false";
    case kInt64:
      return Format("({}L)", cell.integer());
    case kDate:
      return Format("date_from_unix_date({})", cell.integer());
    case kString:
      return Format("string(X'{}')", ToHex(cell.text()));
    case kBytes:
      return Format("X'{}'", ToHex(cell.text()));
    case kFloat64:
      text = std::isnan(cell.As<double>()) ? "nan" : Format("{}", cell.As<double>());
      break;
    default:
      AppendAsString(text, cell);
  }
  return Format("CAST('{}' AS {})", text, TypeName(cell.type()));
}

}  // namespace

std::optional<std::string> UnfitPart(const Type& type) {
  if (type.collated()) return "a collation";
  if (type.Is(kInterval) || type.Is(kRange)) return Format("the type {}", KindName(type.kind()));
  if (type.Is(kStruct) && type.fields().empty()) return "a STRUCT of no fields";
  for (const StructField& field : type.fields()) {
    if (auto part = UnfitPart(field.type)) return part;
  }
  return std::nullopt;
}

Type CarrierOf(const Type& type) {
  switch (type.kind()) {
    case kTime:
    case kDatetime:
    case kTimestamp:
      return kInt64;
    case kJson:
      return kString;
    case kBigNumeric:
    case kGeography:
      return kBytes;
    case kArray:
      return Type::Array(CarrierOf(type.element()));
    case kStruct:
      break;
    default:
      return type;
  }
  std::vector<StructField> fields;
  for (const StructField& field : type.fields()) {
    fields.push_back({Format("f{}", fields.size()), CarrierOf(field.type)});
  }
  return Type::Struct(std::move(fields));
}

Column Relabel(Column column, const Type& type) {
  column.type = type;
  for (size_t i = 0; i < column.children.size(); ++i) {
    column.children[i] = Relabel(std::move(column.children[i]), type.fields()[i].type);
  }
  return column;
}

std::string TypeName(const Type& type) {
  constexpr std::pair<TypeKind, std::string_view> kNames[] = {
      {kBool, "BOOLEAN"},  {kInt64, "BIGINT"}, {kFloat64, "DOUBLE"},       {kDate, "DATE"},
      {kString, "STRING"}, {kBytes, "BINARY"}, {kNumeric, "DECIMAL(38,9)"}};
  if (type.Is(kArray)) return Format("ARRAY<{}>", TypeName(type.element()));
  const Type carrier = CarrierOf(type);
  for (const auto& [kind, name] : kNames) {
    if (carrier.Is(kind)) return std::string(name);
  }
  std::vector<std::string> fields;
  for (const StructField& field : carrier.fields()) {
    fields.push_back(Format("{}: {}", field.name, TypeName(field.type)));
  }
  return Format("STRUCT<{}>", Join(fields, ", "));
}

std::string LiteralSql(Cell cell) {
  if (cell.is_null()) return Format("CAST(NULL AS {})", TypeName(cell.type()));
  if (cell.kind() != kArray && cell.kind() != kStruct) return ScalarSql(cell);
  std::vector<std::string> parts;
  for (size_t i = 0; i < cell.length(); ++i) parts.push_back(LiteralSql(cell[i]));
  return NestedSql(cell.type(), parts);
}

std::string NestedSql(const Type& type, std::span<const std::string> parts) {
  if (type.Is(kArray)) {
    return parts.empty() ? Format("CAST(array() AS {})", TypeName(type))
                         : Format("array({})", Join(parts, ", "));
  }
  std::vector<std::string> fields;
  for (const std::string& part : parts) fields.push_back(Format("'f{}', {}", fields.size(), part));
  return Format("named_struct({})", Join(fields, ", "));
}

Term Constant(const Value& value) { return Term::Of(value, LiteralSql(value.cell())); }

Term Record(std::span<const Term> fields) {
  std::vector<std::string> parts;
  std::vector<StructField> types;
  for (const Term& field : fields) {
    parts.push_back(field.sql);
    types.push_back({"", field.type});
  }
  const Type type = Type::Struct(std::move(types));
  return {NestedSql(type, parts), type};
}

Term Member(const Term& record, size_t index) {
  return {Format("{}.f{}", record.sql, index), record.type.fields()[index].type};
}

}  // namespace tarn::engine::spark
