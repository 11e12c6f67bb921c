#include "sql/analyzer/match_recognize.h"

#include <algorithm>
#include <map>
#include <set>

#include "sql/analyzer/aggregates.h"
#include "sql/analyzer/build.h"
#include "sql/analyzer/expression.h"
#include "sql/analyzer/grouping.h"
#include "sql/analyzer/query.h"
#include "sql/analyzer/row_pattern.h"

namespace tarn::sql {
namespace {

using enum TypeKind;

constexpr int64_t kMaxRepetitions = 10'000;
constexpr Function kMatch{"$match_rows", "(ANY) -> ANY", RowMatcher::Kernel};

// The name of a call of an unqualified function, in upper case.
std::string NameOf(const ast::Call& call) {
  return call.function.parts.size() == 1 ? ToUpper(call.function.parts[0]) : "";
}

class Recognizer {
 public:
  Recognizer(const Scope& scope, const Rows& input, const ast::MatchRecognize& clause)
      : scope_(scope), analysis_(scope.analysis()), input_(input), clause_(clause) {}

  Result<Rows> Resolve() {
    TARN_CHECK(NumberRows());
    TARN_CHECK(ResolveDefinitions());
    TARN_TRY(auto matcher, CompileMatcher());
    TARN_TRY(const std::vector<Operand> measures, ResolveMeasures());
    for (AggregateCall& call : calls_.aggregates) TARN_CHECK(Restrict(call));
    return Measure(AggregateMatches(std::move(matcher)), measures);
  }

 private:
  // What `symbol.column` stands for in MEASURES.
  struct Qualified {
    size_t symbol;
    ExprPtr value;
  };

  std::optional<size_t> FindSymbol(std::string_view name) const {
    for (size_t i = 0; i < clause_.definitions.size(); ++i) {
      if (EqualsIgnoreCase(clause_.definitions[i].alias.name, name)) return i;
    }
    return std::nullopt;
  }

  // ---- The rows in order ----

  // Numbers each partition's rows once, so that all that follows breaks ties alike.
  Status NumberRows() {
    TARN_TRY(
        const std::vector<ExprPtr> keys,
        ResolvePartitionKeys(scope_.Inner(input_.names, "PARTITION BY"), clause_.partition_by));
    for (const ExprPtr& key : keys) {
      if (!RefersTo(key, input_.relation->columns)) {
        return SqlError(clause_.partition_by[partition_.size()]->at,
                        "MATCH_RECOGNIZE cannot partition by a constant");
      }
      partition_.push_back(analysis_.NewComputed(key));
      window_.partition.push_back(MakeRef(partition_.back().column));
    }
    Calls calls;
    Scope ordering = scope_.Inner(input_.names, "ORDER BY in MATCH_RECOGNIZE");
    ordering.calls = &calls;
    ordering.allows_windows = true;
    WindowCall numbering = window_;
    TARN_TRY(numbering.order, ResolveSortKeys(ordering, clause_.order_by));
    numbering.call = {analysis_.NewColumn(kInt64), FindFunction("ROW_NUMBER").front()};
    window_.order = {{MakeRef(numbering.call.column)}};
    relation_ = Relate(Window{Extend(input_.relation, partition_), std::move(calls.windows)});
    relation_ = Relate(Window{relation_, {std::move(numbering)}});
    return Ok();
  }

  // ---- DEFINE ----

  Status ResolveDefinitions() {
    Calls calls;
    calls.intercept = [this](const Scope& scope, const ast::Call& call, SourceLocation at) {
      return ResolveNeighbour(scope, call, at);
    };
    Scope scope = scope_.Inner(input_.names, "DEFINE clause");
    scope.calls = &calls;
    for (const auto& [expr, symbol] : clause_.definitions) {
      if (FindSymbol(symbol.name) != tests_.size() ||
          input_.names.FindRange(symbol.name) != nullptr) {
        return SqlError(symbol.at, "Pattern variable {} is defined twice, or is also a table alias",
                        symbol.name);
      }
      TARN_TRY(tests_.emplace_back(), ResolveCondition(scope, expr));
    }
    relation_ = Relate(Window{relation_, std::move(calls.windows)});
    return Ok();
  }

