// How Spark holds GoogleSQL's values.
#pragma once

#include <optional>
#include <string>

#include "engine/lowering/term.h"

namespace tarn::engine::spark {

// What in `type` Spark cannot hold with the same meaning, such as "the type INTERVAL".
std::optional<std::string> UnfitPart(const Type& type);

// The type of the same layout that stands for `type` in files and results. Times are INT64s, so
// Spark's zones and calendars never apply; JSON is a STRING; BIGNUMERIC and GEOGRAPHY are BYTES;
// and a STRUCT's fields are f0, f1...
Type CarrierOf(const Type& type);
// `column` as a type that has the same carrier.
Column Relabel(Column column, const Type& type);

// "ARRAY<BIGINT>"
std::string TypeName(const Type& type);
// Text and bytes are spelled in hexadecimal, so that Spark's parser sees nothing of the user's.
std::string LiteralSql(Cell cell);
// `parts` are the elements of an ARRAY or the fields of a STRUCT.
std::string NestedSql(const Type& type, std::span<const std::string> parts);

Term Constant(const Value& value);
Term Record(std::span<const Term> fields);
Term Member(const Term& record, size_t index);

}  // namespace tarn::engine::spark
