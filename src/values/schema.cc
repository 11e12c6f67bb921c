#include "values/schema.h"

#include "base/text.h"

namespace tarn {
namespace {

Type WithoutArray(const Type& type) { return type.Is(TypeKind::kArray) ? type.element() : type; }

}  // namespace

Field MakeField(std::string name, const Type& type) {
  Field field{.name = std::move(name), .type = type};
  if (const Type item = WithoutArray(type); item.Is(TypeKind::kStruct)) {
    for (const StructField& part : item.fields())
      field.fields.push_back(MakeField(part.name, part.type));
  }
  return field;
}

void RebuildType(Field& field) {
  if (!WithoutArray(field.type).Is(TypeKind::kStruct)) return;
  std::vector<StructField> parts;
  for (Field& part : field.fields) {
    RebuildType(part);
    parts.push_back({part.name, part.type});
  }
  const Type item = Type::Struct(std::move(parts));
  field.type = field.type.Is(TypeKind::kArray) ? Type::Array(item) : item;
}

std::optional<size_t> FindField(const Schema& schema, std::string_view name) {
  for (size_t i = 0; i < schema.size(); ++i) {
    if (EqualsIgnoreCase(schema[i].name, name)) return i;
  }
  return std::nullopt;
}

std::vector<Type> TypesOf(const Schema& schema) {
  std::vector<Type> types;
  for (const Field& field : schema) types.push_back(field.type);
  return types;
}

}  // namespace tarn
