#include "formats/columnar.h"

#include "base/system.h"

namespace tarn::formats {

Result<const ArrowModule*> ArrowModule::Load() {
  static const Result<void*> kEntry = LoadModuleSymbol("arrow", "TarnArrowModule");
  TARN_CHECK(kEntry.status());
  return reinterpret_cast<const ArrowModule* (*)()>(*kEntry)();
}

}  // namespace tarn::formats
