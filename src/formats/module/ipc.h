// The module's IpcCodec.
#pragma once

#include "formats/columnar.h"

namespace tarn::formats {

const IpcCodec& ArrowIpc();

}  // namespace tarn::formats
