#include "engine/duckdb/scan_reader.h"

#include <algorithm>

#include "duckdb/main/client_context.hpp"
#include "duckdb/planner/table_filter.hpp"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/vectors.h"

namespace tarn::engine {
namespace {

using duckdb::FlatVector;
using duckdb::Vector;
using Form = ScanColumn::Form;
using Verdict = ColumnFilter::Verdict;

static_assert(kZoneRows == STANDARD_VECTOR_SIZE);

// The one key that all of `rows` have, if their zone says so.
std::optional<int64_t> SoleKey(const ScanColumn& column, Rows rows) {
  if (column.keys.form == Keys::Form::kZero && column.form == Form::kDictionary) return 0;
  if (rows[0] / kZoneRows != rows[rows.count - 1] / kZoneRows) return std::nullopt;
  const Zone zone = column.ZoneAt(rows[0]);
  return zone.low == zone.high && !zone.has_null ? std::optional(zone.low) : std::nullopt;
}

void CopyNulls(const Column& from, Rows rows, Vector& vector) {
  if (from.validity == nullptr) return;
  duckdb::ValidityMask& validity = FlatVector::Validity(vector);
  if (rows.picked == nullptr) {
    validity.Initialize(kZoneRows);
    std::copy_n(from.validity + rows.begin / 64, (rows.count + 63) / 64, validity.GetData());
    return;
  }
  for (size_t i = 0; i < rows.count; ++i) {
    if (from.IsNull(rows.picked[i])) validity.SetInvalid(i);
  }
}

void ReadOffsets(const ScanColumn& column, Rows rows, Vector& vector) {
  const bool constant = SoleKey(column, rows).has_value();
  if (constant) rows.count = 1;
  void* out = vector.GetData();
  if (column.values.type.Is(TypeKind::kDate)) {
    Expand(column.keys, rows, column.base, static_cast<uint32_t*>(out));
  } else if (column.values.type.Is(TypeKind::kNumeric)) {
    Expand(column.keys, rows, column.base, column.step, static_cast<Numeric*>(out));
  } else {
    Expand(column.keys, rows, column.base, column.step, static_cast<int64_t*>(out));
  }
  if (constant) {
    vector.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
  } else {
    CopyNulls(column.values, rows, vector);
  }
}

// Asks for scattered texts all at once, so that their reader need not wait for each in turn.
void FetchTexts(const Column& values, Rows rows) {
  const Text* texts = values.As<Text>();
  for (size_t i = 0; i < rows.count; ++i) __builtin_prefetch(texts + rows.picked[i]);
  for (size_t i = 0; i < rows.count; ++i) __builtin_prefetch(texts[rows.picked[i]].view().begin());
}

void ReadPlain(const Column& values, Rows rows, Vector& vector) {
  if (rows.picked == nullptr) return ReferenceColumn(values, rows.begin, rows.count, vector);
  if (PhysicalWidth(values.type.kind()) == sizeof(int64_t) && values.data != nullptr) {
    Expand({Keys::Form::kInt64, values.data}, rows, 0, 1,
           reinterpret_cast<int64_t*>(vector.GetData()));
    return CopyNulls(values, rows, vector);
  }
  const size_t first = rows[0];
  const size_t span = rows[rows.count - 1] - first + 1;
  if (!values.children.empty() && span > kZoneRows) {
    return ReferenceColumn(values.Take({rows.picked, rows.count}), 0, rows.count, vector);
  }
  if (IsText(values.type.kind()) && values.data != nullptr && span > 2 * rows.count) {
    FetchTexts(values, rows);
  }
  duckdb::SelectionVector selection(rows.count);
  for (size_t i = 0; i < rows.count; ++i) selection[i] = rows.picked[i] - first;
  ReferenceColumn(values, first, span, vector);
  vector.Slice(selection, rows.count);
}

}  // namespace

void ColumnReader::Read(const ScanColumn& column, Rows rows, Vector& vector) {
  switch (column.form) {
    case Form::kPlain:
      return ReadPlain(column.values, rows, vector);
    case Form::kOffsets:
      return ReadOffsets(column, rows, vector);
    case Form::kDictionary:
      return ReadDictionary(column, rows, vector);
  }
}

void ColumnReader::ReadDictionary(const ScanColumn& column, Rows rows, Vector& vector) {
  if (const std::optional<int64_t> entry = SoleKey(column, rows)) {
    return ReferenceConstant({column.values, static_cast<size_t>(*entry)}, vector);
  }
  const size_t size = column.values.size;
  if (dictionary_id_ != column.id) {
    dictionary_id_ = column.id;
    dictionary_name_ = std::to_string(column.id);
    ReferenceColumn(column.values, 0, size, dictionary_.emplace(vector.GetType(), nullptr));
    if (!codes_.IsSet()) codes_.Initialize(kZoneRows);
  }
  Expand(column.keys, rows, 0, codes_.data());
  // DuckDB hashes all of a dictionary that it is told of, which a few rows would not repay.
  if (hide_dictionaries_ || (size > kZoneRows && rows.count < kZoneRows / 2)) {
    return vector.Slice(*dictionary_, codes_, rows.count);
  }
  vector.Dictionary(*dictionary_, size, codes_, rows.count);
  duckdb::DictionaryVector::SetDictionaryId(vector, dictionary_name_);
}

ScanReader::ScanReader(duckdb::ClientContext& context, TableScan& scan,
                       const duckdb::TableFilterSet* filters, std::vector<size_t> outputs,
                       bool opaque)
    : context_(context), scan_(scan), outputs_(std::move(outputs)) {
  for (size_t i = 0; i < scan.fields().size(); ++i) readers_.emplace_back(opaque);
  if (filters == nullptr) return;
  for (const auto& [index, filter] : filters->filters) {
    filters_.emplace_back(index, context, *filter, scan.table().schema[scan.fields()[index]].type);
  }
}

void ScanReader::Next(duckdb::DataChunk& chunk) {
  while (passed_count_ < kZoneRows) {
    if (cursor_ == morsel_.end) {
      if (passed_count_ > 0) break;
      if (!StartMorsel()) return;
      continue;
    }
    const Rows zone{cursor_, std::min(kZoneRows, morsel_.end - cursor_)};
    const Rows kept = Select(zone);
    const bool whole = kept.count == zone.count;
    if (whole && passed_count_ > 0) break;
    cursor_ += zone.count;
    if (whole) return Emit(zone, chunk);
    passed_count_ += kept.count;
  }
  const size_t count = std::min(passed_count_, kZoneRows);
  Emit({0, count, passed_.data()}, chunk);
  passed_count_ -= count;
  std::copy_n(passed_.begin() + count, passed_count_, passed_.begin());
}

// False if there are no more. A morsel in which no row can pass starts at its end.
bool ScanReader::StartMorsel() {
  if (context_.interrupted) throw duckdb::InterruptException();
  std::optional<TableScan::Morsel> next = scan_.NextMorsel();
  if (!next) return false;
  morsel_ = *std::move(next);
  columns_.assign(scan_.fields().size(), nullptr);
  cursor_ = morsel_.end;
  if (!MayPass(*morsel_.piece)) return true;
  for (Filter& filter : filters_) filter.rule.Open(Load(filter.index));
  cursor_ = morsel_.begin;
  return true;
}

bool ScanReader::MayPass(const plan::Piece& piece) {
  return std::all_of(filters_.begin(), filters_.end(), [&](Filter& filter) {
    const auto statistics = PieceStatistics(scan_.table(), piece, scan_.fields()[filter.index]);
    return !statistics || filter.rule.MayPass(*statistics);
  });
}

const ScanColumn& ScanReader::Load(size_t index) {
  if (columns_[index] == nullptr) columns_[index] = OrRaise(scan_.Load(morsel_, index));
  return *columns_[index];
}

// The rows of `zone` that pass. Unless all do, they are listed after those in `passed_`.
Rows ScanReader::Select(Rows zone) {
  bool masked = !morsel_.piece->deleted.empty();
  for (Filter& filter : filters_) {
    filter.verdict = filter.rule.Judge(zone.begin);
    if (filter.verdict == Verdict::kNone) return {};
    masked |= filter.verdict == Verdict::kSome;
  }
  rows_read_ += zone.count;
  Rows rows = zone;
  if (masked) {
    KeepLive(zone);
    for (const Filter& filter : filters_) {
      if (filter.verdict == Verdict::kSome) filter.rule.Apply(zone, keep_.data());
    }
    uint32_t* listed = passed_.data() + passed_count_;
    const size_t count = ListKept(keep_.data(), zone.begin, zone.count, listed);
    if (count < zone.count) rows = {0, count, listed};
  }
  for (Sieve& sieve : sieves_) rows = Sift(sieve, rows);
  for (Filter& filter : filters_) {
    duckdb::ExpressionExecutor* expression = filter.rule.expression();
    if (expression != nullptr && rows.count > 0) rows = Evaluate(filter, *expression, rows);
  }
  return rows;
}

Rows ScanReader::Sift(Sieve& sieve, Rows rows) {
  constexpr size_t kTrialRows = 4 * kZoneRows;
  constexpr size_t kRestingZones = 256;
  if (sieve.zones_to_skip > 0) {
    --sieve.zones_to_skip;
    return rows;
  }
  if (rows.count == 0) return rows;
  const ScanColumn& column = Load(sieve.index);
  if (column.form == Form::kDictionary || column.keys.form == Keys::Form::kNone) return rows;
  std::array<int64_t, kZoneRows> values;
  Expand(column.keys, rows, column.base, column.step, values.data());
  uint32_t* listed = passed_.data() + passed_count_;
  const size_t count = sieve.filter->Keep(values.data(), rows, listed);
  sieve.rows_seen += rows.count;
  sieve.rows_kept += count;
  if (sieve.rows_seen >= kTrialRows) {
    if (sieve.rows_kept * 5 > sieve.rows_seen * 2) sieve.zones_to_skip = kRestingZones;
    sieve.rows_seen = sieve.rows_kept = 0;
  }
  return count == rows.count ? rows : Rows{0, count, listed};
}

// Sets `keep_` for the rows of `zone` that are not deleted.
void ScanReader::KeepLive(Rows zone) {
  const storage::RowSet& deleted = morsel_.piece->deleted;
  if (!deleted.empty()) deleted.Complement(zone.begin, zone.count, live_);
  const size_t filled = deleted.empty() || live_.size() == zone.count ? zone.count : 0;
  std::fill_n(keep_.begin(), filled, 1);
  std::fill(keep_.begin() + filled, keep_.end(), 0);
  if (filled > 0) return;
  for (const uint32_t row : live_) keep_[row] = 1;
}

Rows ScanReader::Evaluate(Filter& filter, duckdb::ExpressionExecutor& expression, Rows rows) {
  const ScanColumn& column = Load(filter.index);
  if (filter.input.ColumnCount() == 0) {
    filter.input.Initialize(context_, {EngineType(column.values.type)});
    selected_.Initialize(kZoneRows);
  }
  filter.input.Reset();
  filter.input.SetCardinality(rows.count);
  readers_[filter.index].Read(column, rows, filter.input.data[0]);
  const size_t count = expression.SelectExpression(filter.input, selected_);
  if (count == rows.count) return rows;
  uint32_t* selected = selected_.data();
  if (!std::is_sorted(selected, selected + count)) std::sort(selected, selected + count);
  uint32_t* listed = passed_.data() + passed_count_;
  for (size_t i = 0; i < count; ++i) listed[i] = rows[selected[i]];
  return {0, count, listed};
}

void ScanReader::Emit(Rows rows, duckdb::DataChunk& chunk) {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (outputs_[i] < readers_.size()) {
      readers_[outputs_[i]].Read(Load(outputs_[i]), rows, chunk.data[i]);
    } else {
      chunk.data[i].SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
      duckdb::ConstantVector::SetNull(chunk.data[i], true);
    }
  }
  chunk.SetCardinality(rows.count);
}

}  // namespace tarn::engine
