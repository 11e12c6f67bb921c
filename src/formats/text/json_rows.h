// JSON objects as rows of a table: for newline-delimited files and for tabledata.insertAll.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "formats/source.h"
#include "formats/text/values.h"

namespace tarn::formats {

struct RowError {
  std::string location;  // the field at fault, as "a.b[2].c"; empty if it is the whole row
  std::string message;
};

// Members match fields by name, in any letter case. Not thread-safe.
class JsonRowReader {
 public:
  // What a JSON string means in a column of type JSON.
  enum class JsonStrings {
    kAreValues,     // itself, as in files
    kHoldJsonText,  // the JSON that it spells, as in insertAll
  };

  // Of `options` it uses `values` and `ignore_unknown_values`. They and `schema` must outlive it.
  JsonRowReader(const Schema& schema, const SourceOptions& options, JsonStrings strings,
                std::span<const Habits> habits = {});
  ~JsonRowReader();

  // Adds the row that the text `object` holds, or else says why not and adds nothing.
  std::optional<RowError> Append(std::string_view object);
  // For each top-level field, whether the last row named it. One that it did not is NULL or empty.
  const std::vector<bool>& named() const;

  // The rows so far. The reader is empty again afterwards.
  Batch Finish();
  Findings& findings();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tarn::formats
