#include "plan/column_origins.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "plan/unused_columns.h"
#include "sql/tree_walk.h"

namespace tarn::plan {
namespace {

using sql::ExprPtr;
using sql::RelationPtr;

using Leaf = std::vector<Origin>;  // sorted, with no repeats
using Trace = std::vector<Leaf>;   // of one value

constexpr int64_t kMostSteps = 2'000'000;

// These give back their first argument, an element of it, or an array of its values.
constexpr std::string_view kCarriers[] = {
    "$offset",          "$ordinal",    "$safe_offset", "$safe_ordinal", "ANY_VALUE",
    "ARRAY_AGG",        "ARRAY_FIRST", "ARRAY_LAST",   "ARRAY_REVERSE", "ARRAY_SLICE",
    "ARRAY_CONCAT_AGG", "FIRST_VALUE", "LAG",          "LAST_VALUE",    "LEAD",
    "MAX_BY",           "MIN_BY",      "NTH_VALUE",    "NULLIF"};

// True if the result of `function` is, or holds, the unchanged value of that argument.
bool Carries(const sql::Function& function, size_t argument, size_t arguments) {
  const std::string_view name = function.name();
  if (name == "$case" || name == "IF") return argument % 2 == 1 || argument + 1 == arguments;
  if (name == "COALESCE" || name == "IFNULL" || name == "ARRAY_CONCAT") return true;
  return argument == 0 && std::ranges::count(kCarriers, name) > 0;
}

class Tracer {
 public:
  explicit Tracer(std::unordered_set<int> ignored) : ignored_(std::move(ignored)) {}

  Origins Run(const RelationPtr& relation, size_t first_column) {
    Visit(*relation);
    Origins origins{.tables = {tables_.begin(), tables_.end()}};
    if (steps_ > kMostSteps) return origins;
    for (const sql::ColumnDef& column : std::span(relation->columns).subspan(first_column)) {
      origins.columns.push_back(columns_[column.id]);
    }
    return origins;
  }

 private:
  // Once the steps are spent, traces are empty and only tables are still collected.
  bool Spend(size_t steps) { return (steps_ += static_cast<int64_t>(steps)) <= kMostSteps; }

  size_t CountLeaves(const Type& type) {
    if (!Spend(1)) return 0;
    if (type.Is(TypeKind::kArray)) return CountLeaves(type.element());
    if (!type.Is(TypeKind::kStruct)) return 1;
    size_t count = 0;
    for (const StructField& field : type.fields()) count += CountLeaves(field.type);
    return count;
  }

  Trace Blank(const Type& type) { return Trace(CountLeaves(type)); }

  void Merge(Leaf& into, const Leaf& more) {
    if (more.empty() || !Spend(into.size() + more.size())) return;
    Leaf merged;
    std::ranges::set_union(into, more, std::back_inserter(merged));
    into = std::move(merged);
  }

  // Each leaf of `into` may be the same leaf of `from`.
  void Carry(Trace& into, const Trace& from) {
    if (into.size() != from.size()) return Derive(into, from);
    for (size_t i = 0; i < into.size(); ++i) Merge(into[i], from[i]);
  }

  // Each leaf of `into` is worked out from all of `from`.
  void Derive(Trace& into, const Trace& from) {
    Leaf all;
    for (const Leaf& leaf : from) all.insert(all.end(), leaf.begin(), leaf.end());
    for (Origin& origin : all) origin.exact = false;
    std::ranges::sort(all);
    all.erase(std::ranges::unique(all).begin(), all.end());
    for (Leaf& leaf : into) Merge(leaf, all);
  }

  void Derive(Trace& into, const ExprPtr& from) {
    if (from) Derive(into, Of(from));
  }

  Trace Copy(const Trace& trace) {
    size_t size = trace.size();
    for (const Leaf& leaf : trace) size += leaf.size();
    return Spend(size) ? trace : Trace();
  }

  // ---- Expressions ----

  Trace Of(const ExprPtr& expr) {
    return std::visit([&](const auto& node) { return Of(node, expr->type); }, expr->node);
  }

  Trace Of(const sql::Literal& /*literal*/, const Type& type) { return Blank(type); }

  Trace Of(const sql::ColumnRef& ref, const Type& type) {
    const auto found = columns_.find(ref.id);
    return found == columns_.end() || ignored_.contains(ref.id) ? Blank(type) : Copy(found->second);
  }

