#include "engine/duckdb/functions.h"

#include <algorithm>
#include <atomic>

#include "duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp"
#include "duckdb/execution/expression_executor_state.hpp"
#include "duckdb/main/extension/extension_loader.hpp"
#include "duckdb/planner/expression/bound_constant_expression.hpp"
#include "duckdb/planner/expression/bound_function_expression.hpp"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/query_slots.h"
#include "engine/duckdb/vectors.h"
#include "engine/workers.h"
#include "values/kernel.h"

namespace tarn::engine {
namespace {

using duckdb::DictionaryVector;
using duckdb::LogicalType;
using duckdb::Vector;
using duckdb::VectorType;
using Arguments = duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>;

// A call's bind data: the slot that it names.
template <typename Slot>
struct BoundSlot final : duckdb::FunctionData {
  explicit BoundSlot(const Slot& named) : slot(named) {}
  duckdb::unique_ptr<FunctionData> Copy() const override {
    return duckdb::make_uniq<BoundSlot>(slot);
  }
  bool Equals(const FunctionData& other) const override {
    return &slot == &other.Cast<BoundSlot>().slot;
  }

  static const Slot& Of(const duckdb::Expression& call) {
    return call.Cast<duckdb::BoundFunctionExpression>().bind_info->Cast<BoundSlot>().slot;
  }

  const Slot& slot;
};

size_t SlotNumber(const duckdb::Expression& slot) {
  return slot.Cast<duckdb::BoundConstantExpression>().value.GetValue<uint64_t>();
}

// ---- tarn_constant ----

duckdb::unique_ptr<duckdb::FunctionData> BindConstant(duckdb::ClientContext& context,
                                                      duckdb::ScalarFunction& function,
                                                      Arguments& arguments) {
  const Value& value = CurrentQuery(context).constants.at(SlotNumber(*arguments[0]));
  function.return_type = EngineType(value.type());
  return duckdb::make_uniq<BoundSlot<Value>>(value);
}

void EvaluateConstant(duckdb::DataChunk& /*input*/, duckdb::ExpressionState& state,
                      Vector& result) {
  ReferenceConstant(BoundSlot<Value>::Of(state.expr).cell(), result);
}

// ---- tarn_call ----

// One call of a kernel, on one thread. Column 0 of its input is the slot number.
class CallSite final : public duckdb::FunctionLocalState {
 public:
  explicit CallSite(const duckdb::BoundFunctionExpression& call)
      : slot_(BoundSlot<CallSlot>::Of(call)),
        volatile_(call.function.stability == duckdb::FunctionStability::VOLATILE),
        columns_(slot_.argument_types.size()),
        arguments_(slot_.argument_types.size()) {
    // A vector that is constant in one chunk may hold another value in the next.
    const auto varies = [](const auto& argument) {
      return argument->GetExpressionClass() != duckdb::ExpressionClass::BOUND_CONSTANT;
    };
    unary_ = !volatile_ && std::count_if(call.children.begin(), call.children.end(), varies) == 1;
  }

  void Evaluate(duckdb::DataChunk& input, Vector& result) {
    Workers::GiveWay();
    size_t varying = 0;
    size_t last_varying = 0;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      Vector& argument = input.data[i + 1];
      if (argument.GetVectorType() == VectorType::CONSTANT_VECTOR) {
        Lend(i, argument, 1, 0);
      } else {
        ++varying;
        last_varying = i;
        arguments_[i].row_mask = ~size_t{0};
      }
    }
    if (varying == 0 && !volatile_) {
      const Column value = OrRaise(Call(1));
      return ReferenceConstant({value, 0}, result);
    }
    if (varying == 1 && unary_ && MapDictionary(last_varying, input, result)) return;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (!arguments_[i].constant()) Lend(i, input.data[i + 1], input.size(), ~size_t{0});
    }
    ReferenceColumn(OrRaise(Call(input.size())), 0, input.size(), result);
  }

 private:
  // The kernel's value for each entry of the dictionary that its argument last had.
  struct MappedDictionary {
    std::string input_id;
    size_t rows_seen = 0;
    bool failed = false;
    std::optional<Vector> entries;
    std::string id;
  };

  void Lend(size_t index, Vector& vector, size_t rows, size_t row_mask) {
    columns_[index] = LendColumn(vector, rows, slot_.argument_types[index]);
    arguments_[index] = {&columns_[index], row_mask};
  }

  Result<Column> Call(size_t rows) {
    return slot_.kernel(
        {arguments_, rows, slot_.result_type, slot_.safe, state_, slot_.bound.get()});
  }

