#include "engine/duckdb/scan_filter.h"

#include <algorithm>
#include <limits>

#include "duckdb/planner/expression/bound_conjunction_expression.hpp"
#include "duckdb/planner/expression/bound_reference_expression.hpp"
#include "duckdb/planner/filter/conjunction_filter.hpp"
#include "duckdb/planner/filter/constant_filter.hpp"
#include "duckdb/planner/filter/dynamic_filter.hpp"
#include "duckdb/planner/filter/in_filter.hpp"
#include "duckdb/planner/filter/optional_filter.hpp"
#include "engine/duckdb/vectors.h"

namespace tarn::engine {
namespace {

using duckdb::ExpressionType;
using duckdb::TableFilterType;
using Form = ScanColumn::Form;

Int128 EngineKey(const duckdb::Value& value) {
  switch (value.type().InternalType()) {
    case duckdb::PhysicalType::BOOL:
      return duckdb::BooleanValue::Get(value) ? 1 : 0;
    case duckdb::PhysicalType::INT32:
      return duckdb::IntegerValue::Get(value);
    case duckdb::PhysicalType::INT64:
      return duckdb::BigIntValue::Get(value);
    case duckdb::PhysicalType::DOUBLE:
      return FloatKey(duckdb::DoubleValue::Get(value));
    default: {
      const duckdb::hugeint_t halves = duckdb::HugeIntValue::Get(value);
      return Int128{halves.upper} << 64 | halves.lower;
    }
  }
}

int64_t Saturate(Int128 number) {
  return static_cast<int64_t>(std::clamp<Int128>(number, std::numeric_limits<int64_t>::min(),
                                                 std::numeric_limits<int64_t>::max()));
}

Int128 DivideDown(Int128 number, int64_t divisor) {
  return divisor == 1 ? number : number / divisor - (number % divisor < 0 ? 1 : 0);
}

template <typename T>
void RaiseTo(std::optional<T>& bound, const T& value) {
  if (!bound || *bound < value) bound = value;
}

template <typename T>
void LowerTo(std::optional<T>& bound, const T& value) {
  if (!bound || *bound > value) bound = value;
}

// The values that an OR of equalities or an IN allows. Empty for any other filter.
std::vector<duckdb::Value> ListedValues(const duckdb::TableFilter& filter) {
  if (filter.filter_type == TableFilterType::IN_FILTER) {
    return filter.Cast<duckdb::InFilter>().values;
  }
  if (filter.filter_type != TableFilterType::CONJUNCTION_OR) return {};
  std::vector<duckdb::Value> values;
  for (const auto& term : filter.Cast<duckdb::ConjunctionOrFilter>().child_filters) {
    if (term->filter_type != TableFilterType::CONSTANT_COMPARISON) return {};
    const auto& comparison = term->Cast<duckdb::ConstantFilter>();
    if (comparison.comparison_type != ExpressionType::COMPARE_EQUAL) return {};
    values.push_back(comparison.constant);
  }
  return values;
}

}  // namespace

template <typename T>
template <typename U>
bool ColumnFilter::Wanted<T>::Overlaps(const U& least, const U& greatest) const {
  if ((low && greatest < *low) || (high && *high < least)) return false;
  if (among.empty()) return true;
  const auto first = std::lower_bound(among.begin(), among.end(), least);
  return first != among.end() && *first <= greatest;
}

ColumnFilter::ColumnFilter(duckdb::ClientContext& context, const duckdb::TableFilter& filter,
                           const Type& type)
    : context_(context), type_(type), engine_type_(EngineType(type)) {
  Add(filter, true);
}

// A filter that is not `required` only saves work: an operator above checks it again.
void ColumnFilter::Add(const duckdb::TableFilter& filter, bool required) {
  bool in_keys = false;
  switch (filter.filter_type) {
    case TableFilterType::CONJUNCTION_AND:
      for (const auto& term : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters) {
        Add(*term, required);
      }
      return;
    case TableFilterType::OPTIONAL_FILTER:
      return Add(*filter.Cast<duckdb::OptionalFilter>().child_filter, false);
    case TableFilterType::DYNAMIC_FILTER:
      if (auto* data = filter.Cast<duckdb::DynamicFilter>().filter_data.get()) {
        moving_bounds_.push_back(data);
      }
      return;
    case TableFilterType::IS_NOT_NULL:
      in_keys = needs_value_ = true;
      break;
    case TableFilterType::CONSTANT_COMPARISON:
      in_keys = Tighten(filter.Cast<duckdb::ConstantFilter>());
      break;
    default:
      if (!keys_.among.empty() || !texts_.among.empty()) break;
      for (const duckdb::Value& value : ListedValues(filter)) {
        if (value.IsNull() || value.type() != engine_type_) continue;
        needs_value_ = true;
        if (HasKeys(type_.kind())) keys_.among.push_back(EngineKey(value));
        if (IsText(type_.kind())) texts_.among.push_back(duckdb::StringValue::Get(value));
      }
      std::sort(keys_.among.begin(), keys_.among.end());
      std::sort(texts_.among.begin(), texts_.among.end());
  }
  if (!required) return;
  const duckdb::BoundReferenceExpression column(engine_type_, 0);
  all_terms_.terms.push_back(filter.ToExpression(column));
  if (!in_keys) terms_beyond_keys_.terms.push_back(filter.ToExpression(column));
}

// Returns whether `keys_` now says all that `comparison` does.
bool ColumnFilter::Tighten(const duckdb::ConstantFilter& comparison) {
  const ExpressionType how = comparison.comparison_type;
  const bool above = how == ExpressionType::COMPARE_GREATERTHAN;
  const bool below = how == ExpressionType::COMPARE_LESSTHAN;
  const bool equal = how == ExpressionType::COMPARE_EQUAL;
  const bool bounds_low = above || equal || how == ExpressionType::COMPARE_GREATERTHANOREQUALTO;
  const bool bounds_high = below || equal || how == ExpressionType::COMPARE_LESSTHANOREQUALTO;
  if ((!bounds_low && !bounds_high) || comparison.constant.type() != engine_type_) return false;
  needs_value_ = true;
  if (IsText(type_.kind())) {
    const std::string& text = duckdb::StringValue::Get(comparison.constant);
    if (bounds_low) RaiseTo(texts_.low, text);
    if (bounds_high) LowerTo(texts_.high, text);
  }
  if (!HasKeys(type_.kind())) return false;
  const Int128 key = EngineKey(comparison.constant);
  if (bounds_low) RaiseTo(keys_.low, above ? key + 1 : key);
  if (bounds_high) LowerTo(keys_.high, below ? key - 1 : key);
  return true;
}

void ColumnFilter::FollowMovingBounds() {
  for (duckdb::DynamicFilterData* bound : moving_bounds_) {
    const std::lock_guard lock(bound->lock);
    if (bound->initialized) Tighten(*bound->filter);
  }
}

bool ColumnFilter::MayPass(const ColumnStatistics& statistics) {
  FollowMovingBounds();
  if (!needs_value_ || statistics.min.is_null() || statistics.max.is_null()) return true;
  if (IsText(type_.kind())) return texts_.Overlaps(statistics.min.text(), statistics.max.text());
  if (!HasKeys(type_.kind())) return true;
  const Int128 least = KeyOf(statistics.min.cell());
  const Int128 greatest = KeyOf(statistics.max.cell());
  // NaN is least to the statistics and greatest as a key.
  return least > greatest || keys_.Overlaps(least, greatest);
}

duckdb::ExpressionExecutor* ColumnFilter::Executor(Conjunction& conjunction) {
  auto& terms = conjunction.terms;
  if (terms.empty()) return nullptr;
  if (conjunction.executor) return &*conjunction.executor;
  if (terms.size() > 1) {
    auto all =
        duckdb::make_uniq<duckdb::BoundConjunctionExpression>(ExpressionType::CONJUNCTION_AND);
    for (auto& term : terms) all->children.push_back(std::move(term));
    terms.clear();
    terms.push_back(std::move(all));
  }
  return &conjunction.executor.emplace(context_, *terms[0]);
}

duckdb::ExpressionExecutor* ColumnFilter::expression() {
  if (column_->form == Form::kDictionary) return nullptr;
  return Executor(column_->keys.form == Keys::Form::kNone ? all_terms_ : terms_beyond_keys_);
}

void ColumnFilter::Open(const ScanColumn& column) {
  column_ = &column;
  if (column.form != Form::kDictionary || dictionary_id_ == column.id) return;
  FilterDictionary();
  dictionary_id_ = column.id;
}

void ColumnFilter::FilterDictionary() {
  const Column& entries = column_->values;
  duckdb::ExpressionExecutor* executor = Executor(all_terms_);
  entry_passes_.assign(entries.size, executor == nullptr ? 1 : 0);
  if (executor != nullptr) {
    duckdb::DataChunk chunk;
    chunk.InitializeEmpty({engine_type_});
    duckdb::SelectionVector passed(kZoneRows);
    for (size_t begin = 0; begin < entries.size; begin += kZoneRows) {
      chunk.SetCardinality(std::min(kZoneRows, entries.size - begin));
      ReferenceColumn(entries, begin, chunk.size(), chunk.data[0]);
      const size_t count = executor->SelectExpression(chunk, passed);
      for (size_t i = 0; i < count; ++i) {
        entry_passes_[begin + (count == chunk.size() ? i : passed[i])] = 1;
      }
    }
  }
  const bool has_hints =
      IsText(type_.kind()) && needs_value_ && (!texts_.among.empty() || !moving_bounds_.empty());
  passes_before_.assign(1, 0);
  for (size_t entry = 0; entry < entries.size; ++entry) {
    if (has_hints && entry_passes_[entry] != 0) {
      entry_passes_[entry] =
          !entries.IsNull(entry) && texts_.Overlaps(entries.TextAt(entry), entries.TextAt(entry));
    }
    passes_before_.push_back(passes_before_.back() + entry_passes_[entry]);
  }
}

ColumnFilter::Verdict ColumnFilter::Judge(size_t row) {
  const Zone zone = column_->ZoneAt(row);
  if (column_->form == Form::kDictionary) {
    const int64_t passing = passes_before_[zone.high + 1] - passes_before_[zone.low];
    if (passing == 0) return Verdict::kNone;
    return passing == zone.high - zone.low + 1 ? Verdict::kAll : Verdict::kSome;
  }
  FollowMovingBounds();
  if (!needs_value_) return Verdict::kAll;
  if (!zone.has_value) return Verdict::kNone;
  if (column_->keys.form != Keys::Form::kNone) return JudgeKeys(zone);
  const Column& values = column_->values;
  const bool may_pass =
      column_->zones.empty() || texts_.Overlaps(values.TextAt(zone.low), values.TextAt(zone.high));
  return may_pass ? Verdict::kAll : Verdict::kNone;
}

ColumnFilter::Verdict ColumnFilter::JudgeKeys(const Zone& zone) {
  const Int128 base = column_->base;
  const int64_t step = column_->step;
  const Int128 least = base + Int128{zone.low} * step;
  const Int128 greatest = base + Int128{zone.high} * step;
  if (!keys_.Overlaps(least, greatest)) return Verdict::kNone;
  const Int128 low = std::max(least, keys_.low.value_or(least));
  const Int128 high = std::min(greatest, keys_.high.value_or(greatest));
  drops_nulls_ = zone.has_null;
  key_range_.reset();
  if (low != least || high != greatest) {
    key_range_ = {Saturate(-DivideDown(base - low, step)), Saturate(DivideDown(high - base, step))};
  }
  return key_range_ || drops_nulls_ ? Verdict::kSome : Verdict::kAll;
}

void ColumnFilter::Apply(Rows zone, uint8_t* keep) const {
  const Keys keys = column_->keys;
  if (column_->form != Form::kDictionary) {
    if (key_range_) {
      KeepBetween(keys, zone.begin, zone.count, key_range_->first, key_range_->second, keep);
    }
    if (drops_nulls_) KeepValid(column_->values.validity, zone.begin, zone.count, keep);
  } else if (passes_before_.back() == 1) {
    const int64_t entry =
        std::lower_bound(passes_before_.begin(), passes_before_.end(), 1) - passes_before_.begin();
    KeepBetween(keys, zone.begin, zone.count, entry - 1, entry - 1, keep);
  } else {
    KeepListed(keys, zone.begin, zone.count, entry_passes_.data(), keep);
  }
}

}  // namespace tarn::engine
