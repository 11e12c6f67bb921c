#include "jobs/streams/read_sessions.h"

#include <algorithm>
#include <future>

#include "base/memory_budget.h"
#include "base/system.h"
#include "catalog/catalog.h"
#include "formats/avro/avro.h"
#include "formats/columnar.h"
#include "formats/convert.h"
#include "jobs/query.h"
#include "jobs/query_environment.h"
#include "jobs/result_store.h"
#include "jobs/streams/names.h"
#include "jobs/table_reader.h"
#include "sql/analyzer/analyzer.h"
#include "sql/tree_walk.h"

namespace tarn::jobs {
namespace {

constexpr Micros kSessionLifetime = 6 * kHour;
constexpr size_t kMostSessions = 10'000;
constexpr int64_t kMostStreams = 1000;
constexpr int64_t kRowsPerStream = 1 << 20;
constexpr int64_t kBlockBytes = 2 << 20;
constexpr size_t kMemoryToReadAhead = size_t{1} << 30;
constexpr std::string_view kStreams = "/streams/";

// The fields of `schema` that `paths` name, in the schema's order; all if there are no paths.
Result<Schema> SelectFields(const Schema& schema, const std::vector<std::string>& paths) {
  if (paths.empty()) return schema;
  struct Choice {
    bool whole = false;
    std::vector<std::string> parts;
  };
  std::map<size_t, Choice> chosen;
  for (const std::string& path : paths) {
    const size_t dot = path.find('.');
    const std::optional<size_t> index = FindField(schema, path.substr(0, dot));
    if (!index) return Invalid("The selected field {} does not exist in the table schema", path);
    dot == path.npos ? void(chosen[*index].whole = true)
                     : chosen[*index].parts.push_back(path.substr(dot + 1));
  }
  Schema selected;
  for (const auto& [index, choice] : chosen) {
    Field& field = selected.emplace_back(schema[index]);
    TARN_TRY(Schema parts, SelectFields(field.fields, choice.parts));
    if (choice.whole) continue;
    field.fields = std::move(parts);
    RebuildType(field);
  }
  return selected;
}

std::string Quoted(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) (c == '`' || c == '\\' ? quoted += '\\' : quoted) += c;
  return quoted + "`";
}

// What a request reads from, and how.
class Source {
 public:
  Source(Context& context, const ReadRequest& request) : context_(context), request_(request) {}

  Status Open() {
    TARN_TRY(name_, ParseTablePath(request_.table));
    Services& services = context_.services;
    if (ResultStore::Holds(name_)) {
      TARN_TRY(StoredResult result, services.results.Read(context_.caller, name_));
      context_.location = result.location;
      schema_ = result.rows->schema();
      ready_ = std::move(result.rows);
      return Ok();
    }
    TARN_TRY(const auto opened,
             services.catalog.GetProtectedTable(context_.caller, name_, "bigquery.tables.getData",
                                                request_.snapshot_time));
    const auto& [table, protection] = opened;
    const catalog::TableDefinition& definition = *table.definition;
    const bool is_biglake =
        !StringAt(ObjectAt(definition.document, "externalDataConfiguration"), "connectionId")
             .empty();
    if (!is_biglake && !RequireRows(table).ok()) {
      return Invalid(
          "{} is a {}, which the Storage Read API cannot read; read the result of a query instead",
          name_.ToString(), KindName(definition.kind));
    }
    context_.location = table.location;
    schema_ = table.schema();
    if (!is_biglake && !protection.governed && protection.denied.empty() &&
        !definition.require_partition_filter) {
      ready_ = RowsOf(table);
    }
    return Ok();
  }

  const Schema& schema() const { return schema_; }

