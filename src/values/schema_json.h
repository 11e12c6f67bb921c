// Schemas and types as BigQuery's REST API writes them.
#pragma once

#include "base/json.h"
#include "values/schema.h"

namespace tarn {

// From and to a TableSchema, `{"fields": [...]}`. Field ids are not part of it.
// Parsing checks types, modes and limits, but not names: see catalog's ValidateSchema.
Result<Schema> SchemaFromJson(const JsonObject& table_schema);
JsonObject SchemaToJson(const Schema& schema);

// From a QueryParameterType (`type`, `arrayType`, `structTypes`, `rangeElementType`).
Result<Type> TypeFromParameterJson(const JsonObject& parameter_type);

// From and to a StandardSqlDataType (`typeKind`, `arrayElementType`, `structType`).
Result<Type> TypeFromStandardSqlJson(const JsonObject& data_type);
JsonObject TypeToStandardSqlJson(const Type& type);

}  // namespace tarn
