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

// The function as one call site has loaded it on one thread.
class LoadedFunction {
 public:
  explicit LoadedFunction(const JavaScriptSource& source) : interpreter_(source.name) {}

  Status Load(const JavaScriptSource& source) {
    interpreter_.Begin();
    for (const std::string& library : source.libraries) TARN_CHECK(interpreter_.Evaluate(library));
    TARN_TRY(function_, interpreter_.Evaluate(FunctionText(source)));
    return Ok();
  }

  Status AppendResult(ColumnBuilder& out, std::span<const KernelArgument> arguments, size_t row) {
    interpreter_.Begin();
    arguments_.clear();
    for (const KernelArgument& argument : arguments) {
      TARN_TRY(JsValue value, interpreter_.FromCell(argument[row]));
      arguments_.push_back(std::move(value));
    }
    TARN_TRY(const JsValue result, interpreter_.Call(*function_, arguments_));
    return interpreter_.AppendTo(out, result);
  }

 private:
  Interpreter interpreter_;
  std::optional<JsValue> function_;
  std::vector<JsValue> arguments_;
};

}  // namespace

Result<std::shared_ptr<const void>> CompileJavaScript(JavaScriptSource source) {
  Interpreter interpreter(source.name);
  interpreter.Begin();
  for (const std::string& library : source.libraries) TARN_CHECK(interpreter.CheckSyntax(library));
  TARN_CHECK(interpreter.CheckSyntax(FunctionText(source)));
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
