// Runs lowered SQL on tables made in memory.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "engine/duckdb/execution.h"
#include "values/column_builder.h"

namespace tarn::engine {

// `append` adds the value of one row.
inline Column MakeColumn(const Type& type, size_t rows,
                         const std::function<void(ColumnBuilder&, size_t)>& append) {
  ColumnBuilder builder(type, rows);
  for (size_t row = 0; row < rows; ++row) append(builder, row);
  return builder.Finish();
}

inline Column Counting(size_t rows, int64_t first = 0) {
  return MakeColumn(TypeKind::kInt64, rows, [&](ColumnBuilder& out, size_t row) {
    out.AppendInteger(first + static_cast<int64_t>(row));
  });
}

// Like a segment: it is cached and has statistics. A field's id is its position.
class TestSource final : public ColumnSource {
 public:
  explicit TestSource(std::vector<Column> columns) : columns_(std::move(columns)) {
    static int made = 0;
    key_ = std::to_string(++made);
    for (const Column& column : columns_) statistics_.push_back(ComputeStatistics(column));
  }

  size_t rows() const override { return columns_[0].size; }
  std::string_view cache_key() const override { return key_; }
  Result<DecodedColumn> Read(const Field& field) const override {
    ++reads;
    return DecodedColumn{columns_[field.id]};
  }
  std::optional<ColumnStatistics> Statistics(const Field& field) const override {
    return statistics_[field.id];
  }

  mutable std::atomic<int> reads = 0;

 private:
  std::vector<Column> columns_;
  std::vector<ColumnStatistics> statistics_;
  std::string key_;
};

// A table of these columns, cut into pieces of `piece_rows`.
inline std::shared_ptr<plan::ScanTable> MakeTable(const std::vector<Column>& columns,
                                                  size_t piece_rows = SIZE_MAX) {
  auto table = std::make_shared<plan::ScanTable>();
  table->name = "p.d.t";
  for (const Column& column : columns) {
    const auto id = static_cast<int32_t>(table->schema.size());
    table->schema.push_back({.name = Format("f{}", id), .type = column.type, .id = id});
  }
  const Batch all{columns[0].size, columns};
  for (size_t begin = 0, rows = 0; begin < all.rows; begin += rows) {
    rows = std::min(piece_rows, all.rows - begin);
    table->pieces.push_back({.source = std::make_shared<TestSource>(all.Slice(begin, rows).columns),
                             .first_row_id = static_cast<int64_t>(begin)});
  }
  return table;
}

// Scan slots for all the columns of each of `tables`.
inline Lowered Over(const std::vector<std::shared_ptr<plan::ScanTable>>& tables, std::string sql) {
  Lowered query{.sql = std::move(sql)};
  for (const auto& table : tables) {
    query.scans.push_back({table});
    for (size_t i = 0; i < table->schema.size(); ++i) query.scans.back().fields.push_back(i);
  }
  return query;
}

class TestEngine {
 public:
  explicit TestEngine(size_t memory_limit = size_t{1} << 30, std::string spill_folder = "")
      : memory(memory_limit), database_({kThreads, std::move(spill_folder)}, memory, cache) {}

  Result<Profile> Run(const Lowered& query, const std::vector<Type>& types, const BatchSink& sink,
                      const RunOptions& options = {}) {
    return Execute(database_, workers_, query, types, options, sink);
  }

  // The query's one column.
  Result<Column> Fetch(const Lowered& query, const Type& type) {
    ColumnBuilder rows(type);
    TARN_CHECK(Run(query, {type}, [&](const Batch& batch) {
      rows.AppendColumn(batch.columns[0]);
      return Ok();
    }));
    return rows.Finish();
  }

  // The query's one column, an INT64 without NULLs. It must succeed.
  std::vector<int64_t> Integers(const Lowered& query) {
    const Result<Column> column = Fetch(query, TypeKind::kInt64);
    if (column.ok()) return {column->As<int64_t>(), column->As<int64_t>() + column->size};
    ADD_FAILURE() << query.sql << ": " << column.error().message;
    return {};
  }

  Error Failure(const Lowered& query) {
    const Result<Column> column = Fetch(query, TypeKind::kInt64);
    return column.ok() ? Error{.message = "it succeeded"} : column.error();
  }

  MemoryBudget memory;
  ColumnCache cache{memory};

 private:
  static constexpr int kThreads = 3;

  Database database_;
  Workers workers_{kThreads, [](bool /*idle*/) {}};
};

using Integers = std::vector<int64_t>;

}  // namespace tarn::engine
