#include "jobs/change_history.h"

#include <algorithm>

#include "catalog/catalog.h"

namespace tarn::jobs {
namespace {

using Kind = storage::Change::Kind;

Status CheckRequest(const Context& context, const catalog::Table& table,
                    const sql::ChangeRange& range) {
  const std::string_view function = range.appends ? "APPENDS" : "CHANGES";
  if (table.definition->kind != catalog::TableKind::kTable) {
    return QueryError("{} needs a table, but {} has type {}", function, table.name.ToSql(),
                      KindName(table.definition->kind));
  }
  if (context.session.transaction)
    return QueryError("{} cannot be used in a transaction", function);
  if (!range.appends && !BoolAt(table.definition->document, "enableChangeHistory")) {
    return QueryError("CHANGES needs the option enable_change_history to be set on table {}",
                      table.name.ToSql());
  }
  if (range.end && range.end->micros > context.services.clock.Now()) {
    return QueryError("The end_timestamp of {} cannot be in the future", function);
  }
  if (range.start && range.end && range.start->micros > range.end->micros) {
    return QueryError("The start_timestamp of {} cannot be after its end_timestamp", function);
  }
  return Ok();
}

// The time of the table's first version, or of the oldest that is retained.
Result<Micros> FirstVersion(Services& services, const catalog::Table& table) {
  TARN_TRY(const std::vector<Micros> times, services.tables.History(table.name.Resource()));
  const auto first = std::ranges::lower_bound(times, table.resource->created);
  return first != times.end() ? *first : table.version->time;
}

void AddShard(plan::ScanTable& scan, size_t first_field, const storage::Change& change) {
  constexpr std::string_view kTypes[] = {"INSERT", "UPDATE", "DELETE", "DELETE"};
  const Value values[] = {Value::String(kTypes[static_cast<size_t>(change.kind)]),
                          Value::Integer(TypeKind::kTimestamp, change.time),
                          Value::Bool(change.kind == Kind::kDeleteForUpdate)};
  plan::Piece piece{change.segment, change.others};
  plan::Shard& shard = scan.shards.emplace_back();
  for (size_t field = first_field; field < scan.schema.size(); ++field) {
    const Value& value = values[field - first_field];
    piece.constants.emplace_back(field, value);
    shard.keys.push_back({field, value, value});
  }
  shard.open = [piece = std::move(piece)](std::span<const size_t> /*fields*/) {
    return std::vector{piece};
  };
}

}  // namespace

Result<std::shared_ptr<plan::ScanTable>> OpenChanges(Context& context,
                                                     const catalog::Caller& reader,
                                                     const catalog::Table& table,
                                                     const sql::ChangeRange& range) {
  Services& services = context.services;
  TARN_CHECK(CheckRequest(context, table, range));
  TARN_TRY(const Micros first, FirstVersion(services, table));
  const Micros start = std::max(first, range.start ? range.start->micros : first);
  const Micros end = range.end ? range.end->micros : context.statement_time;
  if (!range.appends && end - start > kDay) {
    return QueryError(
        "The time between start_timestamp and end_timestamp of CHANGES cannot exceed one day");
  }
  // It takes what time travel does: a time within the window, and the right to see past rows.
  TARN_CHECK(
      services.catalog.GetProtectedTable(reader, table.name, "bigquery.tables.getData", start));

  auto scan = std::make_shared<plan::ScanTable>();
  scan->name = table.name.ToSql();
  scan->id = table.name;
  scan->schema = table.schema();
  scan->schema.push_back(MakeField("_CHANGE_TYPE", TypeKind::kString));
  scan->schema.push_back(MakeField("_CHANGE_TIMESTAMP", TypeKind::kTimestamp));
  if (!range.appends) scan->schema.push_back(MakeField("_CHANGE_IS_FOR_UPDATE", TypeKind::kBool));
  scan->visible_columns = scan->schema.size();
  TARN_TRY(const auto changes,
           services.tables.Changes(table.name.Resource(), start, range.appends));
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    if (change->time > table.version->time || (range.end && change->time >= end)) break;
    // Neither the rows of a table that this one replaced nor expired ones count as deleted.
    const bool silent = change->kind == Kind::kDelete &&
                        (change->time == first || table.definition->PartitionExpired(
                                                      change->segment->partition(), change->time));
    if (!silent) AddShard(*scan, table.schema().size(), *change);
  }
  return scan;
}

}  // namespace tarn::jobs
