// DuckDB's aggregate functions, run on states that lie in Tarn's own tables.
#pragma once

#include "duckdb/function/aggregate_function.hpp"
#include "engine/duckdb/operators/packed_rows.h"

namespace tarn::engine {

// A call whose state is a few words that hold no pointer.
struct PlainAggregate {
  // `arguments` are columns of chunks with these `types`. Nothing if the state is not plain.
  static std::optional<PlainAggregate> Make(const duckdb::AggregateFunction& function,
                                            duckdb::FunctionData* bind_data,
                                            std::span<const duckdb::LogicalType> types,
                                            std::vector<size_t> arguments);

  duckdb::AggregateFunction function;
  duckdb::FunctionData* bind_data;
  std::vector<size_t> arguments;
  std::vector<Word> fresh_state;
  size_t offset = 0;  // of the state, in words from the pointers below
};

// Takes up to kZoneRows states at a time, and goes through them in order. For one thread.
class AggregateRunner {
 public:
  explicit AggregateRunner(duckdb::ClientContext& context);

  // Adds each row of `chunk` to its state.
  void Update(const PlainAggregate& call, duckdb::DataChunk& chunk, Word* const* states);
  void Merge(const PlainAggregate& call, std::span<Word* const> from, Word* const* into);
  void Finish(const PlainAggregate& call, std::span<Word* const> states, duckdb::Vector& result);

 private:
  duckdb::ArenaAllocator arena_;
  duckdb::Vector sources_{duckdb::LogicalType::POINTER};
  duckdb::Vector targets_{duckdb::LogicalType::POINTER};
};

}  // namespace tarn::engine
