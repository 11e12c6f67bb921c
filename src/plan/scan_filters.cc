#include "plan/scan_filters.h"

#include <algorithm>

#include "sql/tree_walk.h"

namespace tarn::plan {
namespace {

using sql::ColumnDef;
using sql::ExprPtr;
using sql::Relation;
using sql::RelationPtr;
using Substitution = std::unordered_map<int, ExprPtr>;

// True if `expr` is small enough to carry. Substitution could otherwise double it at each level,
// and nothing prunes through more than a few functions.
bool FitsIn(const ExprPtr& expr, int& nodes, int depth = 10) {
  if (expr->As<sql::Literal>() != nullptr) return true;
  const bool logical =
      sql::IsCall(*expr, "$and") || sql::IsCall(*expr, "$or") || sql::IsCall(*expr, "$not");
  bool fits = --nodes >= 0 && depth > 0;
  sql::ForEachChild(*expr, {.expr = [&](const ExprPtr& child) {
    fits = fits && FitsIn(child, nodes, depth - (logical ? 0 : 1));
  }});
  return fits;
}

// Those that are constant or say something of the relation's columns.
Conjuncts About(const Relation& relation, Conjuncts conjuncts) {
  std::erase_if(conjuncts, [&](const ExprPtr& conjunct) {
    const std::vector<int> ids = ReferencedColumns(conjunct);
    return !ids.empty() &&
           std::ranges::find_first_of(ids, relation.columns, {}, {}, &ColumnDef::id) == ids.end();
  });
  return conjuncts;
}

Conjuncts Rewritten(const Conjuncts& conjuncts, const Substitution& values) {
  constexpr int kMostNodes = 2000;
  Conjuncts rewritten;
  for (const ExprPtr& conjunct : conjuncts) {
    const ExprPtr replaced = Substitute(conjunct, values);
    if (replaced == conjunct) {
      rewritten.push_back(conjunct);
    } else if (int budget = kMostNodes; FitsIn(replaced, budget)) {
      AddConjuncts(replaced, rewritten);
    }
  }
  return rewritten;
}

Conjuncts Through(const Conjuncts& conjuncts, std::span<const sql::Computed> computed) {
  if (conjuncts.empty()) return {};
  Substitution values;
  for (const auto& [column, value] : computed) values[column.id] = value;
  return Rewritten(conjuncts, values);
}

Conjuncts Renamed(const Conjuncts& conjuncts, std::span<const ColumnDef> from,
                  std::span<const ColumnDef> to) {
  std::vector<sql::Computed> computed;
  for (size_t i = 0; i < from.size() && !conjuncts.empty(); ++i)
    computed.push_back({from[i], sql::MakeRef(to[i])});
  return Through(conjuncts, computed);
}

// Those that fail where an outer join fills `side` with NULLs, so that they may prune it.
Conjuncts NullRejecting(Conjuncts conjuncts, const Relation& side) {
  const KeyRange null{.only_null = true};
  const BoundsOf bounds = [&](int id) {
    return std::ranges::count(side.columns, id, &ColumnDef::id) != 0 ? &null : nullptr;
  };
  std::erase_if(conjuncts, [&](const ExprPtr& conjunct) {
    return MayMatch({&conjunct, 1}, bounds, Reach::kMonotone);
  });
  return conjuncts;
}

// Those that keep or drop whole partitions of every window.
Conjuncts OnPartitionKeys(Conjuncts conjuncts, const sql::Window& window) {
  const auto partitions_all = [&](int id) {
    return std::ranges::all_of(window.calls, [&](const sql::WindowCall& call) {
      return std::ranges::any_of(call.partition, [&](const ExprPtr& key) {
        return key->As<sql::ColumnRef>() != nullptr && key->As<sql::ColumnRef>()->id == id;
      });
    });
  };
  std::erase_if(conjuncts, [&](const ExprPtr& conjunct) {
    return !std::ranges::all_of(ReferencedColumns(conjunct), partitions_all);
  });
  return conjuncts;
}

ExprPtr Connect(std::string_view connective, Conjuncts parts) {
  return sql::MakeExpr(TypeKind::kBool,
                       sql::Call{sql::FindFunction(connective).front(), std::move(parts)});
}

class Finder {
 public:
  void Visit(const Relation& relation, Conjuncts conjuncts) {
    sql::ForEachChild(relation, {.expr = [&](const ExprPtr& expr) { VisitSubqueries(*expr); }});
    if (relation.As<sql::TableScan>() != nullptr) {
      found[&relation] = std::move(conjuncts);
    } else if (const auto* filter = relation.As<sql::Filter>()) {
      AddConjuncts(filter->condition, conjuncts);
      Visit(*filter->input, std::move(conjuncts));
    } else if (const auto* project = relation.As<sql::Project>()) {
      Visit(*project->input, Through(conjuncts, project->computed));
    } else if (const auto* join = relation.As<sql::Join>()) {
      VisitJoin(*join, conjuncts);
    } else if (const auto* aggregate = relation.As<sql::Aggregate>()) {
      const bool by_keys = aggregate->grouping_sets.empty() && !aggregate->keys.empty();
      Visit(*aggregate->input,
            by_keys ? About(*aggregate->input, Through(conjuncts, aggregate->keys)) : Conjuncts());
    } else if (const auto* window = relation.As<sql::Window>()) {
      Visit(*window->input, OnPartitionKeys(std::move(conjuncts), *window));
    } else if (const auto* set = relation.As<sql::SetOperation>()) {
      for (const RelationPtr& input : set->inputs)
        Visit(*input, Renamed(conjuncts, relation.columns, input->columns));
    } else if (const auto* ref = relation.As<sql::CteRef>()) {
      references_[ref->id].emplace_back(&relation, About(relation, std::move(conjuncts)));
    } else if (const auto* with = relation.As<sql::With>()) {
      Visit(*with->body, std::move(conjuncts));
      for (size_t i = with->ctes.size(); i-- > 0;) VisitCte(with->ctes[i]);
    } else {
      if (relation.As<sql::Limit>() != nullptr) conjuncts.clear();
      sql::ForEachChild(relation,
                        {.relation = [&](const RelationPtr& input) { Visit(*input, conjuncts); }});
    }
  }

