#include "sql/analyzer/dml.h"

#include <algorithm>

#include "sql/analyzer/build.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/from.h"
#include "sql/analyzer/query.h"
#include "sql/analyzer/set_operations.h"
#include "sql/analyzer/target.h"

namespace tarn::sql {
namespace {

using enum TypeKind;

// A row of a Mutation: its action, its row id and `row`.
std::vector<ExprPtr> Change(RowAction action, ExprPtr row_id, Target::Row row) {
  row.insert(row.begin(), {Int64Of(static_cast<int64_t>(action)), std::move(row_id)});
  return row;
}

Result<ExprPtr> ResolveWhere(const Scope& scope, const Names& names, const ast::ExprPtr& where,
                             std::string_view statement, SourceLocation at) {
  if (!where) return SqlError(at, "{} must have a WHERE clause", statement);
  return ResolveCondition(scope.Inner(names, "WHERE clause"), where);
}

// The rows of VALUES or of the query, and the values that they give `columns`.
Result<std::pair<RelationPtr, std::vector<ExprPtr>>> ResolveInserted(
    const Scope& scope, const Target& target, std::span<const size_t> columns,
    const ast::Insert& insert) {
  if (insert.query) {
    TARN_TRY(Output output, ResolveQuery(scope, *insert.query));
    std::vector<Operand> operands;
    for (size_t i = 0; i < output.names.size(); ++i) {
      operands.push_back(output.OperandAt(i, insert.query->at));
    }
    TARN_TRY(auto values, target.ConformValues(scope, columns, operands, insert.query->at));
    return std::pair(output.relation, std::move(values));
  }
  std::vector<Type> types;
  for (const size_t column : columns) types.push_back(target.field(column).type);
  UnionBuilder rows(scope.analysis(), std::move(types));
  const Names none;
  const Scope inner = scope.Inner(none, "INSERT VALUES");
  for (const ast::ValuesRow& row : insert.rows) {
    TARN_TRY(const std::vector<ExprPtr> values, target.ResolveValues(inner, columns, row));
    rows.AddRow(values);
  }
  std::pair result(rows.Finish(), std::vector<ExprPtr>());
  for (const ColumnDef& column : result.first->columns) result.second.push_back(MakeRef(column));
  return result;
}

Result<Mutation> ResolveInsert(const Scope& scope, const ast::Insert& insert) {
  TARN_TRY(const Target target, Target::Find(scope, insert.table, {}));
  TARN_TRY(const std::vector<size_t> columns, target.InsertedColumns(insert.columns));
  TARN_TRY(const auto inserted, ResolveInserted(scope, target, columns, insert));
  TARN_TRY(Target::Row row, target.NewRow(scope, columns, inserted.second));
  const auto change = Change(RowAction::kInsert, NullOf(kInt64), std::move(row));
  return Mutation{Mutation::Kind::kInsert, target.table(),
                  scope.analysis().Select(inserted.first, change), true};
}

Result<Mutation> ResolveDelete(const Scope& scope, const ast::Delete& statement,
                               SourceLocation at) {
  TARN_TRY(const Target target, Target::Find(scope, statement.table, statement.alias));
  TARN_TRY(ExprPtr where, ResolveWhere(scope, target.rows().names, statement.where, "DELETE", at));
  return Mutation{Mutation::Kind::kDelete, target.table(),
                  scope.analysis().Select(Where(target.rows().relation, std::move(where)),
                                          Change(RowAction::kDelete, target.row_id(), {}))};
}

Result<Mutation> ResolveUpdate(const Scope& scope, const ast::Update& update, SourceLocation at) {
  TARN_TRY(const Target target, Target::Find(scope, update.table, update.alias));
  Rows rows = target.rows();
  if (update.from) {
    TARN_TRY(rows, ResolveJoin({scope.source}, std::move(rows),
                               {.at = at, .kind = ast::Join::Kind::kComma, .right = update.from}));
  }
  TARN_TRY(ExprPtr where, ResolveWhere(scope, rows.names, update.where, "UPDATE", at));
  TARN_TRY(Target::Row row,
           target.UpdatedRow(scope.Inner(rows.names, "UPDATE clause"), update.assignments));
  const auto change = Change(RowAction::kUpdate, target.row_id(), std::move(row));
  return Mutation{Mutation::Kind::kUpdate, target.table(),
                  scope.analysis().Select(Where(rows.relation, std::move(where)), change)};
}

// ---- MERGE ----

// True if `expr` reads no column but `columns`, and may be evaluated early and again on any row:
// the kind of condition that prunes partitions.
bool IsPruningTest(const ExprPtr& expr, std::span<const ColumnDef> columns) {
  if (expr->As<ColumnRef>() != nullptr) return RefersTo(expr, columns);
  if (const auto constant = Fold(*expr); constant.ok() && *constant) return true;
  if (const auto* cast = expr->As<Cast>()) {
    return !cast->format && !cast->operand->type.Is(kString) && !IsNumber(expr->type.kind()) &&
           !cast->operand->type.Is(kBytes) && IsPruningTest(cast->operand, columns);
  }
  const auto* call = expr->As<Call>();
  if (call == nullptr) return false;
  const bool compares = (call->function->traits & (kNeedsEquality | kNeedsOrder | kPrunable)) != 0;
  return (compares || IsCall(*expr, "$and") || IsCall(*expr, "$or") || IsCall(*expr, "$not") ||
          IsCall(*expr, "$is_null")) &&
         std::ranges::all_of(call->arguments,
                             [&](const ExprPtr& part) { return IsPruningTest(part, columns); });
}

// What `condition` asks of `columns` alone; a null pointer for nothing.
ExprPtr PruningPart(const ExprPtr& condition, std::span<const ColumnDef> columns) {
  if (!condition || IsPruningTest(condition, columns)) return condition;
  if (!IsCall(*condition, "$and")) return nullptr;
  std::vector<ExprPtr> parts;
  for (const ExprPtr& part : condition->As<Call>()->arguments) {
    parts.push_back(PruningPart(part, columns));
  }
  return And(std::move(parts));
}

// OR, where a null pointer is a condition that always holds.
ExprPtr AnyOf(std::vector<ExprPtr> conditions) {
  return std::ranges::count(conditions, nullptr) > 0 ? nullptr : Or(std::move(conditions));
}

class Merger {
 public:
  Merger(const Scope& scope, const Target& target, Rows source)
      : scope_(scope), analysis_(scope.analysis()), target_(target), source_(std::move(source)) {}