  // The rows, with the whole of each top-level field of `selected`. Stored rows are served as they
  // lie; anything more takes a query, which also applies the policies.
  Result<RowsPtr> RowsWith(const Schema& selected) {
    Schema whole;
    for (const Field& field : selected) whole.push_back(schema_[*FindField(schema_, field.name)]);
    if (ready_ && request_.row_restriction.empty() && !request_.sample_percent) {
      return std::make_shared<const Rows>(std::move(whole), ready_->pieces());
    }
    const auto environment = MakeEnvironment(context_);
    TARN_CHECK(CheckRestriction(*environment));
    TARN_TRY(const sql::Query query, sql::AnalyzeQuery(*environment, QueryText(whole)));
    TARN_TRY(StoredResult result, context_.services.results.Write(
                                      context_.caller, context_.project, context_.location, whole,
                                      [&](const BatchSink& sink) {
                                        return StreamQuery(context_, query.relation, sink).status();
                                      }));
    return std::make_shared<const Rows>(result.rows->schema(), result.rows->pieces());
  }

 private:
  // It must be one condition over the table's columns, before it is put into a query.
  Status CheckRestriction(sql::Environment& environment) const {
    if (request_.row_restriction.empty()) return Ok();
    if (request_.row_restriction.size() > 1 << 20)
      return Invalid("The row restriction is longer than 1 MB");
    const std::vector<std::string> path = {name_.project, name_.dataset, name_.table};
    std::optional<Timestamp> as_of;
    if (request_.snapshot_time) as_of = Timestamp{*request_.snapshot_time};
    TARN_TRY(const sql::TableBinding binding, environment.FindTable(path, as_of));
    TARN_TRY(
        const sql::ExprPtr condition,
        sql::AnalyzeExpression(environment, request_.row_restriction,
                               {TypeKind::kBool, binding.table ? &binding.table->schema : &schema_,
                                "a row restriction"}));
    bool reads_table = false;
    sql::Walk(condition, {.relation = [&](const sql::RelationPtr& relation) {
                reads_table |= relation->As<sql::TableScan>() != nullptr;
              }});
    return reads_table ? Invalid("A row restriction cannot read a table") : Ok();
  }

  std::string QueryText(const Schema& columns) const {
    std::vector<std::string> names;
    for (const Field& field : columns) names.push_back(Quoted(field.name));
    std::string text =
        Format("SELECT {} FROM {} AS `$table`", Join(names, ", "), Quoted(name_.ToSql()));
    if (request_.snapshot_time)
      text += Format(" FOR SYSTEM_TIME AS OF TIMESTAMP_MICROS({})", *request_.snapshot_time);
    if (request_.sample_percent)
      text += Format(" TABLESAMPLE SYSTEM ({:f} PERCENT)", *request_.sample_percent);
    if (!request_.row_restriction.empty())
      text += Format(" WHERE ({}\n)", request_.row_restriction);
    return text;
  }

