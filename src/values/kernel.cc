#include "values/kernel.h"

namespace tarn {

Result<Value> Invoke(Kernel kernel, std::span<const Value> arguments, const Type& result_type,
                     bool safe, const void* bound) {
  std::vector<KernelArgument> constants;
  for (const Value& argument : arguments) constants.push_back({&argument.column(), 0});
  KernelState state;
  TARN_TRY(Column result, kernel({constants, 1, result_type, safe, state, bound}));
  return Value(std::move(result));
}

Error ValueTooLarge() {
  return QueryError("Output exceeds the maximum allowed size of {} MB", kMaxValueBytes >> 20);
}

}  // namespace tarn