  // PREV and NEXT, as LAG and LEAD.
  Result<ExprPtr> ResolveNeighbour(const Scope& scope, const ast::Call& call, SourceLocation at) {
    const std::string name = NameOf(call);
    if (name != "PREV" && name != "NEXT") return ExprPtr();
    TARN_CHECK(RefuseModifiers(call, name, at));
    if (scope.calls->inside != Calls::Inside::kNothing || call.arguments.size() > 2) {
      return SqlError(at, "{} takes a value and a number of rows, and cannot be nested", name);
    }
    const InsideCall inside(*scope.calls, Calls::Inside::kWindow);
    TARN_TRY(
        ResolvedCall resolved,
        ResolveBuiltin(scope, {call, at, name, FindFunction(name == "PREV" ? "LAG" : "LEAD")}));
    WindowCall& window = scope.calls->windows.emplace_back(window_);
    window.call = {analysis_.NewColumn(resolved.type), resolved.function,
                   std::move(resolved.arguments)};
    return MakeRef(window.call.column);
  }

  // ---- PATTERN ----

  Result<int64_t> ResolveBound(const ast::Expr& expr) const {
    TARN_TRY(const int64_t bound, ResolveCount(scope_, expr, "A quantifier's bound"));
    if (bound <= kMaxRepetitions) return bound;
    return SqlError(expr.at, "A quantifier's bound must be at most {}", kMaxRepetitions);
  }

  Result<RowPattern> ResolvePattern(const ast::RowPattern& written, std::set<size_t>& used) const {
    RowPattern pattern{.kind = static_cast<RowPattern::Kind>(written.kind),
                       .reluctant = written.reluctant};
    if (pattern.kind == RowPattern::Kind::kSymbol) {
      const std::optional<size_t> symbol = FindSymbol(written.symbol.name);
      if (!symbol) {
        return SqlError(written.at, "Pattern variable {} is not defined", written.symbol.name);
      }
      used.insert(pattern.symbol = *symbol);
    }
    if (written.min) {
      TARN_TRY(pattern.min, ResolveBound(*written.min));
    }
    if (written.max) {
      TARN_TRY(pattern.max, ResolveBound(*written.max));
      if (*pattern.max < pattern.min) {
        return SqlError(written.at,
                        "A quantifier's upper bound cannot be less than its lower bound");
      }
    }
    for (const ast::RowPattern& operand : written.operands) {
      TARN_TRY(pattern.operands.emplace_back(), ResolvePattern(operand, used));
    }
    return pattern;
  }

  Result<std::shared_ptr<const RowMatcher>> CompileMatcher() const {
    RowMatcher::Options options{.overlapping = clause_.skip_to_next_row};
    for (const auto& [name, value] : clause_.options) {
      if (!EqualsIgnoreCase(name.name, "use_longest_match")) {
        return SqlError(name.at, "Unknown option of MATCH_RECOGNIZE: {}", name.name);
      }
      TARN_TRY(const Value longest, ResolveConstant(scope_, *value, kBool, name.name));
      if (longest.is_null()) return SqlError(value->at, "{} must not be NULL", name.name);
      options.longest = longest.boolean();
    }
    std::set<size_t> used;
    TARN_TRY(const RowPattern pattern, ResolvePattern(clause_.pattern, used));
    for (size_t i = 0; i < clause_.definitions.size(); ++i) {
      const ast::Identifier& symbol = clause_.definitions[i].alias;
      if (used.contains(i)) continue;
      return SqlError(symbol.at, "Pattern variable {} is defined but not used", symbol.name);
    }
    TARN_TRY(RowMatcher matcher, RowMatcher::Compile(pattern, options));
    return std::make_shared<const RowMatcher>(std::move(matcher));
  }

  // ---- MEASURES ----

