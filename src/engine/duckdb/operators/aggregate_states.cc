#include "engine/duckdb/operators/aggregate_states.h"

#include <algorithm>

namespace tarn::engine {
namespace {

duckdb::Vector& Point(const PlainAggregate& call, std::span<Word* const> states,
                      duckdb::Vector& pointers) {
  std::ranges::transform(states, reinterpret_cast<Word**>(pointers.GetData()),
                         [offset = call.offset](Word* state) { return state + offset; });
  return pointers;
}

}  // namespace

std::optional<PlainAggregate> PlainAggregate::Make(const duckdb::AggregateFunction& function,
                                                   duckdb::FunctionData* bind_data,
                                                   std::span<const duckdb::LogicalType> types,
                                                   std::vector<size_t> arguments) {
  const auto is_fixed = [](const duckdb::LogicalType& type) {
    return duckdb::TypeIsConstantSize(type.InternalType());
  };
  const bool keeps_values =
      function.name != "count" &&
      !std::ranges::all_of(arguments, is_fixed, [&](size_t column) { return types[column]; });
  if (keeps_values || function.destructor != nullptr || function.update == nullptr ||
      function.combine == nullptr || !is_fixed(function.return_type)) {
    return std::nullopt;
  }
  std::vector<Word> state((function.state_size(function) + sizeof(Word) - 1) / sizeof(Word));
  function.initialize(function, reinterpret_cast<duckdb::data_ptr_t>(state.data()));
  return PlainAggregate{function, bind_data, std::move(arguments), std::move(state)};
}

AggregateRunner::AggregateRunner(duckdb::ClientContext& context)
    : arena_(duckdb::Allocator::Get(context)) {}

void AggregateRunner::Update(const PlainAggregate& call, duckdb::DataChunk& chunk,
                             Word* const* states) {
  std::vector<duckdb::Vector> inputs;
  inputs.reserve(call.arguments.size());
  for (const size_t column : call.arguments) inputs.emplace_back(chunk.data[column]);
  duckdb::AggregateInputData data(call.bind_data, arena_);
  call.function.update(inputs.data(), data, inputs.size(),
                       Point(call, {states, chunk.size()}, targets_), chunk.size());
}

void AggregateRunner::Merge(const PlainAggregate& call, std::span<Word* const> from,
                            Word* const* into) {
  duckdb::AggregateInputData data(call.bind_data, arena_);
  call.function.combine(Point(call, from, sources_), Point(call, {into, from.size()}, targets_),
                        data, from.size());
}

void AggregateRunner::Finish(const PlainAggregate& call, std::span<Word* const> states,
                             duckdb::Vector& result) {
  duckdb::AggregateInputData data(call.bind_data, arena_);
  call.function.finalize(Point(call, states, sources_), data, result, states.size(), 0);
}

}  // namespace tarn::engine
