// CAST, and the text forms that the loaders and the wire share with it.
#pragma once

#include <string>
#include <string_view>

#include "values/column_builder.h"
#include "values/kernel.h"
#include "values/schema.h"
#include "values/value.h"

namespace tarn {

// The one-argument kernel of CAST(`from` AS `to`), or nullptr where GoogleSQL has no such cast.
// ARRAY to ARRAY casts each element, though only implicit conversions of literals may use that.
// Text without a zone is read, and a TIMESTAMP written, in UTC.
Kernel FindCast(const Type& from, const Type& to);

// The kernel of CAST(`from` AS `to` FORMAT f AT TIME ZONE z), or nullptr. It takes the value, f
// and z.
Kernel FindFormatCast(const Type& from, const Type& to);

Result<Value> CastValue(const Value& value, const Type& to);
Result<Column> CastColumn(const Column& column, const Type& to);

// Appends `text` read as `out.type()`, as CAST from STRING reads it. It also takes the types that
// only literals and parameters spell as text: JSON, GEOGRAPHY (WKT or GeoJSON) and RANGE.
Status AppendParsed(ColumnBuilder& out, std::string_view text);
Result<Value> ParseValue(const Type& type, std::string_view text);

// Appends what CAST AS STRING gives for a non-NULL scalar. Also JSON and GEOGRAPHY (WKT).
void AppendAsString(std::string& out, Cell cell);

// `column` as a column declared `field` stores it, at every depth: decimals rounded to their
// scale, and an error that names the field for a length, a precision or NOT NULL that is broken,
// or a NULL element in an array. A NULL array becomes an empty one. Shares what it need not change.
Result<Column> ConformToField(const Column& column, const Field& field);

}  // namespace tarn