  Result<Mutation> Resolve(const ast::Merge& merge) {
    TARN_TRY(both_, MergeNames(target_.rows().names, source_.names, merge.source->at));
    TARN_TRY(on_, ResolveCondition(scope_.Inner(both_, "MERGE ON clause"), merge.on));
    for (const ast::MergeClause& clause : merge.clauses) {
      TARN_TRY(clauses_.emplace_back(), ResolveClause(clause));
    }
    const auto constant = Fold(*on_);
    const bool never =
        constant.ok() && *constant && ((*constant)->is_null() || !(*constant)->boolean());
    const bool apart = never && (Has(When::kNotMatchedByTarget) || Has(When::kNotMatchedBySource));
    return Mutation{Mutation::Kind::kMerge, target_.table(), apart ? Apart() : Joined(),
                    !Has(When::kMatched) && !Has(When::kNotMatchedBySource)};
  }

 private:
  using When = ast::MergeClause::When;
  using Action = ast::MergeClause::Action;

  struct Clause {
    When when;
    ExprPtr condition;
    std::vector<ExprPtr> change;
  };

  bool Has(When when) const { return std::ranges::count(clauses_, when, &Clause::when) > 0; }

  Result<Clause> ResolveClause(const ast::MergeClause& written) const {
    const bool by_target = written.when == When::kNotMatchedByTarget;
    if (by_target != (written.action == Action::kInsert)) {
      return SqlError(written.at,
                      "INSERT is the action of WHEN NOT MATCHED [BY TARGET], and only "
                      "of that");
    }
    const Names& names = by_target                        ? source_.names
                         : written.when == When::kMatched ? both_
                                                          : target_.rows().names;
    const Scope inner = scope_.Inner(names, "WHEN clause");
    Clause clause{written.when};
    TARN_TRY(clause.condition, ResolveCondition(inner, written.condition));
    if (written.action == Action::kInsert) {
      TARN_TRY(Target::Row row, InsertedRow(inner, written));
      clause.change = Change(RowAction::kInsert, NullOf(kInt64), std::move(row));
    } else if (written.action == Action::kUpdate) {
      TARN_TRY(Target::Row row, target_.UpdatedRow(inner, written.assignments));
      clause.change = Change(RowAction::kUpdate, target_.row_id(), std::move(row));
    } else {
      Target::Row row = target_.CurrentRow();
      for (ExprPtr& value : row) value = NullOf(value->type);
      clause.change = Change(RowAction::kDelete, target_.row_id(), std::move(row));
    }
    return clause;
  }

  Result<Target::Row> InsertedRow(const Scope& scope, const ast::MergeClause& clause) const {
    TARN_TRY(const std::vector<size_t> columns, target_.InsertedColumns(clause.columns));
    std::vector<Operand> whole;
    for (const NamedColumn& column : source_.names.columns) {
      if (!column.pseudo) whole.push_back({column.value, clause.at});
    }
    TARN_TRY(const std::vector<ExprPtr> values,
             clause.row ? target_.ResolveValues(scope, columns, *clause.row)
                        : target_.ConformValues(scope, columns, whole, clause.at));
    return target_.NewRow(scope, columns, values);
  }

  // What the clauses of one kind ask of a target row, at the least.
  ExprPtr Demand(When when) const {
    std::vector<ExprPtr> parts;
    for (const Clause& clause : clauses_) {
      if (clause.when != when) continue;
      parts.push_back(PruningPart(clause.condition, target_.rows().relation->columns));
    }
    return AnyOf(std::move(parts));
  }