  Trace OfCall(const sql::Function& function, std::span<const ExprPtr> arguments,
               const Type& type) {
    Trace result = Blank(type);
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (Carries(function, i, arguments.size())) {
        Carry(result, Of(arguments[i]));
      } else {
        Derive(result, arguments[i]);
      }
    }
    return result;
  }

  Trace Of(const sql::Call& call, const Type& type) {
    return OfCall(*call.function, call.arguments, type);
  }

  Trace Of(const sql::Cast& cast, const Type& type) {
    Trace operand = Of(cast.operand);
    if (steps_ > kMostSteps || type.SameShape(cast.operand->type)) return operand;
    Trace result;
    for (Leaf& leaf : operand) {
      Trace converted(1);
      Derive(converted, Trace{std::move(leaf)});
      result.push_back(std::move(converted[0]));
    }
    Derive(result, cast.format);
    Derive(result, cast.zone);
    return result;
  }

  Trace Of(const sql::MakeNested& nested, const Type& type) {
    const bool array = type.Is(TypeKind::kArray);
    Trace result = array ? Blank(type) : Trace();
    for (const ExprPtr& part : nested.parts) {
      Trace trace = Of(part);
      if (array) Carry(result, trace);
      if (!array) std::ranges::move(trace, std::back_inserter(result));
    }
    return result;
  }

  Trace Of(const sql::GetField& get, const Type& type) {
    const Trace whole = Of(get.operand);
    size_t start = 0;
    for (const StructField& earlier : get.operand->type.fields().first(get.index)) {
      start += CountLeaves(earlier.type);
    }
    const size_t count = CountLeaves(type);
    if (start + count > whole.size()) return {};
    const auto part = std::span(whole).subspan(start, count);
    return {part.begin(), part.end()};
  }

  Trace Of(const sql::Let& let, const Type& /*type*/) {
    Define(let.bindings);
    return Of(let.body);
  }

  Trace Of(const sql::Subquery& subquery, const Type& type) {
    using enum sql::Subquery::Kind;
    Visit(*subquery.query);
    if (subquery.kind == kScalar || subquery.kind == kArray) {
      return Copy(columns_[subquery.query->columns[0].id]);
    }
    Trace result = Blank(type);
    Derive(result, subquery.operand);
    if (subquery.kind == kIn) Derive(result, columns_[subquery.query->columns[0].id]);
    return result;
  }

  Trace OfAggregate(const sql::AggregateCall& call) {
    Trace result = OfCall(*call.function, call.arguments, call.column.type);
    for (const sql::SortKey& key : call.order) Derive(result, key.value);
    Derive(result, call.filter);
    Derive(result, call.having);
    return result;
  }

  // ---- Relations ----

  void Define(std::span<const sql::Computed> computed) {
    for (const auto& [column, value] : computed) {
      Trace trace = Of(value);
      columns_[column.id] = std::move(trace);
    }
  }

  void Visit(const sql::Relation& relation) {
    std::visit([&](const auto& node) { Visit(node, relation); }, relation.node);
  }

  // One that defines no column from others. Its conditions may still read tables.
  template <typename Node>
  void Visit(const Node& /*node*/, const sql::Relation& relation) {
    sql::ForEachChild(relation, {.expr = [](const ExprPtr&) {},
                                 .relation = [&](const RelationPtr& input) { Visit(*input); }});
    sql::ForEachChild(relation, {.expr = [&](const ExprPtr& expr) { Of(expr); },
                                 .relation = [](const RelationPtr&) {}});
  }

  void Visit(const sql::Values& /*values*/, const sql::Relation& relation) {
    for (const sql::ColumnDef& column : relation.columns) columns_[column.id] = Blank(column.type);
  }

  void Visit(const sql::TableScan& scan, const sql::Relation& relation) {
    tables_.insert(scan.table.get());
    for (size_t i = 0; i < scan.fields.size(); ++i) {
      Trace& trace = columns_[relation.columns[i].id] = Blank(relation.columns[i].type);
      if (scan.fields[i] == scan.table->row_id) continue;
      for (uint32_t leaf = 0; leaf < trace.size(); ++leaf) {
        trace[leaf] = {{scan.table.get(), static_cast<uint32_t>(scan.fields[i]), leaf, true}};
      }
    }
  }

  void Visit(const sql::Project& project, const sql::Relation& /*relation*/) {
    Visit(*project.input);
    Define(project.computed);
  }

  void Visit(const sql::Unnest& unnest, const sql::Relation& /*relation*/) {
    Visit(*unnest.input);
    Trace element = Of(unnest.array);
    if (unnest.offset) Derive(columns_[unnest.offset->id] = Trace(1), element);
    columns_[unnest.element.id] = std::move(element);
    if (unnest.condition) Of(unnest.condition);
  }

