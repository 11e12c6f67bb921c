// Writing CSV and newline-delimited JSON as BigQuery exports them.
#pragma once

#include <memory>
#include <string>

#include "formats/file_options.h"
#include "values/schema.h"

namespace tarn::formats {

// `codec` is kNone or kGzip. CSV takes no nested or repeated columns.
std::unique_ptr<BatchWriter> WriteCsv(const Schema& schema, std::string delimiter, bool header,
                                      Codec codec, ByteSink sink);
std::unique_ptr<BatchWriter> WriteJsonLines(Schema schema, Codec codec, ByteSink sink);

}  // namespace tarn::formats