  Context& context_;
  const ReadRequest& request_;
  catalog::TableName name_;
  Schema schema_;
  RowsPtr ready_;  // the table's rows, if the caller may have them all as they are
};

std::string StreamName(const ReadSession& session, int64_t start, int64_t end) {
  return Format("{}{}{}-{}", session.name, kStreams, start, end);
}

std::vector<int64_t> PieceEnds(const Rows& rows) {
  std::vector<int64_t> ends;
  int64_t end = 0;
  for (const plan::Piece& piece : rows.pieces())
    ends.push_back(end += static_cast<int64_t>(piece.source->rows() - piece.deleted.size()));
  return ends;
}

void DivideRows(const ReadRequest& request, ReadSession& session) {
  const int64_t rows = session.rows->size();
  const int64_t most =
      request.most_streams == 0 ? kMostStreams : std::min(request.most_streams, kMostStreams);
  const int64_t count =
      std::min({std::max(rows / kRowsPerStream + 1, request.fewest_streams), most, rows});
  const std::vector<int64_t> ends = PieceEnds(*session.rows);
  for (int64_t i = 1, start = 0; i <= count; ++i) {
    // A piece that two streams share is decoded twice, so one ends with a piece if that is near.
    int64_t end = rows * i / count;
    if (const int64_t whole = *std::ranges::lower_bound(ends, end); whole - end < rows / count / 2)
      end = whole;
    session.streams.push_back(StreamName(session, std::exchange(start, end), end));
  }
}

Result<std::string> EncodeSchema(const ReadSession& session, bool display_names) {
  if (session.format == ReadFormat::kAvro)
    return formats::AvroSchema(session.schema, {.ranges = true, .display_names = display_names});
  TARN_TRY(const formats::ArrowModule* arrow, formats::ArrowModule::Load());
  return arrow->ipc().EncodeSchema(session.schema);
}

Result<std::string> EncodeRows(const ReadSession& session, const Batch& batch) {
  if (session.format == ReadFormat::kArrow) {
    TARN_TRY(const formats::ArrowModule* arrow, formats::ArrowModule::Load());
    return arrow->ipc().EncodeRows(session.schema, batch);
  }
  std::string bytes;
  for (size_t row = 0; row < batch.rows; ++row) {
    TARN_CHECK(formats::AppendAvroRow(bytes, session.schema, {}, batch, row));
  }
  return bytes;
}

size_t RowsPerBlock(const Batch& batch) {
  int64_t bytes = 1;
  for (const Column& column : batch.columns) {
    const size_t least = column.size * std::min<size_t>(PhysicalWidth(column.type.kind()), 8);
    bytes += std::max(LogicalBytes(column), static_cast<int64_t>(least));
  }
  const size_t rows = batch.rows * kBlockBytes / bytes;
  return rows < 64 ? std::max<size_t>(rows, 1) : rows / 64 * 64;  // whole words of validity
}

// The session's rows from `start` to `end` or to the end of their piece, with the selected fields.
Result<Batch> ReadSelected(const ReadSession& session, int64_t start, int64_t end) {
  TARN_TRY(Batch batch, session.rows->Read(start, end - start));
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    TARN_TRY(batch.columns[i], formats::Convert(batch.columns[i], session.schema[i].type));
  }
  return batch;
}

}  // namespace

Result<ReadSessions::SessionPtr> ReadSessions::Create(const catalog::Caller& caller,
                                                      const ReadRequest& request) {
  const std::vector<std::string_view> parent = tarn::Split(request.parent, '/');
  if (parent.size() != 2 || parent[0] != "projects")
    return Invalid("The parent must be projects/P");
  TARN_CHECK(catalog::ValidateProjectId(parent[1]));
  TARN_CHECK(services_.access.Check(caller, "bigquery.readsessions.create", request.parent));
  if (request.most_streams < 0 ||
      (request.most_streams > 0 && request.fewest_streams > request.most_streams)) {
    return Invalid("max_stream_count cannot be negative, or less than preferred_min_stream_count");
  }
  DetachedContext detached(services_, caller, std::string(parent[1]));
  Source source(detached.context, request);
  TARN_CHECK(source.Open());
  ReadSession session{.name = Format("{}/locations/{}/sessions/{}", request.parent,
                                     ToLower(detached.context.location), RandomHex(32)),
                      .member = caller.member,
                      .expires = services_.clock.Now() + kSessionLifetime,
                      .format = request.format};
  TARN_TRY(session.schema, SelectFields(source.schema(), request.selected_fields));
  TARN_TRY(session.encoded_schema, EncodeSchema(session, request.display_names));
  TARN_TRY(session.rows, source.RowsWith(session.schema));
  for (const plan::Piece& piece : session.rows->pieces()) {
    for (const Field& field : session.rows->schema())
      session.logical_bytes += catalog::LiveBytes(*piece.source, piece.deleted, field);
  }
  DivideRows(request, session);

  auto shared = std::make_shared<const ReadSession>(std::move(session));
  const std::lock_guard lock(mutex_);
  if (sessions_.size() == kMostSessions) {
    sessions_.erase(std::ranges::min_element(
        sessions_, {}, [](const auto& entry) { return entry.second->expires; }));
  }
  return sessions_[shared->name] = shared;
}

