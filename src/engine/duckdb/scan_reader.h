// One thread's part in a scan: it takes morsels, filters them and hands DuckDB the rows that pass.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "engine/cache/key_filter.h"
#include "engine/cache/table_scan.h"
#include "engine/duckdb/scan_filter.h"

namespace duckdb {
class TableFilterSet;
}

namespace tarn::engine {

// Turns rows of a ScanColumn into a vector, by reference where it can.
class ColumnReader {
 public:
  // With `hide_dictionaries`, DuckDB gets no chance to work through entries that no row uses.
  explicit ColumnReader(bool hide_dictionaries) : hide_dictionaries_(hide_dictionaries) {}

  // `vector` is fresh from a reset chunk. It is valid until the next call.
  void Read(const ScanColumn& column, Rows rows, duckdb::Vector& vector);

 private:
  void ReadDictionary(const ScanColumn& column, Rows rows, duckdb::Vector& vector);

  const bool hide_dictionaries_;
  uint64_t dictionary_id_ = 0;
  std::string dictionary_name_;
  std::optional<duckdb::Vector> dictionary_;
  duckdb::SelectionVector codes_;
};

class ScanReader {
 public:
  // The keys of `filters`, which may be nullptr, and `outputs` are indices into `scan.fields()`.
  // An output past their end is all NULL.
  ScanReader(duckdb::ClientContext& context, TableScan& scan, const duckdb::TableFilterSet* filters,
             std::vector<size_t> outputs, bool opaque);

  // Drops rows whose integer at `index` is not in `filter`, for as long as that drops many.
  void AddKeyFilter(size_t index, std::shared_ptr<const KeyFilter> filter) {
    sieves_.push_back({index, std::move(filter)});
  }

  // Fills `chunk` with rows of one morsel; with none when the table is exhausted.
  void Next(duckdb::DataChunk& chunk);
  size_t morsel_number() const { return morsel_.number; }
  // The rows looked at since the last call.
  size_t TakeRowsRead() { return std::exchange(rows_read_, 0); }

 private:
  struct Filter {
    Filter(size_t column, duckdb::ClientContext& context, const duckdb::TableFilter& filter,
           const Type& type)
        : index(column), rule(context, filter, type) {}

    size_t index;
    ColumnFilter rule;
    ColumnFilter::Verdict verdict{};
    duckdb::DataChunk input;
  };

  struct Sieve {
    size_t index;
    std::shared_ptr<const KeyFilter> filter;
    size_t rows_seen = 0;
    size_t rows_kept = 0;
    size_t zones_to_skip = 0;
  };

  bool StartMorsel();
  bool MayPass(const plan::Piece& piece);
  const ScanColumn& Load(size_t index);
  Rows Select(Rows zone);
  void KeepLive(Rows zone);
  Rows Evaluate(Filter& filter, duckdb::ExpressionExecutor& expression, Rows rows);
  Rows Sift(Sieve& sieve, Rows rows);
  void Emit(Rows rows, duckdb::DataChunk& chunk);

  duckdb::ClientContext& context_;
  TableScan& scan_;
  const std::vector<size_t> outputs_;
  std::deque<Filter> filters_;
  std::vector<Sieve> sieves_;
  std::deque<ColumnReader> readers_;

  TableScan::Morsel morsel_;
  std::vector<const ScanColumn*> columns_;  // of the morsel, or nullptr until needed
  size_t cursor_ = 0;
  size_t rows_read_ = 0;
  // Rows that passed are gathered over several zones, so that chunks stay large.
  std::array<uint32_t, 2 * kZoneRows> passed_;
  size_t passed_count_ = 0;
  std::array<uint8_t, kZoneRows> keep_;
  std::vector<uint32_t> live_;
  duckdb::SelectionVector selected_;
};

}  // namespace tarn::engine
