// A SELECT under construction. Each step goes into the same SELECT if SQL's order of clauses
// allows, and otherwise nests it in a new one: the engine's planning time grows with the nesting.
#pragma once

#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "engine/lowering/term.h"

namespace tarn::engine {

struct OrderTerm {
  Name column;
  bool descending;
  bool nulls_first;
  // A FLOAT64 is sorted negated and in the other direction: the engine sorts NaN last, and turns a
  // -0.0 that it sorts by into 0.0.
  bool negated = false;
  bool may_be_nan = false;

  std::string_view direction() const;  // "DESC NULLS LAST", for the key as it is sorted
  std::string key_sql() const;
  std::string sql() const;
};

// " ORDER BY ...", or nothing if `order` is empty.
std::string OrderSql(std::span<const OrderTerm> order);

class Select {
 public:
  struct Item {
    Name name;
    std::string sql;  // empty for a column of the FROM clause
  };

  // One row of no columns.
  Select() = default;
  // The rows of a table function, a CTE or a parenthesized query, with its columns renamed.
  static Select From(std::string_view source, Name alias, std::span<const Name> columns);
  // `join` is the operator, such as "LEFT JOIN". With `lateral`, `right` refers to `left`.
  static Select Join(Select left, std::string_view join, Select right, bool lateral,
                     std::string_view condition);

  bool Has(Name name) const;
  const std::vector<OrderTerm>& order() const { return order_; }

  void Where(std::string condition);
  void Compute(Name name, std::string sql);
  // Adds items that see all rows at once, or that multiply them: window functions and unnest.
  void ComputeAcrossRows(std::vector<Item> items);
  // Replaces the rows by their groups. `keys` is the GROUP BY clause, empty for a single group.
  void Group(std::string keys, std::vector<Item> items);
  void OrderBy(std::vector<OrderTerm> order);
  // Sorts again at the end, after a step that the engine may run as a join.
  void RestoreOrder() { sorted_below_ = false; }
  // Leaves the order to the caller.
  std::vector<OrderTerm> TakeOrder();
  void Limit(std::optional<int64_t> count, int64_t offset);
  // Makes the definition of a CTE, "name AS (...)", visible to this and to the CTEs it has.
  void PrependCte(std::string definition, bool recursive);
  // Forgets all other columns, but for those that the order needs.
  void Keep(std::span<const Name> names);
  // Puts all so far into the FROM clause.
  void Nest();

  // The query, with these columns.
  std::string Render(std::span<const Name> columns) &&;

 private:
  // Nests unless `sql` can be evaluated on the rows of the FROM clause.
  void Admit(std::string_view sql);
  // Nests unless this is no more than a FROM and a WHERE clause, and forgets the order.
  void Flatten();
  std::string Text(std::span<const Item> items) const;

  std::vector<std::string> ctes_;  // last first
  bool recursive_ = false;
  std::vector<Item> items_;
  std::unordered_set<int> computed_;  // the numbers of the items that have `sql`
  std::string from_;
  bool joined_ = false;
  std::vector<std::string> where_;
  std::string group_by_;
  bool sealed_ = false;  // its rows are not those of FROM and WHERE, one for one
  std::vector<OrderTerm> order_;
  bool sorted_below_ = false;  // the FROM clause has `order_` already
  std::string limit_;
};

}  // namespace tarn::engine
