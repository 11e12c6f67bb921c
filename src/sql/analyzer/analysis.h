// What all parts of one statement's analysis share: ids, limits and what has been learned of it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/environment.h"
#include "sql/tree.h"

namespace tarn::sql {

class Analysis {
 public:
  // These hold after views and functions are expanded.
  static constexpr int kMaxNesting = 1200;        // expressions and queries inside one another
  static constexpr int kMaxHeight = 4000;         // levels of the typed tree
  static constexpr int64_t kMaxSize = 2'000'000;  // expressions, columns and KiB of constants
  static constexpr size_t kMaxFields = 10'000;    // of a SELECT list, or of a type at all depths
  static constexpr int kMaxTypeDepth = 100;

  // One level of nesting, for as long as it lives.
  class Level {
   public:
    explicit Level(Analysis& analysis) : analysis_(analysis) {
      ++analysis_.nesting_;
      ++analysis_.levels_;
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { --analysis_.nesting_; }

   private:
    Analysis& analysis_;
  };

  // For as long as it lives, zone() is the @@time_zone of `environment`, or else `otherwise`.
  class ZoneOf {
   public:
    ZoneOf(Analysis& analysis, Environment& environment, std::string_view otherwise);
    ZoneOf(const ZoneOf&) = delete;
    ZoneOf& operator=(const ZoneOf&) = delete;
    ~ZoneOf() { analysis_.zone_ = std::move(before_); }

   private:
    Analysis& analysis_;
    std::string before_;
  };

  explicit Analysis(Environment& environment);

  // The statement's own environment, whichever view or routine is being expanded.
  Environment& environment() const { return environment_; }
  // @@time_zone.
  std::string_view zone() const { return zone_; }

  int NewId() { return next_id_++; }
  ColumnDef NewColumn(Type type) { return {NewId(), std::move(type)}; }
  std::vector<ColumnDef> NewColumns(std::span<const Type> types);
  Computed NewComputed(ExprPtr value) { return {NewColumn(value->type), std::move(value)}; }
  // `input` with a new column for each of `values`, and no others.
  RelationPtr Select(RelationPtr input, std::span<const ExprPtr> values);

  // How many Levels there have been.
  int levels() const { return levels_; }
  // Counts work that is neither a Level nor a new column towards the statement's size.
  void Grow(size_t units) { bulk_ += static_cast<int64_t>(units); }
  // Counts one expansion of a view or a routine, whose text is parsed again each time.
  void Expand(std::string_view text) { Grow(50 + text.size() / 8); }
  void Hold(const Value& constant) { Grow(constant.column().MemoryBytes() / 1024); }
  // Counts `value`'s type and constant, and fails if the type is too deep or too wide.
  Status Weigh(const Expr& value);
  // Fails if the statement has become too deep or too large, or its job has been stopped.
  Status CheckLimits() const;
  // Fails if `relation`, all made since levels() was `levels_before`, is too tall to recurse over.
  Status CheckHeight(const RelationPtr& relation, int levels_before) const;

  // While a routine's definition is checked, a parameter stands for the constant that a call may
  // give it, and so is allowed wherever only constants are.
  ExprPtr NewStandIn(const Type& type);
  // Fold, with a harmless value for each stand-in.
  Result<std::optional<Value>> FoldConstant(const Expr& expr) const;

  bool deterministic() const { return deterministic_; }
  void NoteNondeterminism() { deterministic_ = false; }

  // The id of each CTE that has been referred to, once for each reference, in order.
  std::vector<int>& cte_references() { return cte_references_; }

 private:
  Environment& environment_;
  std::string zone_;
  int next_id_ = 0;
  int nesting_ = 0;
  int levels_ = 0;
  int64_t bulk_ = 0;
  bool deterministic_ = true;
  std::vector<int> cte_references_;
  std::vector<ColumnDef> stand_ins_;
};

// The error for a statement past any of the limits.
Error TooComplex();

}  // namespace tarn::sql
