#include "jobs/streams/appended_rows.h"

#include "formats/convert.h"
#include "formats/source.h"
#include "jobs/column_mapping.h"
#include "values/cast.h"

namespace tarn::jobs {
namespace {

Result<Column> WithDefaults(Context& context, const Field& field,
                            const std::optional<Column>& given, size_t rows) {
  const Schema none;
  const Schema only = {field};
  TARN_TRY(const ColumnMapping mapping, ColumnMapping::Make(context, none, only));
  TARN_TRY(Batch defaults, mapping.Apply({.rows = rows}));
  if (!given) return std::move(defaults.columns[0]);
  ColumnBuilder merged(field.type, rows);
  for (size_t row = 0; row < rows; ++row)
    merged.AppendCell({given->IsNull(row) ? defaults.columns[0] : *given, row});
  return merged.Finish();
}

}  // namespace

Error ExtraField(std::string_view name) {
  return MakeError(Reason::kBadRequest,
                   "Input schema has more fields than BigQuery schema, extra fields: '{}'", name);
}

Result<DecodedRows> DecodeArrowRows(std::string_view schema, std::string_view rows,
                                    const Schema& table) {
  TARN_TRY(const formats::ArrowModule* arrow, formats::ArrowModule::Load());
  TARN_TRY(const formats::IpcCodec::Rows given, arrow->ipc().Decode(schema, rows));
  DecodedRows decoded{.rows = given.batch.rows};
  decoded.columns.resize(table.size());
  for (size_t i = 0; i < given.schema.size(); ++i) {
    const std::string& name = given.schema[i].name;
    const std::optional<size_t> target = FindField(table, name);
    if (EqualsIgnoreCase(name, kChangeType))
      return Invalid("Change data capture takes protocol buffers, not Arrow rows");
    if (!target) return ExtraField(name);
    if (decoded.columns[*target]) return Invalid("The Arrow schema has two fields called {}", name);
    Result<Column> column = formats::Convert(given.batch.columns[i], table[*target].type);
    if (!column.ok()) return Invalid("Field {}: {}", name, column.error().message);
    decoded.columns[*target] = *std::move(column);
  }
  const Status known =
      formats::CheckAllKnown(given.schema, table, {.format = formats::FileFormat::kParquet});
  if (!known.ok()) return Error{Reason::kBadRequest, known.error().message};
  return decoded;
}

Result<Batch> CompleteRows(Context& context, const Schema& schema, const DecodedRows& decoded,
                           const WantsDefault& wants_default, RowErrors& errors) {
  Batch batch{.rows = decoded.rows};
  for (size_t i = 0; i < schema.size(); ++i) {
    const Field& field = schema[i];
    const std::optional<Column>& given = decoded.columns[i];
    const bool complete = given && (given->validity == nullptr ||
                                    field.default_expression.empty() || !wants_default(field.name));
    TARN_TRY(const Column column,
             complete ? *given : WithDefaults(context, field, given, batch.rows));
    const Result<Column> conformed = ConformToField(column, field);
    for (uint32_t row = 0; !conformed.ok() && row < batch.rows; ++row) {
      const Result<Column> one = ConformToField(column.Take({&row, 1}), field);
      if (!one.ok()) errors.try_emplace(row, one.error().message);
    }
    batch.columns.push_back(conformed.ok() ? *conformed : column);
  }
  return batch;
}

}  // namespace tarn::jobs