  std::unordered_map<const Relation*, Conjuncts> found;

 private:
  void VisitSubqueries(const sql::Expr& expr) {
    sql::ForEachChild(expr, {[&](const ExprPtr& child) { VisitSubqueries(*child); },
                             [&](const RelationPtr& query) { Visit(*query, {}); }});
  }

  void VisitJoin(const sql::Join& join, const Conjuncts& above) {
    using Kind = sql::Join::Kind;
    const auto visit = [&](const Relation& side, bool preserved, bool padded) {
      Conjuncts conjuncts = padded ? NullRejecting(above, side) : above;
      if (!preserved) AddConjuncts(join.condition, conjuncts);
      Visit(side, About(side, std::move(conjuncts)));
    };
    const bool keeps_left = join.kind == Kind::kLeft || join.kind == Kind::kFull;
    const bool keeps_right = join.kind == Kind::kRight || join.kind == Kind::kFull;
    visit(*join.left, keeps_left, keeps_right);
    visit(*join.right, keeps_right, keeps_left);
  }

  // A row is needed if any reference needs it.
  void VisitCte(const sql::Cte& cte) {
    if (cte.step) Visit(*cte.step, {});
    Conjuncts alternatives;
    for (const auto& [reference, conjuncts] : references_[cte.id]) {
      alternatives.push_back(
          Connect("$and", Renamed(conjuncts, reference->columns, cte.query->columns)));
    }
    const auto unfiltered = [](const ExprPtr& all) {
      return all->As<sql::Call>()->arguments.empty();
    };
    Conjuncts conjuncts;
    if (!cte.step && !alternatives.empty() && std::ranges::none_of(alternatives, unfiltered)) {
      const bool single = alternatives.size() == 1;
      AddConjuncts(single ? alternatives[0] : Connect("$or", alternatives), conjuncts);
    }
    Visit(*cte.query, About(*cte.query, std::move(conjuncts)));
  }

  std::unordered_map<int, std::vector<std::pair<const Relation*, Conjuncts>>> references_;
};

}  // namespace

std::unordered_map<const Relation*, Conjuncts> FindScanFilters(const RelationPtr& root) {
  Finder finder;
  finder.Visit(*root, {});
  return std::move(finder.found);
}

}  // namespace tarn::plan
