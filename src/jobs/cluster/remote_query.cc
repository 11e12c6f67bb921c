#include "jobs/cluster/remote_query.h"

#include "engine/spark/types.h"
#include "formats/columnar.h"
#include "jobs/slots/slots.h"
#include "storage/data_directory.h"

namespace tarn::jobs {
namespace {

namespace spark = engine::spark;

// Each file costs the workers several requests, so small pieces share one.
constexpr size_t kRowsInFile = 500'000;
// A cluster that runs no task of a query for this long has lost its workers, or is full.
constexpr Micros kPatience = 2 * kMinute;

void NumberParts(const Type& type, std::vector<int32_t>& ids) {
  ids.push_back(static_cast<int32_t>(ids.size()) + 1);
  for (const StructField& field : type.fields()) NumberParts(field.type, ids);
}

// Parquet cannot count rows without a column.
ExportForm FormOf(std::span<const sql::ColumnDef> columns, const ClusterLink& link) {
  ExportForm form{link.export_folder()};
  for (size_t i = 0; i < std::max<size_t>(columns.size(), 1); ++i) {
    const Type type = columns.empty() ? TypeKind::kBool : spark::CarrierOf(columns[i].type);
    form.schema.push_back(MakeField(Format("c{}", i), type));
    NumberParts(type, form.ids);
  }
  return form;
}

std::string SchemaSql(const Schema& schema) {
  std::vector<std::string> columns;
  for (const Field& field : schema) {
    columns.push_back(Format("{} {}", field.name, spark::TypeName(field.type)));
  }
  return Join(columns, ", ");
}

std::vector<Pieces> GroupsOf(Pieces pieces) {
  std::vector<Pieces> groups;
  size_t first = 0;
  size_t rows = 0;
  for (size_t end = 1; end <= pieces.size(); ++end) {
    rows += pieces[end - 1].source->rows();
    if (rows < kRowsInFile && end < pieces.size()) continue;
    groups.push_back(pieces.subspan(first, end - first));
    first = end;
    rows = 0;
  }
  return groups;
}

// Only the files of a scan are kept for later queries: the others are of one caller's rows.
Result<std::vector<ExportFilePtr>> Export(Context& context, ClusterLink& link,
                                          const sql::RelationPtr& rows, const ExportForm& form,
                                          Micros& cpu_time) {
  if (const auto* scan = rows->As<sql::TableScan>()) {
    const auto& table = static_cast<const plan::ScanTable&>(*scan->table);
    TARN_TRY(auto files, link.exports().Of(GroupsOf(table.pieces), table.schema, scan->fields, form,
                                           context.cancellation));
    link.Retain(files);
    return files;
  }
  const auto compute = [&](const BatchSink& sink) -> Status {
    TARN_TRY(const engine::Profile profile, RunInSlots(context, rows, sink));
    cpu_time += profile.cpu_time;
    return Ok();
  };
  TARN_TRY(ExportFilePtr file, link.exports().Write(form, compute));
  return std::vector{std::move(file)};
}

Result<Batch> Decode(std::string_view schema, std::string_view rows,
                     std::span<const sql::ColumnDef> columns) {
  TARN_TRY(const formats::ArrowModule* arrow, formats::ArrowModule::Load());
  TARN_TRY(const auto decoded, arrow->ipc().Decode(schema, rows));
  const std::vector<Column>& got = decoded.batch.columns;
  Batch batch{.rows = decoded.batch.rows};
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i >= got.size() || !got[i].type.SameShape(spark::CarrierOf(columns[i].type))) {
      return MakeError(Reason::kInternal, "The cluster's column {} is not of type {}", i + 1,
                       columns[i].type.ToString());
    }
    batch.columns.push_back(spark::Relabel(got[i], columns[i].type));
  }
  return batch;
}

}  // namespace

Status RemoteResult::Deliver(std::span<const sql::ColumnDef> columns,
                             const Cancellation& cancellation, const BatchSink& sink) const {
  TARN_TRY(const ReadableFilePtr input, file->Open());
  int64_t offset = 0;
  for (const auto& [schema_size, rows_size] : batches) {
    TARN_CHECK(cancellation.Check());
    TARN_TRY(const std::string bytes, ReadRange(*input, offset, schema_size + rows_size));
    offset += std::ssize(bytes);
    const std::string_view both = bytes;
    TARN_TRY(Batch batch, Decode(both.substr(0, schema_size), both.substr(schema_size), columns));
    if (batch.rows > 0) TARN_CHECK(sink(std::move(batch)));
  }
  return Ok();
}

Result<RemoteResult> RunRemotely(Context& context, ClusterLink& link, const spark::Query& query) {
  TARN_TRY(spark::Connection* const connection, link.Connect(context.cancellation));
  RemoteResult result;
  spark::Statement statement{query.sql};
  std::vector<ExportFilePtr> all_files;
  for (const spark::Input& input : query.inputs) {
    const ExportForm form = FormOf(input.rows->columns, link);
    TARN_TRY(const auto files, Export(context, link, input.rows, form, result.local_cpu_time));
    spark::View& view = statement.views.emplace_back(input.view, SchemaSql(form.schema));
    for (const ExportFilePtr& file : files) view.paths.push_back(link.PathOf(*file));
    all_files.insert(all_files.end(), files.begin(), files.end());
  }
  const std::shared_ptr<const Loan> loan = link.Lend(all_files);
  statement.read_options = link.ReadOptions(*loan);
  const auto receive = [&](const formats::ByteSink& out) {
    return connection->Execute(statement, context.cancellation, kPatience,
                               [&](std::string_view schema, std::string_view rows) -> Status {
                                 result.batches.emplace_back(schema.size(), rows.size());
                                 TARN_CHECK(out(schema));
                                 return out(rows);
                               });
  };
  TARN_TRY(result.file, ExportFile::Write(context.services.directory.files(), link.scratch_folder(),
                                          "arrow", receive));
  return result;
}

}  // namespace tarn::jobs
