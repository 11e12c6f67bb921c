#include "sql/analyzer/scope.h"

#include <algorithm>

#include "sql/analyzer/build.h"

namespace tarn::sql {
namespace {

// `written` restated over `column`, which holds its value, keeping whatever is literal in it.
Operand Restate(const Operand& written, ExprPtr column) {
  if (written.constant() != nullptr) return written;
  Operand operand{std::move(column), written.at};
  if (!written.parts || !written.Is(TypeKind::kStruct)) return operand;
  std::vector<Operand> parts;
  for (const Operand& part : *written.parts) {
    parts.push_back(Restate(part, FieldOf(operand.expr, parts.size())));
  }
  operand.form = Operand::Form::kConstructor;
  operand.parts = std::make_shared<const std::vector<Operand>>(std::move(parts));
  return operand;
}

Result<Meaning> LookUpIn(const Names& names, std::string_view name, SourceLocation at) {
  if (const RangeVariable* range = names.FindRange(name)) return Meaning{.range = range};
  TARN_TRY(const NamedColumn* column, FindColumn(names.columns, name, at));
  return Meaning{.value = column != nullptr ? column->value : nullptr};
}

}  // namespace

ExprPtr RangeVariable::AsValue() const {
  if (row) return row;
  std::vector<StructField> fields;
  std::vector<ExprPtr> parts;
  for (const NamedColumn& column : *columns) {
    if (column.pseudo) continue;
    fields.push_back({column.name, column.value->type});
    parts.push_back(column.value);
  }
  return Nest(Type::Struct(std::move(fields)), std::move(parts));
}

Names Names::OfValueTable(ExprPtr row, std::string_view alias) {
  Names names{.row = std::move(row)};
  if (names.row->type.Is(TypeKind::kStruct)) {
    for (const StructField& field : names.row->type.fields()) {
      names.columns.push_back({field.name, FieldOf(names.row, names.columns.size())});
    }
  } else {
    names.columns.push_back({"", names.row});
  }
  names.SetAlias(alias);
  return names;
}

void Names::SetAlias(std::string_view alias) {
  if (alias.empty()) return;
  if (row && !row->type.Is(TypeKind::kStruct)) columns[0].name = alias;
  ranges = {{std::string(alias),
             row ? nullptr : std::make_shared<const std::vector<NamedColumn>>(columns), row}};
}

const RangeVariable* Names::FindRange(std::string_view name) const {
  const auto found = std::ranges::find_if(
      ranges, [&](const RangeVariable& range) { return EqualsIgnoreCase(range.name, name); });
  return found == ranges.end() ? nullptr : &*found;
}

Result<const NamedColumn*> FindColumn(std::span<const NamedColumn> columns, std::string_view name,
                                      SourceLocation at) {
  const NamedColumn* found = nullptr;
  for (const NamedColumn& column : columns) {
    if (column.name.size() != name.size() || !EqualsIgnoreCase(column.name, name)) continue;
    if (found != nullptr) return SqlError(at, "Column name {} is ambiguous", name);
    found = &column;
  }
  return found;
}

std::string Suggestion(std::string_view name, std::span<const std::string> candidates) {
  const std::optional<std::string> closest = ClosestName(name, candidates);
  return closest ? Format("; Did you mean {}?", *closest) : "";
}

Operand Output::OperandAt(size_t index, SourceLocation at) const {
  ExprPtr column = MakeRef(relation->columns[index]);
  if (written.empty()) return {std::move(column), at};
  return Restate(written[index], std::move(column));
}

Result<Meaning> LookUp(const Scope& scope, std::string_view name, SourceLocation at) {
  for (const Scope* place = &scope; place != nullptr; place = place->outer) {
    if (place->aliases != nullptr) {
      TARN_TRY(ExprPtr item, (*place->aliases)(name, at));
      if (item) return Meaning{.value = std::move(item)};
    }
    if (place->names == nullptr) continue;
    TARN_TRY(Meaning meaning, LookUpIn(*place->names, name, at));
    if (meaning.range == nullptr && !meaning.value) continue;
    if (place->variables_inside && place->calls->inside != *place->variables_inside) {
      return SqlError(
          at, "WITH variable {} cannot be used in an argument of an aggregate or analytic function",
          name);
    }
    meaning.calls = place->calls;
    return meaning;
  }
  TARN_TRY(Meaning meaning, LookUpIn(scope.source.arguments, name, at));
  if (!meaning.value && scope.source.sees_variables) {
    if (const auto variable = scope.source.environment.FindVariable(name)) {
      meaning.value = MakeLiteral(*variable);
    }
  }
  return meaning;
}

Error UnrecognizedName(const Scope& scope, std::string_view name, SourceLocation at) {
  std::vector<std::string> candidates;
  const auto offer = [&](const Names& names) {
    for (const NamedColumn& column : names.columns) candidates.push_back(column.name);
    for (const RangeVariable& range : names.ranges) candidates.push_back(range.name);
  };
  for (const Scope* place = &scope; place != nullptr; place = place->outer) {
    if (place->names != nullptr) offer(*place->names);
  }
  offer(scope.source.arguments);
  std::erase(candidates, "");
  return SqlError(at, "Unrecognized name: {}{}", name, Suggestion(name, candidates));
}

}  // namespace tarn::sql
