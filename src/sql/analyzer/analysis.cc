#include "sql/analyzer/analysis.h"

#include <algorithm>

#include "base/cancellation.h"
#include "sql/analyzer/build.h"
#include "values/cast.h"

namespace tarn::sql {
namespace {

// Measures a tree without going further down than the limit.
class HeightGauge {
 public:
  bool Fits(const RelationPtr& relation) {
    Descend(*relation);
    return fits_;
  }

 private:
  template <typename Node>
  void Descend(const Node& node) {
    fits_ = fits_ && depth_ < Analysis::kMaxHeight;
    if (!fits_) return;
    ++depth_;
    ForEachChild(node, visitor_);
    --depth_;
  }

  Visitor visitor_{[this](const ExprPtr& expr) { Descend(*expr); },
                   [this](const RelationPtr& relation) { Descend(*relation); }};
  int depth_ = 0;
  bool fits_ = true;
};

// Adds the fields of `type` to `count`, stopping with false at either limit.
bool CountFields(const Type& type, int depth, size_t& count) {
  count += type.fields().size();
  if (depth > Analysis::kMaxTypeDepth || count > Analysis::kMaxFields) return false;
  return std::ranges::all_of(type.fields(), [&](const StructField& field) {
    return CountFields(field.type, depth + 1, count);
  });
}

std::string ZoneIn(Environment& environment, std::string_view otherwise) {
  const std::optional<Value> zone = environment.FindSystemVariable("time_zone");
  return std::string(zone && !zone->is_null() ? zone->text() : otherwise);
}

}  // namespace

Analysis::ZoneOf::ZoneOf(Analysis& analysis, Environment& environment, std::string_view otherwise)
    : analysis_(analysis), before_(std::exchange(analysis.zone_, ZoneIn(environment, otherwise))) {}

Analysis::Analysis(Environment& environment)
    : environment_(environment), zone_(ZoneIn(environment, kUtc)) {}

std::vector<ColumnDef> Analysis::NewColumns(std::span<const Type> types) {
  std::vector<ColumnDef> columns;
  columns.reserve(types.size());
  for (const Type& type : types) columns.push_back(NewColumn(type));
  return columns;
}

RelationPtr Analysis::Select(RelationPtr input, std::span<const ExprPtr> values) {
  std::vector<Computed> computed;
  computed.reserve(values.size());
  for (const ExprPtr& value : values) computed.push_back(NewComputed(value));
  return Compute(std::move(input), std::move(computed));
}

Status Analysis::Weigh(const Expr& value) {
  constexpr size_t kFieldsPerUnit = 32;
  size_t fields = 0;
  if (!CountFields(value.type, 0, fields)) return TooComplex();
  Grow(fields / kFieldsPerUnit);
  if (const auto* literal = value.As<Literal>()) Hold(literal->value);
  return CheckLimits();
}

Status Analysis::CheckLimits() const {
  constexpr int kLevelsBetweenChecks = 1024;
  if (levels_ % kLevelsBetweenChecks == 0) TARN_CHECK(Cancellation::CheckCurrent());
  return nesting_ > kMaxNesting || bulk_ + levels_ + next_id_ > kMaxSize ? TooComplex() : Ok();
}

Status Analysis::CheckHeight(const RelationPtr& relation, int levels_before) const {
  // One Level adds only a few to the tree's height, so small queries need no measuring.
  constexpr int kHeightPerLevel = 4;
  if ((levels_ - levels_before) * kHeightPerLevel < kMaxHeight) return Ok();
  return HeightGauge().Fits(relation) ? Ok() : TooComplex();
}

ExprPtr Analysis::NewStandIn(const Type& type) {
  return MakeRef(stand_ins_.emplace_back(NewColumn(type)));
}

Result<std::optional<Value>> Analysis::FoldConstant(const Expr& expr) const {
  return Fold(expr, [this](int id) -> std::optional<Value> {
    const auto found = std::ranges::find(stand_ins_, id, &ColumnDef::id);
    if (found == stand_ins_.end()) return std::nullopt;
    const Type& type = found->type;
    if (type.Is(TypeKind::kTimestamp))
      return Value::Integer(type.kind(), environment_.Now().micros);
    const Result<Value> one = CastValue(Value::Int64(1), type);
    return one.ok() ? *one : Value::Null(type);
  });
}

Error TooComplex() {
  return MakeError(Reason::kResourcesExceeded,
                   "Resources exceeded during query execution: Not enough resources for query "
                   "planning - too many subqueries or query is too complex.");
}

}  // namespace tarn::sql
