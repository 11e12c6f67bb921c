#include "sql/analyzer/set_operations.h"

#include <algorithm>

#include "sql/analyzer/build.h"
#include "sql/analyzer/coercion.h"
#include "sql/analyzer/query.h"

namespace tarn::sql {
namespace {

using Match = ast::SetOperation::Match;

std::string NameOf(const ast::SetOperation& operation) {
  constexpr std::string_view kNames[] = {"UNION", "INTERSECT", "EXCEPT"};
  return Format("{} {}", kNames[static_cast<size_t>(operation.op)],
                operation.distinct ? "DISTINCT" : "ALL");
}

std::optional<size_t> Position(std::span<const std::string> names, std::string_view name) {
  const auto found = std::ranges::find_if(
      names, [&](const std::string& candidate) { return EqualsIgnoreCase(candidate, name); });
  return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
}

Result<Pairing> PairByPosition(const ast::SetOperation& operation, std::span<const Output> inputs) {
  Pairing pairing{inputs[0].names};
  pairing.columns.resize(pairing.names.size());
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input].names.size() != pairing.names.size()) {
      return SqlError(
          operation.at,
          "Queries in {} have mismatched column count; query 1 has {} columns, query {} "
          "has {} columns",
          NameOf(operation), pairing.names.size(), input + 1, inputs[input].names.size());
    }
    for (size_t i = 0; i < pairing.columns.size(); ++i) {
      pairing.columns[i].push_back(inputs[input].OperandAt(i, operation.at));
    }
  }
  return pairing;
}

// Pairs columns by name, in any of the modes of BY NAME and CORRESPONDING.
class NameMatcher {
 public:
  NameMatcher(const ast::SetOperation& operation, std::span<const Output> inputs)
      : operation_(operation), inputs_(inputs), listed_(!operation.columns.empty()) {}

  Result<Pairing> Pair() {
    TARN_CHECK(listed_ ? TakeListedNames() : GatherNames());
    if (names_.empty()) return Fault("the queries have no column name in common");
    Pairing pairing{names_};
    pairing.columns.resize(names_.size());
    for (const Output& input : inputs_) {
      TARN_CHECK(CheckInput(input));
      for (size_t i = 0; i < names_.size(); ++i) {
        const std::optional<size_t> position = Position(input.names, names_[i]);
        pairing.columns[i].push_back(
            position ? input.OperandAt(*position, operation_.at)
                     : Operand{NullOf({}), operation_.at, Operand::Form::kNull});
      }
    }
    return pairing;
  }

 private:
  Error Fault(std::string_view fault) const {
    return SqlError(operation_.at, "In {} {}, {}", NameOf(operation_),
                    operation_.corresponding ? "CORRESPONDING" : "BY NAME", fault);
  }

  size_t InputsWith(std::string_view name) const {
    return std::ranges::count_if(
        inputs_, [&](const Output& input) { return Position(input.names, name).has_value(); });
  }

  Status TakeListedNames() {
    for (const ast::Identifier& column : operation_.columns) {
      const std::string& name = column.name;
      if (Position(names_, name)) return Fault(Format("column {} is listed twice", name));
      const bool found = operation_.match == Match::kFull ? InputsWith(name) > 0
                         : operation_.match == Match::kLeft
                             ? Position(inputs_[0].names, name).has_value()
                             : InputsWith(name) == inputs_.size();
      if (!found) return Fault(Format("the listed column {} is missing from a query", name));
      names_.push_back(name);
    }
    return Ok();
  }

  Status GatherNames() {
    for (const Output& input :
         inputs_.first(operation_.match == Match::kFull ? inputs_.size() : 1)) {
      for (const std::string& name : input.names) {
        if (operation_.match == Match::kInner && InputsWith(name) < inputs_.size()) continue;
        if (!Position(names_, name)) names_.push_back(name);
      }
    }
    return Ok();
  }

  Status CheckInput(const Output& input) const {
    if (input.value_table) return Fault("a query cannot be a value table");
    size_t shared = 0;
    for (size_t i = 0; i < input.names.size(); ++i) {
      const std::string& name = input.names[i];
      const bool paired = !name.empty() && Position(names_, name);
      shared += paired ? 1 : 0;
      if (listed_ && !paired) continue;
      if (name.empty()) return Fault("anonymous columns are not allowed");
      if (Position(input.names, name) != i)
        return Fault(Format("a query has two columns {}", name));
    }
    if (operation_.match == Match::kStrict &&
        (shared != names_.size() || shared != input.names.size())) {
      return Fault(Format("all queries must have the same column names, but one has [{}] for [{}]",
                          tarn::Join(input.names, ", "), tarn::Join(names_, ", ")));
    }
    if (shared == 0 && operation_.match == Match::kLeft && !listed_) {
      return Fault("a query has no column name in common with the first");
    }
    return Ok();
  }

  const ast::SetOperation& operation_;
  std::span<const Output> inputs_;
  bool listed_;
  std::vector<std::string> names_;
};