  // Over the input's columns. Each symbol is an alias whose columns are placeholders.
  Result<std::vector<Operand>> ResolveMeasures() {
    Names names = input_.names;
    for (size_t symbol = 0; symbol < tests_.size(); ++symbol) {
      std::vector<NamedColumn> columns = input_.names.columns;
      for (NamedColumn& column : columns) {
        per_row_.push_back(analysis_.NewColumn(column.value->type));
        qualified_[per_row_.back().id] = {symbol,
                                          std::exchange(column.value, MakeRef(per_row_.back()))};
      }
      names.ranges.push_back(
          {clause_.definitions[symbol].alias.name,
           std::make_shared<const std::vector<NamedColumn>>(std::move(columns))});
      TARN_CHECK(analysis_.CheckLimits());
    }
    calls_.intercept = [this](const Scope& scope, const ast::Call& call, SourceLocation at) {
      return ResolveMeasureCall(scope, call, at);
    };
    Scope scope = scope_.Inner(names, "MEASURES clause");
    scope.calls = &calls_;
    scope.allows_aggregates = true;
    std::vector<Operand> measures;
    for (const ast::AliasedExpr& measure : clause_.measures) {
      TARN_TRY(measures.emplace_back(), sql::Resolve(scope, *measure.expr));
    }
    if (!calls_.groupings.empty()) {
      return SqlError(calls_.groupings[0].at, "GROUPING is not allowed in MEASURES");
    }
    if (!calls_.inputs.empty()) return NotImplemented("user-defined aggregates in MEASURES");
    return measures;
  }

  Result<ExprPtr> ResolveMeasureCall(const Scope& scope, const ast::Call& call, SourceLocation at) {
    const std::string name = NameOf(call);
    const bool picks = name == "FIRST" || name == "LAST";
    if (!picks && name != "MATCH_NUMBER" && name != "MATCH_ROW_NUMBER" && name != "CLASSIFIER") {
      return ExprPtr();
    }
    TARN_CHECK(RefuseModifiers(call, name, at));
    if (picks) {
      TARN_TRY(ExprPtr value,
               ResolveAggregateCall(scope, {call, at, name, FindFunction("ANY_VALUE")}));
      calls_.aggregates.back().having = Part(kPosition);
      calls_.aggregates.back().having_max = name == "LAST";
      return value;
    }
    if (!call.arguments.empty()) return SqlError(at, "{} takes no arguments", name);
    if (name == "MATCH_NUMBER") return Part(kNumber);
    if (calls_.inside != Calls::Inside::kAggregate) {
      return SqlError(at, "The result of {} must be aggregated", name);
    }
    if (name == "MATCH_ROW_NUMBER") return Part(kPosition);
    std::vector<ExprPtr> branches;
    for (size_t symbol = 0; symbol < tests_.size(); ++symbol) {
      branches.push_back(IsSymbol(symbol));
      branches.push_back(MakeLiteral(Value::String(clause_.definitions[symbol].alias.name)));
    }
    branches.push_back(NullOf(kString));
    return Choose(std::move(branches));
  }

  // Makes `call` see only the rows of the symbol that it names, in the order of the match.
  Status Restrict(AggregateCall& call) {
    constexpr size_t kUnqualified = SIZE_MAX;
    std::set<size_t> symbols;
    Rewriter rewriter;
    rewriter.relation = [&](const RelationPtr& input) { return MapChildren(input, rewriter); };
    rewriter.expr = [&](const ExprPtr& expr) {
      const auto* ref = expr->As<ColumnRef>();
      if (ref == nullptr) return MapChildren(expr, rewriter);
      const auto found = qualified_.find(ref->id);
      if (found == qualified_.end() && !RefersTo(expr, input_.relation->columns)) return expr;
      symbols.insert(found != qualified_.end() ? found->second.symbol : kUnqualified);
      return packer_.Carry(found != qualified_.end() ? found->second.value : expr);
    };
    const RelationPtr alone = Relate(Aggregate{.input = OneRow(), .calls = {call}});
    call = MapChildren(alone, rewriter)->As<Aggregate>()->calls[0];
    if (symbols.size() > 1) {
      return SqlError(clause_.measures[0].expr->at,
                      "An aggregate in MEASURES must read the rows of one pattern variable, or of "
                      "the whole match, throughout");
    }
    const bool whole = symbols.empty() || *symbols.begin() == kUnqualified;
    call.filter =
        And({whole ? Not(IsNull(Part(kSymbol))) : IsSymbol(*symbols.begin()), call.filter});
    if ((call.function->traits & kTakesOrderAndLimit) != 0 && !call.distinct &&
        call.order.empty()) {
      call.order = {{Part(kPosition)}};
    }
    return Ok();
  }