Result<ReadSessions::Stream> ReadSessions::Find(const catalog::Caller& caller,
                                                std::string_view stream,
                                                std::string_view permission) {
  const Error missing = MakeError(
      Reason::kNotFound, "The read stream {} does not exist, or its session has expired", stream);
  const size_t split = stream.rfind(kStreams);
  if (split == stream.npos) return missing;
  Stream found;
  if (const std::lock_guard lock(mutex_); sessions_.contains(stream.substr(0, split))) {
    found.session = sessions_.find(stream.substr(0, split))->second;
  }
  if (!found.session || found.session->expires <= services_.clock.Now()) return missing;
  if (found.session->member != caller.member) {
    return MakeError(Reason::kAccessDenied,
                     "Access Denied: only the member who created a read session may read it");
  }
  TARN_CHECK(
      services_.access.Check(caller, permission, stream.substr(0, stream.find("/locations/"))));
  const std::vector<std::string_view> bounds =
      tarn::Split(stream.substr(split + kStreams.size()), '-');
  if (bounds.size() != 2) return missing;
  found.start = ParseInteger(bounds[0]).value_or(-1);
  found.end = ParseInteger(bounds[1]).value_or(-1);
  if (found.start < 0 || found.start >= found.end || found.end > found.session->rows->size())
    return missing;
  return found;
}

Status ReadSessions::Read(const catalog::Caller& caller, std::string_view stream, int64_t offset,
                          const BlockSink& sink) {
  TARN_TRY(const Stream found, Find(caller, stream, "bigquery.readsessions.getData"));
  const ReadSession& session = *found.session;
  const int64_t size = found.end - found.start;
  if (offset < 0 || offset > size)
    return MakeError(Reason::kRangeNotSatisfiable, "The offset {} is outside the stream", offset);
  const auto progress = [&] { return static_cast<double>(offset) / static_cast<double>(size); };
  // The next piece is decoded while this one is encoded and sent, if there is memory for both.
  const auto when =
      services_.memory.limit() >= kMemoryToReadAhead ? std::launch::async : std::launch::deferred;
  std::future<Result<Batch>> next;
  while (offset < size) {
    TARN_TRY(const Batch batch,
             next.valid() ? next.get() : ReadSelected(session, found.start + offset, found.end));
    if (const int64_t after = found.start + offset + static_cast<int64_t>(batch.rows);
        after < found.end)
      next = std::async(when, ReadSelected, std::cref(session), after, found.end);
    const size_t step = RowsPerBlock(batch);
    for (size_t first = 0; first < batch.rows; first += step) {
      const Batch part = batch.Slice(first, std::min(step, batch.rows - first));
      ReadBlock block{.rows = static_cast<int64_t>(part.rows), .progress_before = progress()};
      TARN_TRY(block.bytes, EncodeRows(session, part));
      offset += block.rows;
      block.progress_after = progress();
      TARN_CHECK(sink(session, std::move(block)));
    }
  }
  return Ok();
}

Result<std::pair<std::string, std::string>> ReadSessions::Split(const catalog::Caller& caller,
                                                                std::string_view stream,
                                                                double fraction) {
  TARN_TRY(const Stream found, Find(caller, stream, "bigquery.readsessions.update"));
  if (!(fraction >= 0 && fraction < 1)) return Invalid("The fraction must lie between 0 and 1");
  const auto size = static_cast<double>(found.end - found.start);
  const int64_t middle =
      found.start + static_cast<int64_t>(size * (fraction == 0 ? 0.5 : fraction));
  if (middle == found.start || middle == found.end) return std::pair<std::string, std::string>();
  return std::pair(StreamName(*found.session, found.start, middle),
                   StreamName(*found.session, middle, found.end));
}

void ReadSessions::DropExpired() {
  const Micros now = services_.clock.Now();
  const std::lock_guard lock(mutex_);
  std::erase_if(sessions_, [&](const auto& entry) { return entry.second->expires <= now; });
}

}  // namespace tarn::jobs