Result<std::vector<Type>> CommonTypes(const ast::SetOperation& operation, const Pairing& pairing) {
  std::vector<Type> types;
  for (const std::vector<Operand>& column : pairing.columns) {
    const std::optional<Type> type = Supertype(column);
    if (!type) {
      return SqlError(operation.at, "Column {} in {} has incompatible types: {}", types.size() + 1,
                      NameOf(operation), DescribeTypes(column));
    }
    if (operation.distinct && !SupportsEquality(*type)) {
      return SqlError(operation.at, "Column {} in {} has a type that cannot be compared: {}",
                      types.size() + 1, NameOf(operation), type->ToString());
    }
    types.push_back(*type);
  }
  return types;
}

// True for a SELECT without FROM whose `values` do not read it.
bool IsConstantRow(const Relation& relation, std::span<const ExprPtr> values) {
  const auto* project = relation.As<Project>();
  return project != nullptr && project->input->As<SingleRow>() != nullptr &&
         std::ranges::all_of(values, [](const ExprPtr& value) { return value->As<Literal>(); });
}

// `input` with `values` as its columns.
RelationPtr Conform(Analysis& analysis, const RelationPtr& input, std::span<const ExprPtr> values) {
  const auto is = [](const ExprPtr& value, const ColumnDef& column) {
    return value->As<ColumnRef>() != nullptr && value->As<ColumnRef>()->id == column.id;
  };
  return std::ranges::equal(values, input->columns, is) ? input : analysis.Select(input, values);
}

}  // namespace

Result<std::vector<Output>> ResolveInputs(const Scope& scope,
                                          std::span<const ast::QueryPtr> queries) {
  std::vector<Output> inputs;
  for (const ast::QueryPtr& query : queries) {
    TARN_TRY(inputs.emplace_back(), ResolveQuery(scope, *query));
  }
  return inputs;
}

Result<Pairing> PairColumns(const ast::SetOperation& operation, std::span<const Output> inputs) {
  if (operation.match == Match::kByPosition) return PairByPosition(operation, inputs);
  return NameMatcher(operation, inputs).Pair();
}

Result<Output> Combine(const Scope& scope, const ast::SetOperation& operation,
                       std::span<const Output> inputs) {
  Analysis& analysis = scope.analysis();
  const auto kind = static_cast<SetOperation::Kind>(operation.op);
  const bool concatenates = kind == SetOperation::Kind::kUnion && !operation.distinct;
  if (!concatenates && !operation.distinct) {
    return SqlError(operation.at, "{} is not allowed; use DISTINCT", NameOf(operation));
  }
  TARN_TRY(Pairing pairing, PairColumns(operation, inputs));
  TARN_TRY(const std::vector<Type> types, CommonTypes(operation, pairing));
  UnionBuilder all(analysis, types);
  SetOperation node{kind, true};
  for (size_t input = 0; input < inputs.size(); ++input) {
    const RelationPtr& relation = inputs[input].relation;
    std::vector<ExprPtr> values(types.size());
    for (size_t i = 0; i < types.size(); ++i) {
      TARN_TRY(values[i], Coerce(pairing.columns[i][input], types[i], scope.zone()));
    }
    if (!concatenates) {
      node.inputs.push_back(Conform(analysis, relation, values));
    } else if (IsConstantRow(*relation, values)) {
      all.AddRow(values);
    } else {
      all.AddRelation(Conform(analysis, relation, values));
    }
  }
  Output output{nullptr, std::move(pairing.names), inputs[0].value_table};
  output.relation = concatenates ? all.Finish() : MakeRelation(analysis.NewColumns(types), node);
  return output;
}

UnionBuilder::UnionBuilder(Analysis& analysis, std::vector<Type> types)
    : analysis_(analysis), types_(std::move(types)) {
  for (const Type& type : types_) run_.emplace_back(type);
}

void UnionBuilder::AddRelation(RelationPtr relation) {
  CloseRun();
  inputs_.push_back(std::move(relation));
}

void UnionBuilder::AddRow(std::span<const ExprPtr> values) {
  std::vector<Value> constants;
  constants.reserve(values.size());
  for (const ExprPtr& value : values) {
    const Result<std::optional<Value>> constant = Fold(*value);
    if (!constant.ok() || !*constant) return AddRelation(analysis_.Select(OneRow(), values));
    constants.push_back(**constant);
  }
  for (size_t i = 0; i < run_.size(); ++i) {
    analysis_.Hold(constants[i]);
    run_[i].AppendCell(constants[i].cell());
  }
  ++run_rows_;
}

RelationPtr UnionBuilder::Finish() {
  CloseRun();
  if (inputs_.size() == 1) return inputs_[0];
  return MakeRelation(analysis_.NewColumns(types_),
                      SetOperation{SetOperation::Kind::kUnion, false, std::move(inputs_)});
}

void UnionBuilder::CloseRun() {
  if (run_rows_ == 0) return;
  Batch rows{std::exchange(run_rows_, 0)};
  for (ColumnBuilder& column : run_) rows.columns.push_back(column.Finish());
  inputs_.push_back(MakeRelation(analysis_.NewColumns(types_), Values{std::move(rows)}));
}

}  // namespace tarn::sql
