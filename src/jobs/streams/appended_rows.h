// The rows of one append to a write stream, on their way from the wire to the table's columns.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jobs/context.h"

namespace tarn::jobs {

// By the row's position in its request.
using RowErrors = std::map<size_t, std::string>;

// The pseudocolumns of change data capture. Both are STRING.
inline constexpr std::string_view kChangeType = "_CHANGE_TYPE";
inline constexpr std::string_view kChangeSequenceNumber = "_CHANGE_SEQUENCE_NUMBER";

struct DecodedRows {
  size_t rows = 0;
  // For each column of the table: its values, if the writer's schema has it.
  std::vector<std::optional<Column>> columns;
  std::optional<Column> change_types;
  std::optional<Column> sequence_numbers;
  RowErrors errors;  // if there are any, the rest means nothing
};

// Decodes a request's rows for a table's schema. A field that the table lacks is `badRequest`.
using RowDecoder = std::function<Result<DecodedRows>(const Schema& schema)>;
// Whether a missing value in the named column stands for the column's default, or for NULL.
using WantsDefault = std::function<bool(const std::string& column)>;

Error ExtraField(std::string_view name);

// `schema` and `rows` are Arrow IPC messages.
Result<DecodedRows> DecodeArrowRows(std::string_view schema, std::string_view rows,
                                    const Schema& table);

// The rows with all of `schema`'s columns, their defaults filled in. Rows that break a column's
// limits are added to `errors`.
Result<Batch> CompleteRows(Context& context, const Schema& schema, const DecodedRows& decoded,
                           const WantsDefault& wants_default, RowErrors& errors);

}  // namespace tarn::jobs
