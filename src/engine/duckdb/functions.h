// tarn_constant, tarn_call and tarn_volatile_call, as engine/lowering/lower.h describes them.
#pragma once

namespace duckdb {
class ExtensionLoader;
}

namespace tarn::engine {

void RegisterScalarFunctions(duckdb::ExtensionLoader& loader);

}  // namespace tarn::engine
