#include "api/bigquery/field_selection.h"

namespace tarn::api::bigquery {

Result<FieldSelection> FieldSelection::Parse(const Schema& schema, std::string_view text) {
  FieldSelection selection;
  if (text.empty()) return selection;
  for (const std::string_view path : Split(text, ',')) {
    if (!selection.Add(schema, TrimSpace(path))) {
      return Invalid("Selected non-existent field: {}", path);
    }
  }
  return selection;
}

bool FieldSelection::Add(const Schema& schema, std::string_view path) {
  const size_t dot = path.find('.');
  const std::optional<size_t> index = FindField(schema, path.substr(0, dot));
  if (!index) return false;
  const auto [part, added] = parts_.try_emplace(*index);
  const bool whole = dot == std::string_view::npos || (!added && part->second.parts_.empty());
  const bool found = dot == std::string_view::npos ||
                     part->second.Add(schema[*index].fields, path.substr(dot + 1));
  if (whole) part->second.parts_.clear();
  return found;
}

Schema FieldSelection::Apply(const Schema& schema) const {
  if (parts_.empty()) return schema;
  Schema selected;
  for (const auto& [index, part] : parts_) {
    Field& field = selected.emplace_back(schema[index]);
    field.fields = part.Apply(field.fields);
    RebuildType(field);
  }
  return selected;
}

std::vector<Column> FieldSelection::Apply(std::vector<Column> columns) const {
  if (parts_.empty()) return columns;
  std::vector<Column> selected;
  for (const auto& [index, part] : parts_) {
    Column& column = selected.emplace_back(std::move(columns[index]));
    Column& record = column.type.Is(TypeKind::kArray) ? column.children[0] : column;
    record.children = part.Apply(std::move(record.children));
  }
  return selected;
}

}  // namespace tarn::api::bigquery