  // The target's rows that can be changed, or can keep a source row from being inserted.
  RelationPtr RelevantTarget(bool can_match) const {
    const RelationPtr& scan = target_.rows().relation;
    std::vector<ExprPtr> reasons;
    if (Has(When::kNotMatchedBySource)) reasons.push_back(Demand(When::kNotMatchedBySource));
    if (can_match && (Has(When::kMatched) || Has(When::kNotMatchedByTarget))) {
      reasons.push_back(And({PruningPart(on_, scan->columns),
                             Has(When::kNotMatchedByTarget) ? nullptr : Demand(When::kMatched)}));
    }
    return Where(scan, AnyOf(std::move(reasons)));
  }

  // The position of the first clause of a kind whose condition holds, or NULL.
  ExprPtr FirstThatHolds(When when) const {
    std::vector<ExprPtr> branches;
    for (size_t i = 0; i < clauses_.size(); ++i) {
      if (clauses_[i].when != when) continue;
      if (clauses_[i].condition) branches.push_back(clauses_[i].condition);
      branches.push_back(Int64Of(static_cast<int64_t>(i)));
      if (!clauses_[i].condition) return Choose(std::move(branches));
    }
    branches.push_back(NullOf(kInt64));
    return Choose(std::move(branches));
  }

  // For each row of `input`, the change of the clause that `choice` picks: of kind `only`, if
  // given.
  RelationPtr Changes(RelationPtr input, ExprPtr choice, std::optional<When> only) const {
    const Computed chosen = analysis_.NewComputed(std::move(choice));
    const ExprPtr position = MakeRef(chosen.column);
    std::vector<std::vector<ExprPtr>> branches(clauses_[0].change.size());
    for (size_t i = 0; i < clauses_.size(); ++i) {
      if (only && clauses_[i].when != only) continue;
      const ExprPtr test = Equal(position, Int64Of(static_cast<int64_t>(i)));
      for (size_t column = 0; column < branches.size(); ++column) {
        branches[column].insert(branches[column].end(), {test, clauses_[i].change[column]});
      }
    }
    std::vector<ExprPtr> values;
    for (std::vector<ExprPtr>& column : branches) {
      column.erase(column.end() - 2);  // the last clause is the ELSE
      values.push_back(Choose(std::move(column)));
    }
    return analysis_.Select(Where(Extend(std::move(input), {chosen}), Not(IsNull(position))),
                            values);
  }

  // Under ON FALSE nothing matches, so each side's changes are made without the other.
  RelationPtr Apart() const {
    std::vector<Type> types;
    for (const ExprPtr& value : clauses_[0].change) types.push_back(value->type);
    UnionBuilder all(analysis_, std::move(types));
    for (const When when : {When::kNotMatchedBySource, When::kNotMatchedByTarget}) {
      if (!Has(when)) continue;
      RelationPtr side =
          when == When::kNotMatchedByTarget ? source_.relation : RelevantTarget(false);
      all.AddRelation(Changes(std::move(side), FirstThatHolds(when), when));
    }
    return all.Finish();
  }

  RelationPtr Joined() const {
    const bool all_target = Has(When::kNotMatchedBySource);
    const bool all_source = Has(When::kNotMatchedByTarget);
    const Join::Kind kind = all_target ? (all_source ? Join::Kind::kFull : Join::Kind::kLeft)
                                       : (all_source ? Join::Kind::kRight : Join::Kind::kInner);
    RelationPtr source = source_.relation;
    std::vector<ExprPtr> choice;
    if (all_target) {
      const Computed present = analysis_.NewComputed(BoolOf(true));
      source = Extend(source, {present});
      choice = {IsNull(MakeRef(present.column)), FirstThatHolds(When::kNotMatchedBySource)};
    }
    if (all_source) {
      choice.push_back(IsNull(target_.row_id()));
      choice.push_back(FirstThatHolds(When::kNotMatchedByTarget));
    }
    choice.push_back(FirstThatHolds(When::kMatched));
    return Changes(Relate(sql::Join{kind, RelevantTarget(true), source, on_}),
                   Choose(std::move(choice)), std::nullopt);
  }

  const Scope& scope_;
  Analysis& analysis_;
  const Target& target_;
  Rows source_;
  Names both_;
  ExprPtr on_;
  std::vector<Clause> clauses_;
};

Result<Mutation> ResolveMerge(const Scope& scope, const ast::Merge& merge) {
  TARN_TRY(const Target target, Target::Find(scope, merge.table, merge.alias));
  TARN_TRY(Rows source, ResolveFrom({scope.source}, *merge.source));
  return Merger(scope, target, std::move(source)).Resolve(merge);
}

}  // namespace

Result<Mutation> ResolveDml(const Scope& scope, const ast::Dml& statement) {
  const auto& node = statement.node;
  if (const auto* insert = std::get_if<ast::Insert>(&node)) return ResolveInsert(scope, *insert);
  if (const auto* merge = std::get_if<ast::Merge>(&node)) return ResolveMerge(scope, *merge);
  if (const auto* update = std::get_if<ast::Update>(&node)) {
    return ResolveUpdate(scope, *update, statement.at);
  }
  return ResolveDelete(scope, std::get<ast::Delete>(node), statement.at);
}

}  // namespace tarn::sql
