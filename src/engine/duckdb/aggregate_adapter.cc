#include "engine/duckdb/aggregate_adapter.h"

#include <cstring>

#include "duckdb/function/aggregate_function.hpp"
#include "duckdb/main/extension/extension_loader.hpp"
#include "duckdb/planner/expression.hpp"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/query_slots.h"
#include "engine/duckdb/vectors.h"
#include "values/aggregate/aggregate_kernel.h"

namespace tarn::engine {
namespace {

using duckdb::AggregateFunction;
using duckdb::AggregateInputData;
using duckdb::idx_t;
using duckdb::Vector;

constexpr size_t kEachRow = ~size_t{0};

// Sizing and initializing a state see only the function, and the rest only the bind data.
struct SlotInfo final : duckdb::AggregateFunctionInfo {
  explicit SlotInfo(const CallSlot& slot) : slot(slot) {}
  const CallSlot& slot;
};

struct SlotData final : duckdb::FunctionData {
  explicit SlotData(const CallSlot& slot) : slot(slot) {}
  duckdb::unique_ptr<FunctionData> Copy() const override {
    return duckdb::make_uniq<SlotData>(slot);
  }
  bool Equals(const FunctionData& other) const override {
    return &slot == &other.Cast<SlotData>().slot;
  }
  const CallSlot& slot;
};

const CallSlot& SlotOf(const AggregateInputData& input) {
  return input.bind_data->Cast<SlotData>().slot;
}

// The state of each row, whatever the form of the vector that holds them.
class States {
 public:
  States(Vector& states, idx_t count) { states.ToUnifiedFormat(count, format_); }
  std::byte* operator[](idx_t row) const {
    return duckdb::UnifiedVectorFormat::GetData<std::byte*>(format_)[format_.sel->get_index(row)];
  }

 private:
  duckdb::UnifiedVectorFormat format_;
};

idx_t StateSize(const AggregateFunction& function) {
  return function.function_info->Cast<SlotInfo>().slot.aggregate->state_bytes;
}

void Initialize(const AggregateFunction& function, duckdb::data_ptr_t state) {
  std::memset(state, 0, StateSize(function));
}

void AddRows(Vector inputs[], const CallSlot& slot, idx_t count, std::byte* const* states,
             size_t state_mask) {
  const size_t arity = slot.argument_types.size();
  // Lending flattens a vector, and the engine goes on using its own.
  std::vector<Vector> views;
  std::vector<Column> columns;
  std::vector<KernelArgument> arguments;
  views.reserve(arity);
  columns.reserve(arity);
  for (size_t i = 0; i < arity; ++i) {
    const bool constant = inputs[i].GetVectorType() == duckdb::VectorType::CONSTANT_VECTOR;
    columns.push_back(
        LendColumn(views.emplace_back(inputs[i]), constant ? 1 : count, slot.argument_types[i]));
    arguments.push_back({&columns.back(), constant ? 0 : kEachRow});
  }
  OrRaise(slot.aggregate->add(arguments, count, states, state_mask, slot.safe));
}

void Update(Vector inputs[], AggregateInputData& input, idx_t /*arity*/, Vector& states,
            idx_t count) {
  Vector flat(states);
  flat.Flatten(count);
  AddRows(inputs, SlotOf(input), count, duckdb::FlatVector::GetData<std::byte*>(flat), kEachRow);
}

void UpdateOne(Vector inputs[], AggregateInputData& input, idx_t /*arity*/,
               duckdb::data_ptr_t state, idx_t count) {
  auto* const only = reinterpret_cast<std::byte*>(state);
  AddRows(inputs, SlotOf(input), count, &only, 0);
}

void Combine(Vector& from, Vector& into, AggregateInputData& input, idx_t count) {
  const CallSlot& slot = SlotOf(input);
  const States sources(from, count);
  const States targets(into, count);
  for (idx_t row = 0; row < count; ++row) {
    OrRaise(slot.aggregate->merge(sources[row], targets[row], slot.safe));
  }
}

void Finalize(Vector& from, AggregateInputData& input, Vector& result, idx_t count, idx_t offset) {
  const CallSlot& slot = SlotOf(input);
  const States states(from, count);
  ColumnBuilder out(slot.result_type, count);
  for (idx_t row = 0; row < count; ++row)
    OrRaise(slot.aggregate->finish(states[row], out, slot.safe));
  WriteColumn(out.Finish(), result, offset);
}

// The bind data may be gone by now.
void Destroy(Vector& from, AggregateInputData& /*input*/, idx_t count) {
  const States states(from, count);
  for (idx_t row = 0; row < count; ++row) FreeHeapState(states[row]);
}

duckdb::unique_ptr<duckdb::FunctionData> Bind(
    duckdb::ClientContext& context, AggregateFunction& function,
    duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& arguments) {
  const CallSlot& slot = FindCallSlot(context, *arguments[0]);
  arguments.erase(arguments.begin());
  function.arguments.clear();
  for (const Type& type : slot.argument_types) function.arguments.push_back(EngineType(type));
  function.varargs = duckdb::LogicalType::INVALID;
  function.return_type = EngineType(slot.result_type);
  function.function_info = duckdb::make_shared_ptr<SlotInfo>(slot);
  if (slot.aggregate->on_heap) function.destructor = Destroy;
  return duckdb::make_uniq<SlotData>(slot);
}

}  // namespace

const CallSlot* FindAggregateSlot(const AggregateFunction& function) {
  const auto* info = dynamic_cast<const SlotInfo*>(function.function_info.get());
  return info == nullptr ? nullptr : &info->slot;
}

void RegisterAggregateAdapter(duckdb::ExtensionLoader& loader) {
  AggregateFunction function("tarn_aggregate", {duckdb::LogicalType::INTEGER},
                             duckdb::LogicalType::ANY, StateSize, Initialize, Update, Combine,
                             Finalize, duckdb::FunctionNullHandling::SPECIAL_HANDLING, UpdateOne,
                             Bind);
  function.varargs = duckdb::LogicalType::ANY;
  loader.RegisterFunction(std::move(function));
}

}  // namespace tarn::engine
