// The items of SELECT, and of the pipe operators that list items as it does.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sql/analyzer/scope.h"
#include "sql/syntax/ast_query.h"

namespace tarn::sql {

class SelectList {
 public:
  // The steps of a query block before which an item's value can be needed.
  enum class Stage : uint8_t { kGrouping, kHaving, kWindows, kQualify, kOutput };

  struct Item {
    std::string name;
    Operand value;
    ColumnDef column;                   // holds the value once it is computed
    const ast::Expr* syntax = nullptr;  // absent for what a star stands for
    // For a field of `expr.*`, the position of that expression in bases().
    std::optional<size_t> base;
    bool aggregated = false;
    bool windowed = false;
    Stage needed = Stage::kOutput;
  };

  // Resolves `items` and expands their stars. `scope` must have `calls`.
  Status Add(const Scope& scope, std::span<const ast::SelectItem> items);

  std::span<Item> items() { return items_; }
  // The expressions before `.*`, which are computed once for all their fields.
  std::span<Item> bases() { return bases_; }

  // The item called `name`, or nullptr.
  Result<Item*> Find(std::string_view name, SourceLocation at);
  void Need(Item& item, Stage stage);
  // `input`, with the items that are first needed at `stage`.
  RelationPtr Compute(RelationPtr input, Stage stage) const;

 private:
  Result<Item> Resolve(const Scope& scope, const ast::Expr& expr, std::string name);
  Result<std::vector<Item>> Expand(const Scope& scope, const ast::SelectItem& star);
  Result<std::vector<Item>> ExpandFields(const Scope& scope, const ast::Expr& expr);
  Status AddStar(const Scope& scope, const ast::SelectItem& star);

  std::vector<Item> items_;
  std::vector<Item> bases_;
};

// The position, from 0, that `expr` names among `count` columns if it is an integer literal.
// Other literals are errors in `clause`, which is "GROUP BY" or "ORDER BY".
Result<std::optional<size_t>> Ordinal(const ast::Expr& expr, size_t count, std::string_view clause);

}  // namespace tarn::sql
