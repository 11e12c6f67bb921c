#include "sql/analyzer/select_list.h"

#include <algorithm>

#include "sql/analyzer/build.h"
#include "sql/analyzer/expression.h"

namespace tarn::sql {
namespace {

using Item = SelectList::Item;

Item StarItem(const Scope& scope, std::string name, ExprPtr value, SourceLocation at) {
  ColumnDef column = scope.analysis().NewColumn(value->type);
  return {std::move(name), {std::move(value), at}, std::move(column)};
}

std::vector<Item> ItemsOf(const Scope& scope, std::span<const NamedColumn> columns, Calls* block,
                          SourceLocation at) {
  std::vector<Item> items;
  items.reserve(columns.size());
  for (const NamedColumn& column : columns) {
    if (column.pseudo) continue;
    if (block != nullptr) block->NoteUse({column.value, column.name, at});
    items.push_back(StarItem(scope, column.name, column.value, at));
  }
  return items;
}

auto Called(std::string_view name) {
  return [name](const Item& item) { return EqualsIgnoreCase(item.name, name); };
}

Status Except(std::vector<Item>& items, std::span<const ast::Identifier> names) {
  for (size_t i = 0; i < names.size(); ++i) {
    const ast::Identifier& name = names[i];
    if (std::erase_if(items, Called(name.name)) > 0) continue;
    const bool repeated = std::ranges::any_of(
        names.first(i), [&](const auto& other) { return EqualsIgnoreCase(other.name, name.name); });
    if (repeated)
      return SqlError(name.at, "Duplicate column {} in SELECT * EXCEPT list", name.name);
    return SqlError(name.at, "Column {} in SELECT * EXCEPT list does not exist", name.name);
  }
  return Ok();
}

}  // namespace

Status SelectList::Add(const Scope& scope, std::span<const ast::SelectItem> items) {
  for (const ast::SelectItem& item : items) {
    if (item.star) {
      TARN_CHECK(AddStar(scope, item));
    } else {
      TARN_TRY(items_.emplace_back(), Resolve(scope, *item.expr, AliasOf({item.expr, item.alias})));
    }
    if (items_.size() > Analysis::kMaxFields) {
      return SqlError(item.at, "Too many columns in a SELECT list; the limit is {}",
                      Analysis::kMaxFields);
    }
  }
  return Ok();
}

Result<Item> SelectList::Resolve(const Scope& scope, const ast::Expr& expr, std::string name) {
  const int aggregates = scope.calls->aggregates_seen;
  const int windows = scope.calls->windows_seen;
  Item item{.name = std::move(name), .syntax = &expr};
  TARN_TRY(item.value, sql::Resolve(scope, expr));
  item.column = scope.analysis().NewColumn(item.value.type());
  item.aggregated = scope.calls->aggregates_seen > aggregates;
  item.windowed = scope.calls->windows_seen > windows;
  return item;
}

Result<std::vector<Item>> SelectList::Expand(const Scope& scope, const ast::SelectItem& star) {
  if (!star.expr) {
    if (scope.names->columns.empty()) return SqlError(star.at, "SELECT * must have a FROM clause");
    return ItemsOf(scope, scope.names->columns, scope.calls, star.at);
  }
  if (const auto* name = star.expr->As<ast::Name>()) {
    TARN_TRY(const Meaning meaning, LookUp(scope, name->name, star.at));
    if (meaning.range != nullptr && meaning.range->columns) {
      return ItemsOf(scope, *meaning.range->columns, meaning.calls, star.at);
    }
  }
  return ExpandFields(scope, *star.expr);
}

Result<std::vector<Item>> SelectList::ExpandFields(const Scope& scope, const ast::Expr& expr) {
  TARN_TRY(const Item whole, Resolve(scope, expr, ""));
  if (!whole.value.Is(TypeKind::kStruct)) {
    return SqlError(expr.at, "Dot-star is not allowed for type {}", whole.value.type().ToString());
  }
  ExprPtr structure = whole.value.expr;
  std::optional<size_t> base;
  if (!IsSimple(*structure) && structure->As<MakeNested>() == nullptr) {
    structure = MakeRef(whole.column);
    base = bases_.size();
    bases_.push_back(whole);
  }
  std::vector<Item> items;
  for (const StructField& field : structure->type.fields()) {
    items.push_back(StarItem(scope, field.name, FieldOf(structure, items.size()), expr.at));
    items.back().base = base;
    items.back().aggregated = whole.aggregated;
    items.back().windowed = whole.windowed;
  }
  return items;
}

Status SelectList::AddStar(const Scope& scope, const ast::SelectItem& star) {
  TARN_TRY(std::vector<Item> items, Expand(scope, star));
  TARN_CHECK(Except(items, star.except));
  if (items.empty()) {
    return SqlError(star.at, "SELECT * expands to zero columns{}",
                    star.except.empty() ? "" : " after applying EXCEPT");
  }
  for (const auto& [expr, name] : star.replace) {
    const auto count = std::ranges::count_if(items, Called(name.name));
    if (count != 1) {
      return SqlError(name.at, "Column {} in SELECT * REPLACE list {}", name.name,
                      count == 0 ? "does not exist" : "is ambiguous");
    }
    Item& item = *std::ranges::find_if(items, Called(name.name));
    if (item.syntax != nullptr) {
      return SqlError(name.at, "Duplicate column {} in SELECT * REPLACE list", name.name);
    }
    TARN_TRY(item, Resolve(scope, *expr, name.name));
  }
  std::ranges::move(items, std::back_inserter(items_));
  return Ok();
}

Result<Item*> SelectList::Find(std::string_view name, SourceLocation at) {
  Item* found = nullptr;
  for (Item& item : items_) {
    if (!EqualsIgnoreCase(item.name, name)) continue;
    if (found == nullptr) {
      found = &item;
    } else if (!IsSimple(*item.value.expr) || !SameExpr(*item.value.expr, *found->value.expr)) {
      return SqlError(at, "Column name {} is ambiguous", name);
    }
  }
  return found;
}

void SelectList::Need(Item& item, Stage stage) {
  item.needed = std::min(item.needed, stage);
  if (item.base) Need(bases_[*item.base], stage);
}

RelationPtr SelectList::Compute(RelationPtr input, Stage stage) const {
  for (const std::vector<Item>* list : {&bases_, &items_}) {
    std::vector<Computed> computed;
    for (const Item& item : *list) {
      if (item.needed == stage) computed.push_back({item.column, item.value.expr});
    }
    input = Extend(std::move(input), std::move(computed));
  }
  return input;
}

Result<std::optional<size_t>> Ordinal(const ast::Expr& expr, size_t count,
                                      std::string_view clause) {
  const auto* literal = expr.As<ast::Literal>();
  if (literal == nullptr) return std::nullopt;
  if (literal->kind != ast::Literal::Kind::kInteger) {
    return SqlError(expr.at, "Cannot {} literal values", clause);
  }
  const int64_t number = ParseInteger(literal->text).value_or(0);
  if (number < 1 || number > static_cast<int64_t>(count)) {
    return SqlError(expr.at, "{} is out of SELECT column number range: {}", clause, literal->text);
  }
  return std::optional<size_t>(number - 1);
}

}  // namespace tarn::sql
