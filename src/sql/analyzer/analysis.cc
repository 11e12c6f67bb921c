#include "sql/analyzer/analysis.h"

#include "sql/analyzer/build.h"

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

}  // namespace

Analysis::Analysis(Environment& environment) : environment_(environment), zone_(kUtc) {
  const std::optional<Value> zone = environment.FindSystemVariable("time_zone");
  if (zone && !zone->is_null()) zone_ = zone->text();
}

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

Status Analysis::CheckLimits() const {
  return nesting_ > kMaxNesting || size() > kMaxSize ? TooComplex() : Ok();
}

Status Analysis::CheckHeight(const RelationPtr& relation, int size_before) const {
  // No construct makes more than a few levels out of one unit of size.
  constexpr int kLevelsPerUnit = 2;
  if ((size() - size_before) * kLevelsPerUnit < kMaxHeight) return Ok();
  return HeightGauge().Fits(relation) ? Ok() : TooComplex();
}

Error TooComplex() {
  return MakeError(Reason::kResourcesExceeded,
                   "Resources exceeded during query execution: Not enough resources for query "
                   "planning - too many subqueries or query is too complex.");
}

}  // namespace tarn::sql