  // Runs the kernel once for each entry of a dictionary, as soon as that is no more work than the
  // rows seen so far. An entry may belong only to rows that were filtered out, so a failure is not
  // reported: the rows are then evaluated one by one.
  bool MapDictionary(size_t index, duckdb::DataChunk& input, Vector& result) {
    Vector& coded = input.data[index + 1];
    if (coded.GetVectorType() != VectorType::DICTIONARY_VECTOR || result.GetType().IsNested() ||
        DictionaryVector::DictionaryId(coded).empty()) {
      return false;
    }
    if (mapped_.input_id != DictionaryVector::DictionaryId(coded)) {
      mapped_.input_id = DictionaryVector::DictionaryId(coded);
      mapped_.rows_seen = 0;
      mapped_.failed = false;
      mapped_.entries.reset();
    }
    const size_t size = DictionaryVector::DictionarySize(coded).GetIndex();
    mapped_.rows_seen += input.size();
    if (!mapped_.entries && !mapped_.failed && mapped_.rows_seen >= size) {
      Lend(index, DictionaryVector::Child(coded), size, ~size_t{0});
      MapEntries(size, result.GetType());
    }
    if (!mapped_.entries) return false;
    result.Dictionary(*mapped_.entries, size, DictionaryVector::SelVector(coded), input.size());
    DictionaryVector::SetDictionaryId(result, mapped_.id);
    return true;
  }

  void MapEntries(size_t size, const LogicalType& type) {
    static std::atomic<uint64_t> next_id = 0;
    const Result<Column> entries = Call(size);
    mapped_.failed = !entries.ok();
    if (mapped_.failed) return;
    ReferenceColumn(*entries, 0, size, mapped_.entries.emplace(type, nullptr));
    mapped_.id = "f" + std::to_string(next_id++);
  }

  const CallSlot& slot_;
  const bool volatile_;
  bool unary_;  // its value depends on one argument alone
  KernelState state_;
  std::vector<Column> columns_;
  std::vector<KernelArgument> arguments_;
  MappedDictionary mapped_;
};

duckdb::unique_ptr<duckdb::FunctionData> BindCall(duckdb::ClientContext& context,
                                                  duckdb::ScalarFunction& function,
                                                  Arguments& arguments) {
  const CallSlot& slot = FindCallSlot(context, *arguments[0]);
  if (slot.kernel == nullptr || arguments.size() != slot.argument_types.size() + 1) {
    throw duckdb::InternalException("A call does not match its slot");
  }
  // DuckDB casts the arguments to these, so a kernel never sees another layout.
  for (const Type& type : slot.argument_types) function.arguments.push_back(EngineType(type));
  function.return_type = EngineType(slot.result_type);
  return duckdb::make_uniq<BoundSlot<CallSlot>>(slot);
}

duckdb::unique_ptr<duckdb::FunctionLocalState> StartCall(
    duckdb::ExpressionState& /*state*/, const duckdb::BoundFunctionExpression& call,
    duckdb::FunctionData* /*bind_data*/) {
  return duckdb::make_uniq<CallSite>(call);
}

void EvaluateCall(duckdb::DataChunk& input, duckdb::ExpressionState& state, Vector& result) {
  auto& site = duckdb::ExecuteFunctionState::GetFunctionState(state)->Cast<CallSite>();
  if (input.size() > 0) site.Evaluate(input, result);
}

duckdb::ScalarFunction CallFunction(const char* name, duckdb::FunctionStability stability) {
  duckdb::ScalarFunction call(name, {LogicalType::ANY}, LogicalType::ANY, EvaluateCall, BindCall);
  call.varargs = LogicalType::ANY;
  call.init_local_state = StartCall;
  call.null_handling = duckdb::FunctionNullHandling::SPECIAL_HANDLING;
  call.stability = stability;
  // Or DuckDB would run it on rows that a filter, a condition or a deletion keeps from it.
  call.errors = duckdb::FunctionErrors::CAN_THROW_RUNTIME_ERROR;
  return call;
}

}  // namespace

const CallSlot& FindCallSlot(duckdb::ClientContext& context, const duckdb::Expression& slot) {
  return CurrentQuery(context).calls.at(SlotNumber(slot));
}

void RegisterScalarFunctions(duckdb::ExtensionLoader& loader) {
  duckdb::ScalarFunction constant("tarn_constant", {LogicalType::ANY}, LogicalType::ANY,
                                  EvaluateConstant, BindConstant);
  constant.null_handling = duckdb::FunctionNullHandling::SPECIAL_HANDLING;
  loader.RegisterFunction(constant);
  loader.RegisterFunction(CallFunction("tarn_call", duckdb::FunctionStability::CONSISTENT));
  loader.RegisterFunction(CallFunction("tarn_volatile_call", duckdb::FunctionStability::VOLATILE));
  // A lambda may call a kernel, which DuckDB does not look for.
  for (const char* name : {"list_transform", "list_filter"}) {
    for (duckdb::ScalarFunction& overload : loader.GetFunction(name).functions.functions) {
      overload.errors = duckdb::FunctionErrors::CAN_THROW_RUNTIME_ERROR;
    }
  }
}

}  // namespace tarn::engine
