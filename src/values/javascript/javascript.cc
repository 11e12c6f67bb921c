#include "values/javascript/javascript.h"

#include <optional>

#include "values/javascript/interpreter.h"
#include "values/row_kernel.h"

namespace tarn {
namespace {

// An expression whose value is the function.
std::string FunctionText(const JavaScriptSource& source) {
  return Format("(function({}) {{{}\n}})", Join(source.parameters, ", "), source.body);
}

// What an aggregate's module must export. A group is aggregated in one piece, so merge is not
// called.
enum Step : size_t { kInitialState, kAggregate, kMerge, kFinalize };
constexpr const char* kSteps[] = {"initialState", "aggregate", "merge", "finalize"};

// The function as one call site has loaded it on one thread.
class LoadedFunction {
 public:
  explicit LoadedFunction(const JavaScriptSource& source)
      : interpreter_(source.name, source.aggregate), aggregate_(source.aggregate) {}

  Status Load(const JavaScriptSource& source) {
    interpreter_.Begin();
    if (aggregate_) {
      TARN_TRY(functions_, interpreter_.Import(source.body, kSteps));
      return Ok();
    }
    for (const std::string& library : source.libraries) TARN_CHECK(interpreter_.Evaluate(library));
    TARN_TRY(JsValue function, interpreter_.Evaluate(FunctionText(source)));
    functions_.push_back(std::move(function));
    return Ok();
  }

  Status AppendResult(ColumnBuilder& out, std::span<const KernelArgument> arguments, size_t row) {
    TARN_TRY(const JsValue result,
             aggregate_ ? Aggregate(arguments[0][row], Rest(arguments.subspan(1), row))
                        : Call(0, nullptr, {}, Rest(arguments, row)));
    return interpreter_.AppendTo(out, result);
  }

 private:
  Result<JsValue> Aggregate(Cell group, const Rest& constants) {
    TARN_TRY(const JsValue state, Call(kInitialState, nullptr, {}, constants));
    for (size_t i = 0; !group.is_null() && i < group.length(); ++i) {
      TARN_CHECK(Call(kAggregate, &state, group[i], constants));
    }
    return Call(kFinalize, &state, {}, constants);
  }

  // The arguments are `state` and the fields of `fields`, where there are any, and then `rest`.
  Result<JsValue> Call(size_t function, const JsValue* state, std::optional<Cell> fields,
                       const Rest& rest) {
    interpreter_.Begin();
    arguments_.clear();
    if (state != nullptr) arguments_.push_back(interpreter_.Copy(*state));
    const size_t count = fields ? fields->length() : 0;
    for (size_t i = 0; i < count + rest.size(); ++i) {
      TARN_TRY(JsValue value, interpreter_.FromCell(i < count ? (*fields)[i] : rest[i - count]));
      arguments_.push_back(std::move(value));
    }
    return interpreter_.Call(functions_[function], arguments_);
  }

  Interpreter interpreter_;
  bool aggregate_;
  std::vector<JsValue> functions_;  // the one, or an aggregate's steps
  std::vector<JsValue> arguments_;
};

}  // namespace

Result<std::shared_ptr<const void>> CompileJavaScript(JavaScriptSource source) {
  if (source.aggregate && !source.libraries.empty()) {
    return NotImplemented("libraries in JavaScript aggregate functions");
  }
  Interpreter interpreter(source.name, source.aggregate);
  interpreter.Begin();
  for (const std::string& library : source.libraries) TARN_CHECK(interpreter.CheckSyntax(library));
  TARN_CHECK(interpreter.CheckSyntax(source.aggregate ? source.body : FunctionText(source),
                                     source.aggregate));
  return std::make_shared<const JavaScriptSource>(std::move(source));
}

Status CheckJavaScriptType(const Type& type) {
  for (const TypeKind kind : {TypeKind::kTime, TypeKind::kDatetime, TypeKind::kInterval,
                              TypeKind::kRange, TypeKind::kGeography}) {
    if (type.Contains(kind)) {
      return QueryError("JavaScript functions cannot take or return type {}", KindName(kind));
    }
  }
  return Ok();
}

Result<Column> JavaScriptKernel(const KernelCall& call) {
  if (call.state.empty()) {
    const auto& source = *static_cast<const JavaScriptSource*>(call.bound);
    auto loaded = std::make_shared<LoadedFunction>(source);
    TARN_CHECK(loaded->Load(source));
    call.state.push_back(std::move(loaded));
  }
  auto& function = *static_cast<LoadedFunction*>(call.state.front().get());
  ColumnBuilder out(call.result_type, call.rows);
  for (size_t row = 0; row < call.rows; ++row) {
    const Status status = function.AppendResult(out, call.arguments, row);
    if (out.MemoryBytes() > row_kernel::kMaxKernelOutputBytes) {
      return MakeError(Reason::kResourcesExceeded,
                       "Resources exceeded during query execution: a UDF's results are too large");
    }
    if (status.ok()) continue;
    if (!call.safe || !status.Is(Reason::kInvalidQuery)) return status;
    out.Truncate(row);
    out.AppendNull();
  }
  return out.Finish();
}

}  // namespace tarn
