#include "jobs/ddl/options.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "jobs/query.h"
#include "jobs/query_environment.h"
#include "jobs/script/scoped_value.h"
#include "sql/analyzer/analyzer.h"
#include "sql/tree_walk.h"
#include "values/cast.h"
#include "values/text/literal.h"

namespace tarn::jobs {
namespace {

// An option's SQL type, and how the document spells it.
enum class Form {
  kString,
  kWord,  // a string in upper case
  kBool,
  kInteger,
  kDays,     // FLOAT64, stored as milliseconds
  kMinutes,  // likewise
  kTimestamp,
  kInterval,
  kStrings,
  kLabels,
};

// A set of OptionsOf.
using Owners = unsigned;
constexpr Owners Of(OptionsOf owner) { return 1U << static_cast<unsigned>(owner); }
constexpr Owners kSchema = Of(OptionsOf::kSchema);
constexpr Owners kTable = Of(OptionsOf::kTable);
constexpr Owners kExternal = Of(OptionsOf::kExternalTable);
constexpr Owners kView = Of(OptionsOf::kView);
constexpr Owners kMaterialized = Of(OptionsOf::kMaterializedView);
constexpr Owners kColumn = Of(OptionsOf::kColumn);
constexpr Owners kFunction = Of(OptionsOf::kFunction);
constexpr Owners kProcedure = Of(OptionsOf::kProcedure);
constexpr Owners kIndex = Of(OptionsOf::kSearchIndex);
constexpr Owners kVectorIndex = Of(OptionsOf::kVectorIndex);
constexpr Owners kCapacity = Of(OptionsOf::kCapacity);
constexpr Owners kReservation = Of(OptionsOf::kReservation);
constexpr Owners kAssignment = Of(OptionsOf::kAssignment);
constexpr Owners kFiles = Of(OptionsOf::kFiles);
constexpr Owners kAnyTable = kTable | kExternal | Of(OptionsOf::kSnapshot) | kView | kMaterialized;
// Describes files: its member is within an external table's externalDataConfiguration.
constexpr Owners kSource = kExternal | kFiles;

struct OptionSpec {
  std::string_view name;
  Owners owners;
  Form form = Form::kString;
  std::string_view member;  // a dotted path; empty if Tarn does not have the option
};

using enum Form;
constexpr OptionSpec kOptions[] = {
    {"default_partition_expiration_days", kSchema, kDays, "defaultPartitionExpirationMs"},
    {"default_table_expiration_days", kSchema, kDays, "defaultTableExpirationMs"},
    {"partition_expiration_days", kTable | kMaterialized, kDays, "timePartitioning.expirationMs"},
    {"expiration_timestamp", kAnyTable, kTimestamp, "expirationTime"},
    {"friendly_name", kSchema | kAnyTable, kString, "friendlyName"},
    {"description", kSchema | kAnyTable | kColumn | kFunction | kProcedure, kString, "description"},
    {"labels", kSchema | kAnyTable | kReservation, kLabels, "labels"},
    {"location", kSchema, kString, "location"},
    {"max_time_travel_hours", kSchema, kInteger, "maxTimeTravelHours"},
    {"storage_billing_model", kSchema, kWord, "storageBillingModel"},
    {"is_case_insensitive", kSchema, kBool, "isCaseInsensitive"},
    {"default_rounding_mode", kSchema | kTable, kWord, "defaultRoundingMode"},
    {"require_partition_filter", kTable | kMaterialized, kBool, "requirePartitionFilter"},
    {"max_staleness", kTable | kExternal | kMaterialized, kInterval, "maxStaleness"},
    {"enable_change_history", kTable, kBool, "enableChangeHistory"},
    {"enable_fine_grained_mutations", kTable, kBool, "enableFineGrainedMutations"},
    {"enable_refresh", kMaterialized, kBool, "materializedView.enableRefresh"},
    {"refresh_interval_minutes", kMaterialized, kMinutes, "materializedView.refreshIntervalMs"},
    {"allow_non_incremental_definition", kMaterialized, kBool,
     "materializedView.allowNonIncrementalDefinition"},
    {"rounding_mode", kColumn, kWord, "roundingMode"},
    {"library", kFunction, kStrings, "importedLibraries"},
    {"endpoint", kFunction, kString, "remoteFunctionOptions.endpoint"},
    {"user_defined_context", kFunction, kLabels, "remoteFunctionOptions.userDefinedContext"},
    {"max_batching_rows", kFunction, kInteger, "remoteFunctionOptions.maxBatchingRows"},
    {"data_governance_type", kFunction, kWord, "dataGovernanceType"},
    {"strict_mode", kProcedure, kBool, "strictMode"},
    {"analyzer", kIndex, kWord, "analyzer"},
    {"analyzer_options", kIndex, kString, "analyzerOptions"},
    {"data_types", kIndex, kStrings, "dataTypes"},
    {"default_index_column_granularity", kIndex, kWord, "defaultGranularity"},
    {"index_type", kVectorIndex, kWord, "indexType"},
    {"distance_type", kVectorIndex, kWord, "distanceType"},
    {"ivf_options", kVectorIndex, kString, "ivfOptions"},
    {"tree_ah_options", kVectorIndex, kString, "treeAhOptions"},
    {"index_granularity", Of(OptionsOf::kIndexColumn), kWord, "granularity"},

    {"slot_count", kCapacity, kInteger, "slotCount"},
    {"plan", kCapacity, kWord, "plan"},
    {"renewal_plan", kCapacity, kWord, "renewalPlan"},
    {"edition", kCapacity | kReservation, kWord, "edition"},
    {"slot_capacity", kReservation, kInteger, "slotCapacity"},
    {"ignore_idle_slots", kReservation, kBool, "ignoreIdleSlots"},
    {"target_job_concurrency", kReservation, kInteger, "concurrency"},
    {"autoscale_max_slots", kReservation, kInteger, "autoscale.maxSlots"},
    {"max_slots", kReservation, kInteger, "maxSlots"},
    {"scaling_mode", kReservation, kWord, "scalingMode"},
    {"assignee", kAssignment, kString, "assignee"},
    {"job_type", kAssignment, kWord, "jobType"},

    {"format", kSource, kWord, "sourceFormat"},
    {"uris", kSource, kStrings, "sourceUris"},
    {"allow_jagged_rows", kSource, kBool, "csvOptions.allowJaggedRows"},
    {"allow_quoted_newlines", kSource, kBool, "csvOptions.allowQuotedNewlines"},
    {"column_name_character_map", kSource, kWord, "columnNameCharacterMap"},
    {"compression", kSource, kWord, "compression"},
    {"date_format", kSource, kString, "dateFormat"},
    {"datetime_format", kSource, kString, "datetimeFormat"},
    {"decimal_target_types", kSource, kStrings, "decimalTargetTypes"},
    {"enable_list_inference", kSource, kBool, "parquetOptions.enableListInference"},
    {"enable_logical_types", kSource, kBool, "avroOptions.useAvroLogicalTypes"},
    {"encoding", kSource, kWord, "csvOptions.encoding"},
    {"enum_as_string", kSource, kBool, "parquetOptions.enumAsString"},
    {"field_delimiter", kSource, kString, "csvOptions.fieldDelimiter"},
    {"file_set_spec_type", kSource, kWord, "fileSetSpecType"},
    {"hive_partition_uri_prefix", kSource, kString, "hivePartitioningOptions.sourceUriPrefix"},
    {"ignore_unknown_values", kSource, kBool, "ignoreUnknownValues"},
    {"json_extension", kSource, kWord, "jsonExtension"},
    {"max_bad_records", kSource, kInteger, "maxBadRecords"},
    {"metadata_cache_mode", kSource, kWord, "metadataCacheMode"},
    {"null_marker", kSource, kString, "csvOptions.nullMarker"},
    {"null_markers", kSource, kStrings, "csvOptions.nullMarkers"},
    {"preserve_ascii_control_characters", kSource, kBool,
     "csvOptions.preserveAsciiControlCharacters"},
    {"quote", kSource, kString, "csvOptions.quote"},
    {"reference_file_schema_uri", kSource, kString, "referenceFileSchemaUri"},
    {"require_hive_partition_filter", kSource, kBool,
     "hivePartitioningOptions.requirePartitionFilter"},
    {"skip_leading_rows", kSource, kInteger, "csvOptions.skipLeadingRows"},
    {"source_column_match", kSource, kWord, "csvOptions.sourceColumnMatch"},
    {"time_format", kSource, kString, "timeFormat"},
    {"time_zone", kSource, kString, "timeZone"},
    {"timestamp_format", kSource, kString, "timestampFormat"},

    {"bigtable_options", kSource},
    {"data_governance_tags", kColumn},
    {"data_policies", kColumn},
    {"default_kms_key_name", kSchema},

    {"failover_reservation", kSchema},
    {"file_format", kTable},
    {"is_primary", kSchema | kReservation},
    {"kms_key_name", kAnyTable},
    {"object_metadata", kSource},
    {"primary_replica", kSchema},
    {"privacy_policy", kView},
    {"projection_fields", kSource},
    {"secondary_location", kReservation},
    {"sheet_range", kSource},
    {"storage_uri", kTable},
    {"table_format", kTable},
    {"tags", kSchema | kAnyTable},
};

std::vector<std::string_view> PathOf(const OptionSpec& spec, OptionsOf owner) {
  std::vector<std::string_view> path = Split(spec.member, '.');
  if (spec.owners != kSource) return path;
  if (owner == OptionsOf::kExternalTable) {
    path.insert(path.begin(), "externalDataConfiguration");
  } else if (path[0] == "csvOptions" || path[0] == "avroOptions") {
    path.erase(path.begin());  // a load has these at its top level
  }
  return path;
}

Type TypeOf(Form form) {
  switch (form) {
    case kBool:
      return TypeKind::kBool;
    case kInteger:
      return TypeKind::kInt64;
    case kDays:
    case kMinutes:
      return TypeKind::kFloat64;
    case kTimestamp:
      return TypeKind::kTimestamp;
    case kInterval:
      return TypeKind::kInterval;
    case kStrings:
      return Type::Array(TypeKind::kString);
    case kLabels:
      return Type::Array(Type::Struct({{"", TypeKind::kString}, {"", TypeKind::kString}}));
    default:
      return TypeKind::kString;
  }
}

double MillisecondsPerUnit(Form form) {
  const int64_t milliseconds = (form == kDays ? kDay : kMinute) / kMillisecond;
  return static_cast<double>(milliseconds);
}

Result<Json> ListToJson(const OptionSpec& spec, Cell list) {
  Json json = spec.form == kLabels ? Json(JsonObject()) : Json(JsonArray());
  for (size_t i = 0; i < list.length(); ++i) {
    const Cell item = list[i];
    if (item.is_null() || (spec.form == kLabels && (item[0].is_null() || item[1].is_null()))) {
      return QueryError("Option {} cannot contain NULL", spec.name);
    }
    if (spec.form == kStrings) {
      json.get_array().emplace_back(item.text());
    } else if (!json.get_object().emplace(item[0].text(), item[1].text()).second) {
      return QueryError("Duplicate label key: {}", item[0].text());
    }
  }
  return json;
}

Result<Json> OptionToJson(const OptionSpec& spec, const Value& value) {
  constexpr double kLongestMilliseconds = 1e15;
  switch (spec.form) {
    case kWord:
      return Json(ToUpper(value.text()));
    case kBool:
      return Json(value.boolean());
    case kInteger:
      return JsonInteger(value.integer());
    case kDays:
    case kMinutes: {
      const double milliseconds = value.cell().As<double>() * MillisecondsPerUnit(spec.form);
      if (milliseconds >= 0 && milliseconds < kLongestMilliseconds) {
        return JsonInteger(std::llround(milliseconds));
      }
      return QueryError("Option {} is out of range: {}", spec.name, ToLiteral(value.cell()));
    }
    case kTimestamp:
      return JsonInteger(value.integer() / kMillisecond);
    case kStrings:
    case kLabels:
      return ListToJson(spec, value.cell());
    default: {
      std::string text;
      AppendAsString(text, value.cell());
      return Json(text);
    }
  }
}

// The member `key` of `parent` as a SQL literal.
std::string OptionLiteral(Form form, const JsonObject& parent, std::string_view key) {
  std::vector<std::string> items;
  switch (form) {
    case kBool:
      return BoolAt(parent, key) ? "true" : "false";
    case kInteger:
      return std::to_string(IntegerAt(parent, key));
    case kDays:
    case kMinutes:
      return ToLiteral(
          Value::Float64(static_cast<double>(IntegerAt(parent, key)) / MillisecondsPerUnit(form))
              .cell());
    case kTimestamp:
      return Format("TIMESTAMP \"{}\"", FormatRfc3339(IntegerAt(parent, key) * kMillisecond));
    case kInterval:
      return Format("INTERVAL {} YEAR TO SECOND", QuoteString(StringAt(parent, key)));
    case kStrings:
      for (const Json& item : ArrayAt(parent, key)) {
        if (item.is_string()) items.push_back(QuoteString(item.get_string()));
      }
      return Format("[{}]", Join(items, ", "));
    case kLabels:
      for (const auto& label : ObjectAt(parent, key)) {
        items.push_back(Format("STRUCT({}, {})", QuoteString(label.key()),
                               QuoteString(StringAt(ObjectAt(parent, key), label.key()))));
      }
      return Format("[{}]", Join(items, ", "));
    default:
      return QuoteString(StringAt(parent, key));
  }
}

Result<const OptionSpec*> FindOption(const ast::Identifier& name, OptionsOf owner) {
  std::vector<std::string> known;
  for (const OptionSpec& spec : kOptions) {
    if ((spec.owners & Of(owner)) == 0) continue;
    if (EqualsIgnoreCase(spec.name, name.name)) return &spec;
    known.emplace_back(spec.name);
  }
  const std::optional<std::string> closest = ClosestName(name.name, known);
  return SqlError(name.at, "Unknown option: {}{}", name.name,
                  closest ? Format("; Did you mean {}?", *closest) : "");
}

Status SetOption(const OptionSpec& spec, OptionsOf owner, const Value& value,
                 JsonObject& document) {
  const std::vector<std::string_view> path = PathOf(spec, owner);
  JsonObject* parent = &document;
  for (size_t i = 0; i + 1 < path.size(); ++i) {
    if (value.is_null() && !parent->contains(path[i])) return Ok();
    if (path[i] == "timePartitioning" && !parent->contains(path[i])) {
      return QueryError("Option {} can only be set on a table partitioned by time", spec.name);
    }
    parent = &MutableObject(*parent, path[i]);
  }
  if (value.is_null()) {
    parent->erase(path.back());
    return Ok();
  }
  TARN_TRY((*parent)[path.back()], OptionToJson(spec, value));
  return Ok();
}

Status CheckConstant(const sql::ExprPtr& expr, SourceLocation at, std::string_view clause) {
  constexpr std::string_view kNotInOptions[] = {"ARRAY_TO_STRING",
                                                "FORMAT",
                                                "GENERATE_ARRAY",
                                                "GENERATE_DATE_ARRAY",
                                                "LPAD",
                                                "RAND",
                                                "REGEXP_REPLACE",
                                                "REPEAT",
                                                "REPLACE",
                                                "RPAD"};
  std::string refused;
  const auto check_call = [&](const sql::ExprPtr& part) {
    for (const std::string_view function : kNotInOptions) {
      if (clause == "OPTIONS" && sql::IsCall(*part, function))
        refused = Format("Function {}", function);
    }
  };
  sql::Walk(expr, {check_call, [&](const sql::RelationPtr&) { refused = "A subquery"; }});
  return refused.empty() ? Ok() : SqlError(at, "{} is not allowed in {}", refused, clause);
}

Status ApplyOption(Context& context, const ast::Option& option, OptionsOf owner,
                   JsonObject& document) {
  TARN_TRY(const OptionSpec* spec, FindOption(option.name, owner));
  if (spec->member.empty()) {
    TARN_TRY(const Value value, EvaluateOption(context, option));
    const bool unset = value.is_null() || (value.type().Is(TypeKind::kBool) && !value.boolean());
    return unset ? Ok() : NotImplemented(Format("the option {}", spec->name));
  }
  Result<Value> value = EvaluateOption(context, option, TypeOf(spec->form));
  if (!value.ok() && spec->name == "library") {  // it also takes a single string
    TARN_TRY(const Value one, EvaluateOption(context, option, TypeKind::kString));
    value = Value::Nested(TypeOf(kStrings), {&one, 1});
  }
  TARN_CHECK(value.status());
  return SetOption(*spec, owner, *value, document);
}

}  // namespace

Result<Value> EvaluateConstant(Context& context, const ast::Expr& expr,
                               const std::optional<Type>& type, std::string_view clause) {
  const ScopedValue system(context.session.system_variables, context.session.system_variables);
  if (expr.As<ast::SystemVariable>() == nullptr) {
    context.session.system_variables.emplace("time_zone", Value::String("America/Los_Angeles"));
  }
  TARN_TRY(const sql::ExprPtr analyzed, sql::AnalyzeExpression(*MakeEnvironment(context), expr,
                                                               {.type = type, .clause = clause}));
  TARN_CHECK(CheckConstant(analyzed, expr.at, clause));
  const ScopedValue evaluates(context.dry_run, false);
  Cost free;
  return Evaluate(context, analyzed, free);
}

Result<Value> EvaluateOption(Context& context, const ast::Option& option,
                             const std::optional<Type>& type) {
  const auto* name = option.value->As<ast::Name>();
  if (name != nullptr && (!type || type->Is(TypeKind::kString)) &&
      !context.session.variables.contains(ToLower(name->name))) {
    return Value::String(name->name);
  }
  return EvaluateConstant(context, *option.value, type, "OPTIONS");
}

Status ApplyOptions(Context& context, const std::vector<ast::Option>& options, OptionsOf owner,
                    JsonObject& document) {
  std::set<std::string> seen;
  for (const ast::Option& option : options) {
    if (!seen.insert(ToLower(option.name.name)).second) {
      return SqlError(option.name.at, "Duplicate option specified for '{}'", option.name.name);
    }
    const Status applied = ApplyOption(context, option, owner, document);
    if (!applied.ok()) return Locate(applied.error(), option.name.at);
  }
  return Ok();
}

std::vector<OptionText> ReadOptions(OptionsOf owner, const JsonObject& document) {
  std::vector<OptionText> options;
  for (const OptionSpec& spec : kOptions) {
    if ((spec.owners & Of(owner)) == 0 || spec.member.empty()) continue;
    const std::vector<std::string_view> path = PathOf(spec, owner);
    const JsonObject* parent = &document;
    for (size_t i = 0; i + 1 < path.size(); ++i) parent = &ObjectAt(*parent, path[i]);
    if (Find(*parent, path.back()) == nullptr) continue;
    std::string literal = OptionLiteral(spec.form, *parent, path.back());
    if (literal == "[]" || (literal == "false" && spec.name == "require_partition_filter"))
      continue;
    options.push_back({spec.name, TypeOf(spec.form).ToString(), std::move(literal)});
  }
  return options;
}

}  // namespace tarn::jobs