  // ---- The matches ----

  // The fields of the matcher's result.
  enum Field : size_t { kNumber, kPosition, kSymbol, kRow };

  ExprPtr Part(Field field) const { return MakeRef(parts_[field]); }

  ExprPtr IsSymbol(size_t symbol) const {
    return Equal(Part(kSymbol), Int64Of(static_cast<int64_t>(symbol)));
  }

  // A row for each match: its partition's keys, its number and the aggregates.
  RelationPtr AggregateMatches(std::shared_ptr<const RowMatcher> matcher) {
    Aggregate partitions{relation_};
    Aggregate matches{.calls = calls_.aggregates};
    for (const ExprPtr& key : window_.partition) {
      partitions.keys.push_back(analysis_.NewComputed(key));
      matches.keys.push_back(analysis_.NewComputed(MakeRef(partitions.keys.back().column)));
    }
    matches.keys.push_back(analysis_.NewComputed(Part(kNumber)));
    const ExprPtr row = packer_.Pack();
    const ExprPtr tested = Tuple({Tuple(tests_), row});
    const ColumnDef rows = analysis_.NewColumn(Type::Array(tested->type));
    partitions.calls = {{.column = rows,
                         .function = FindFunction("ARRAY_AGG").front(),
                         .arguments = {tested},
                         .order = window_.order}};
    const ColumnDef matched =
        analysis_.NewColumn(Tuple({Part(kNumber), Part(kPosition), Part(kSymbol), row})->type);
    const ExprPtr found = MakeExpr(Type::Array(matched.type),
                                   Call{&kMatch, {MakeRef(rows)}, false, std::move(matcher)});
    std::vector<Computed> fields = packer_.Unpack(FieldOf(MakeRef(matched), kRow));
    for (size_t i = 0; i < parts_.size(); ++i)
      fields.push_back({parts_[i], FieldOf(MakeRef(matched), i)});
    matches.input =
        Extend(Relate(Unnest{Relate(std::move(partitions)), found, matched}), std::move(fields));
    return Relate(std::move(matches));
  }

  Result<Rows> Measure(const RelationPtr& matches, std::span<const Operand> measures) {
    per_row_.insert(per_row_.end(), input_.relation->columns.begin(),
                    input_.relation->columns.end());
    Regrouper regrouper(per_row_, calls_.uses, "neither in PARTITION BY nor aggregated");
    Output output;
    std::vector<ExprPtr> values;
    for (size_t i = 0; i < partition_.size(); ++i) {
      regrouper.Add({matches->columns[i], partition_[i].value});
      values.push_back(MakeRef(matches->columns[i]));
      output.names.push_back(ImplicitAlias(*clause_.partition_by[i]));
    }
    regrouper.Add({matches->columns[partition_.size()], Part(kNumber)});
    for (size_t i = 0; i < measures.size(); ++i) {
      TARN_TRY(values.emplace_back(),
               regrouper.Apply(measures[i].expr, "MEASURES", measures[i].at));
      output.names.push_back(clause_.measures[i].alias.name);
    }
    output.relation = analysis_.Select(matches, values);
    return RowsOf(output, clause_.alias.name);
  }

  const Scope& scope_;
  Analysis& analysis_;
  const Rows& input_;
  const ast::MatchRecognize& clause_;

  RelationPtr relation_;  // the input, numbered and with each row's neighbours
  std::vector<Computed> partition_;
  WindowCall window_;           // over each partition in order, without a call
  std::vector<ExprPtr> tests_;  // one for each symbol

  const std::vector<ColumnDef> parts_ = analysis_.NewColumns(std::vector<Type>(kRow, kInt64));
  Calls calls_;  // of MEASURES
  std::map<int, Qualified> qualified_;
  std::vector<ColumnDef> per_row_;  // what a measure may only aggregate
  RowPacker packer_{analysis_};
};

}  // namespace

Result<Rows> ResolveMatchRecognize(const Scope& scope, const Rows& input,
                                   const ast::MatchRecognize& clause) {
  return Recognizer(scope, input, clause).Resolve();
}

}  // namespace tarn::sql