  void Visit(const sql::Aggregate& aggregate, const sql::Relation& /*relation*/) {
    Visit(*aggregate.input);
    Define(aggregate.keys);
    for (const sql::AggregateCall& call : aggregate.calls) {
      Trace trace = OfAggregate(call);
      columns_[call.column.id] = std::move(trace);
    }
    for (const auto& [column, key] : aggregate.groupings) columns_[column.id] = Trace(1);
  }

  void Visit(const sql::Window& window, const sql::Relation& /*relation*/) {
    Visit(*window.input);
    for (const sql::WindowCall& over : window.calls) {
      Trace trace = OfAggregate(over.call);
      for (const ExprPtr& key : over.partition) Derive(trace, key);
      for (const sql::SortKey& key : over.order) Derive(trace, key.value);
      columns_[over.call.column.id] = std::move(trace);
    }
  }

  // Visits `input`, and adds its columns to `rows`.
  void AddRows(std::vector<Trace>& rows, const sql::Relation& input) {
    Visit(input);
    for (size_t i = 0; i < input.columns.size(); ++i) {
      if (i == rows.size()) rows.push_back(Blank(input.columns[i].type));
      Carry(rows[i], columns_[input.columns[i].id]);
    }
  }

  void Output(const std::vector<Trace>& rows, const sql::Relation& relation) {
    for (size_t i = 0; i < rows.size(); ++i) columns_[relation.columns[i].id] = Copy(rows[i]);
  }

  void Visit(const sql::SetOperation& operation, const sql::Relation& relation) {
    std::vector<Trace> rows;
    for (const RelationPtr& input : operation.inputs) {
      if (operation.kind == sql::SetOperation::Kind::kExcept && !rows.empty()) {
        Visit(*input);
      } else {
        AddRows(rows, *input);
      }
    }
    Output(rows, relation);
  }

  void Visit(const sql::CteRef& ref, const sql::Relation& relation) {
    Output(ctes_[ref.id], relation);
  }

  void Visit(const sql::With& with, const sql::Relation& /*relation*/) {
    for (const sql::Cte& cte : with.ctes) {
      std::vector<Trace>& rows = ctes_[cte.id];
      AddRows(rows, *cte.query);
      // Each round of a recursive one may move a value to another column.
      for (bool growing = cte.step != nullptr; growing;) {
        const std::vector<Trace> before = rows;
        AddRows(rows, *cte.step);
        growing = rows != before;
      }
    }
    Visit(*with.body);
  }

  const std::unordered_set<int> ignored_;
  std::unordered_map<int, Trace> columns_;
  std::unordered_map<int, std::vector<Trace>> ctes_;
  std::unordered_set<const sql::Table*> tables_;
  int64_t steps_ = 0;
};

// The columns by which a MERGE picks a clause for each row: those that its action is chosen by.
void FindClauseChoices(const sql::Relation& rows, std::unordered_set<int>& ids) {
  if (const auto* both = rows.As<sql::SetOperation>()) {
    for (const RelationPtr& input : both->inputs) FindClauseChoices(*input, ids);
  }
  const auto* project = rows.As<sql::Project>();
  if (project == nullptr) return;
  for (const auto& [column, value] : project->computed) {
    if (column.id != rows.columns[0].id) continue;
    sql::Walk(value, {.expr = [&](const ExprPtr& part) {
                if (const auto* ref = part->As<sql::ColumnRef>()) ids.insert(ref->id);
              }});
  }
}

bool ScansAnything(const RelationPtr& relation) {
  bool found = false;
  sql::Walk(relation, {.relation = [&](const RelationPtr& part) {
              found |= part->As<sql::TableScan>() != nullptr;
            }});
  return found;
}

}  // namespace

Origins FindOrigins(const RelationPtr& relation) {
  if (!ScansAnything(relation)) return {};
  return Tracer({}).Run(DropUnusedColumns(relation), 0);
}

Origins FindOrigins(const sql::Mutation& mutation) {
  constexpr size_t kColumnsBeforeRow = 2;
  if (!ScansAnything(mutation.rows)) return {};
  std::unordered_set<int> choices;
  FindClauseChoices(*mutation.rows, choices);
  return Tracer(std::move(choices)).Run(DropUnusedColumns(mutation.rows), kColumnsBeforeRow);
}

}  // namespace tarn::plan
