#include "plan/used_leaves.h"

#include <algorithm>

#include "sql/tree_walk.h"
#include "values/column_source.h"

namespace tarn::plan {
namespace {

using sql::ColumnDef;
using sql::ExprPtr;
using sql::Relation;

// These give one of their arguments, or elements of it, without looking inside.
constexpr std::string_view kPassing[] = {
    "$offset",    "$ordinal",      "$safe_offset", "$safe_ordinal", "$case",
    "IF",         "IFNULL",        "COALESCE",     "ARRAY_CONCAT",  "ARRAY_FIRST",
    "ARRAY_LAST", "ARRAY_REVERSE", "ARRAY_SLICE"};

Leaves Every(const Type& type, bool used = true) {
  Leaves leaves(CountLeaves(type), used);
  return leaves;
}

// Works from the top down, since a column's users all stand above its definition.
class Finder {
 public:
  void NeedWhole(const Relation& relation) {
    for (const ColumnDef& column : relation.columns) Need(column.id, Every(column.type));
    Visit(relation);
  }

  std::unordered_map<int, Leaves> used;

 private:
  void Need(int id, const Leaves& leaves) {
    if (leaves.size() > 1) AddLeaves(leaves, used[id]);
  }

  Leaves Needed(const ColumnDef& column) const {
    const auto found = used.find(column.id);
    return found != used.end() ? found->second : Every(column.type, CountLeaves(column.type) == 1);
  }

  void Need(const ExprPtr& expr, const Leaves& leaves) {
    const auto* subquery = expr->As<sql::Subquery>();
    if (const auto* ref = expr->As<sql::ColumnRef>()) {
      Need(ref->id, leaves);
    } else if (const auto* field = expr->As<sql::GetField>()) {
      Leaves whole;
      for (size_t i = 0; const StructField& part : field->operand->type.fields()) {
        std::ranges::copy(i++ == field->index ? leaves : Every(part.type, false),
                          std::back_inserter(whole));
      }
      Need(field->operand, whole);
    } else if (const auto* nested = expr->As<sql::MakeNested>()) {
      auto first = leaves.begin();
      for (const ExprPtr& part : nested->parts) {
        const auto last = first + static_cast<ptrdiff_t>(CountLeaves(part->type));
        Need(part, {first, last});
        if (expr->type.Is(TypeKind::kStruct)) first = last;
      }
    } else if (const auto* let = expr->As<sql::Let>()) {
      Need(let->body, leaves);
      Define(let->bindings);
    } else if (subquery != nullptr && !subquery->operand) {
      if (!subquery->query->columns.empty()) Need(subquery->query->columns[0].id, leaves);
      Visit(*subquery->query);
    } else {
      NeedOperands(*expr, leaves);
    }
  }

  void NeedOperands(const sql::Expr& expr, const Leaves& leaves) {
    const auto* call = expr.As<sql::Call>();
    const bool passes =
        call != nullptr && std::ranges::count(kPassing, call->function->name()) != 0;
    const bool looks = !sql::IsCall(expr, "ARRAY_LENGTH") && !sql::IsCall(expr, "$is_null");
    const auto need = [&](const ExprPtr& operand) {
      const size_t count = CountLeaves(operand->type);
      Need(operand, count > 1 && passes ? leaves : Every(operand->type, looks || count == 1));
    };
    sql::ForEachChild(expr, {need, [&](const sql::RelationPtr& query) { NeedWhole(*query); }});
  }

  void Define(std::span<const sql::Computed> computed) {
    for (size_t i = computed.size(); i-- > 0;) Need(computed[i].value, Needed(computed[i].column));
  }

  // The columns of `input` line up with those of `user`.
  void PassDown(const Relation& user, const Relation& input) {
    for (size_t i = 0; i < user.columns.size(); ++i)
      Need(input.columns[i].id, Needed(user.columns[i]));
  }

  void Visit(const Relation& relation) {
    const auto* set = relation.As<sql::SetOperation>();
    if (const auto* project = relation.As<sql::Project>()) {
      Define(project->computed);
      Visit(*project->input);
    } else if (const auto* unnest = relation.As<sql::Unnest>()) {
      if (unnest->condition) Need(unnest->condition, {true});
      Need(unnest->array, Needed(unnest->element));
      Visit(*unnest->input);
    } else if (set != nullptr) {
      for (const sql::RelationPtr& input : set->inputs) {
        PassDown(relation, *input);
        set->distinct ? NeedWhole(*input) : Visit(*input);
      }
    } else if (const auto* ref = relation.As<sql::CteRef>()) {
      references_[ref->id].push_back(&relation);
    } else if (const auto* with = relation.As<sql::With>()) {
      Visit(*with->body);
      for (size_t i = with->ctes.size(); i-- > 0;) VisitCte(with->ctes[i]);
    } else {
      std::vector<const Relation*> inputs;
      sql::ForEachChild(relation,
                        {[&](const ExprPtr& expr) { Need(expr, Every(expr->type)); },
                         [&](const sql::RelationPtr& input) { inputs.push_back(input.get()); }});
      // The right side of a lateral join uses the left.
      for (size_t i = inputs.size(); i-- > 0;) Visit(*inputs[i]);
    }
  }

  void VisitCte(const sql::Cte& cte) {
    if (cte.step) NeedWhole(*cte.step);
    for (const Relation* reference : references_[cte.id]) PassDown(*reference, *cte.query);
    Visit(*cte.query);
  }

  std::unordered_map<int, std::vector<const Relation*>> references_;
};

}  // namespace

void AddLeaves(const Leaves& more, Leaves& leaves) {
  leaves.resize(more.size());
  for (size_t i = 0; i < more.size(); ++i) leaves[i] = leaves[i] || more[i];
}

std::unordered_map<int, Leaves> FindUsedLeaves(const sql::RelationPtr& root) {
  Finder finder;
  finder.NeedWhole(*root);
  return std::move(finder.used);
}

}  // namespace tarn::plan
