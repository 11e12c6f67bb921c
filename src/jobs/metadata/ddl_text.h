// Resources as the DDL that would make them again.
#pragma once

#include <string>

#include "catalog/table.h"
#include "sql/environment.h"

namespace tarn::jobs::metadata {

// A column's type with its limits and its nested NOT NULLs: "ARRAY<STRUCT<a STRING(3)>>".
std::string TypeText(const Field& field);
// Of a routine's parameter or result. A table's is TABLE<...>.
std::string TypeText(const std::optional<Type>& type, bool table);

std::string SchemaDdl(const catalog::DatasetName& name, const JsonObject& document);
std::string TableDdl(const catalog::Table& table);
std::string RoutineDdl(const catalog::TableName& name, const sql::Routine& routine,
                       const JsonObject& document);

// "FUNCTION", "AGGREGATE FUNCTION", "TABLE FUNCTION" or "PROCEDURE".
std::string_view RoutineKindName(sql::Routine::Kind kind);
// "IN", "OUT" or "INOUT"; empty for the parameter of a function.
std::string_view ModeName(const sql::Routine& routine, const sql::Routine::Parameter& parameter);

}  // namespace tarn::jobs::metadata
