#include "jobs/streaming/insert_all.h"

#include <algorithm>
#include <map>

#include "formats/text/json_rows.h"
#include "jobs/column_mapping.h"
#include "jobs/streaming/insert_request.h"
#include "jobs/table_reader.h"
#include "jobs/table_write.h"
#include "values/cast.h"
#include "values/column_builder.h"
#include "values/schema_json.h"

namespace tarn::jobs {
namespace {

using catalog::Table;
using storage::Partitioning;

constexpr std::string_view kPermission = "bigquery.tables.updateData";
constexpr std::string_view kFarPartition = "streaming into a partition far from today";
constexpr size_t kLongestInsertId = 128;

// The table that a template stands for, made or given the template's new columns if need be.
Result<Table> InstanceOf(Context& context, const Table& base, const std::string& suffix) {
  catalog::Catalog& catalog = context.services.catalog;
  catalog::TableName name = base.name;
  name.table += suffix;
  TARN_TRY(std::optional<Table> found, catalog.FindTable(context.caller, name, kPermission));
  if (!found) {
    catalog::TableDraft draft{.schema = base.schema()};
    for (const auto* key : {"timePartitioning", "rangePartitioning", "clustering"}) {
      if (const Json* value = Find(base.definition->document, key)) draft.document[key] = *value;
    }
    return catalog.CreateTable(context.caller, name, std::move(draft), catalog::IfExists::kSkip);
  }
  if (SchemaToJson(found->schema()) == SchemaToJson(base.schema()) ||
      !catalog::EvolveSchema(found->schema(), base.schema()).ok()) {
    return *std::move(found);
  }
  return catalog.UpdateTable(context.caller, name, "", [&](catalog::TableDraft& draft) -> Status {
    TARN_TRY(draft.schema, catalog::EvolveSchema(draft.schema, base.schema()));
    return Ok();
  });
}

Status CheckWritable(const Table& table) {
  if (table.definition->kind != catalog::TableKind::kTable) {
    return Invalid("Cannot add rows to a table of type {}.", KindName(table.definition->kind));
  }
  return table.schema().empty() ? Invalid("The destination table has no schema.") : Ok();
}

Status CheckDecorator(Context& context, const Table& table, const std::string& partition) {
  const storage::Layout& layout = table.definition->layout;
  TARN_CHECK(CheckPartitionId(table.name, layout, partition));
  const auto bounds =
      storage::PartitionBounds(layout.partitioning, TypeKind::kTimestamp, partition);
  if (!bounds || layout.partitioning.kind == Partitioning::Kind::kIntegerRange ||
      layout.partitioning.unit != Partitioning::Unit::kDay) {
    return Invalid("Streaming with a partition decorator works only for daily partitions.");
  }
  const Micros now = context.services.clock.Now();
  if ((bounds->second >= now - 31 * kDay && bounds->first <= now + 16 * kDay) ||
      context.Tolerate(kFarPartition)) {
    return Ok();
  }
  return Invalid(
      "The destination table's partition {} is outside the allowed bounds. You can only stream to "
      "partitions within 31 days in the past and 16 days in the future relative to the current "
      "date.",
      partition);
}

// One attempt to put a request's rows into the table as it now stands.
class Insertion {
 public:
  Insertion(Context& context, const Table& table, const InsertRequest& request)
      : context_(context), table_(table), request_(request) {}

  Result<std::vector<InsertError>> Run(InsertIds& ids,
                                       const std::optional<std::string>& partition) {
    Read();
    TARN_CHECK(FillDefaults());
    CheckLimits();
    CheckPartitionKeys();
    if (!errors_.empty() && !request_.skip_invalid_rows) {
      for (size_t index = 0; index < request_.rows.size(); ++index) {
        errors_.try_emplace(index, index, Reason::kStopped);
      }
    } else {
      TARN_CHECK(Write(ids, partition));
    }
    std::vector<InsertError> errors;
    for (auto& [index, error] : errors_) errors.push_back(std::move(error));
    return errors;
  }

 private:
  void Reject(size_t index, std::string location, std::string message) {
    errors_.try_emplace(
        index, InsertError{index, Reason::kInvalid, std::move(location), std::move(message)});
  }

  void Read() {
    Schema schema = table_.schema();
    for (size_t column = 0; column < schema.size(); ++column) {
      if (schema[column].default_expression.empty()) continue;
      schema[column].required = false;  // CheckLimits has the last word
      unnamed_[column];
    }
    const formats::SourceOptions options{.ignore_unknown_values = request_.ignore_unknown_values};
    formats::JsonRowReader reader(schema, options,
                                  formats::JsonRowReader::JsonStrings::kHoldJsonText);
    for (size_t index = 0; index < request_.rows.size(); ++index) {
      const InsertRequest::Row& row = request_.rows[index];
      if (row.insert_id.size() > kLongestInsertId + 2) {  // with its quotes
        Reject(index, "", Format("An insertId has at most {} characters.", kLongestInsertId));
      } else if (std::optional<formats::RowError> error = reader.Append(row.object)) {
        Reject(index, std::move(error->location), std::move(error->message));
      } else {
        for (auto& [column, rows] : unnamed_) {
          if (!reader.named()[column]) rows.push_back(indexes_.size());
        }
        indexes_.push_back(index);
      }
    }
    batch_ = reader.Finish();
  }

  Status FillDefaults() {
    const Schema none;
    for (const auto& [column, rows] : unnamed_) {
      if (rows.empty()) continue;
      const Schema field = {table_.schema()[column]};
      TARN_TRY(const ColumnMapping mapping, ColumnMapping::Make(context_, none, field));
      TARN_TRY(const Batch defaults, mapping.Apply({.rows = rows.size()}));
      ColumnBuilder merged(field[0].type, batch_.rows);
      for (size_t row = 0, next = 0; row < batch_.rows; ++row) {
        const bool defaulted = next < rows.size() && rows[next] == row;
        merged.AppendCell(defaulted ? Cell(defaults.columns[0], next++)
                                    : Cell(batch_.columns[column], row));
      }
      batch_.columns[column] = merged.Finish();
    }
    return Ok();
  }

  // Lengths, precisions and NOT NULL. Rows are tried one by one only in a column that has a fault.
  void CheckLimits() {
    for (size_t column = 0; column < batch_.columns.size(); ++column) {
      const Field& field = table_.schema()[column];
      if (ConformToField(batch_.columns[column], field).ok()) continue;
      for (uint32_t row = 0; row < batch_.rows; ++row) {
        const Result<Column> one = ConformToField(batch_.columns[column].Take({&row, 1}), field);
        if (!one.ok()) Reject(indexes_[row], field.name, one.error().message);
      }
    }
  }

  void CheckPartitionKeys() {
    const Partitioning& partitioning = table_.definition->layout.partitioning;
    if (partitioning.kind != Partitioning::Kind::kTimeColumn) return;
    const int64_t today = context_.services.clock.Now() / kDay;
    for (size_t row = 0; row < batch_.rows; ++row) {
      const Cell key(batch_.columns[partitioning.field], row);
      if (key.is_null()) continue;
      const int64_t day = key.kind() == TypeKind::kDate ? key.integer() : key.integer() / kDay;
      if (day >= today - 3653 && day <= today + 366) continue;
      if (context_.Tolerate(kFarPartition)) return;
      Reject(indexes_[row], table_.schema()[partitioning.field].name,
             "The value is outside the allowed bounds. You can only stream to dates within 10 "
             "years in the past and 1 year in the future relative to the current date.");
    }
  }

  Status Write(InsertIds& ids, const std::optional<std::string>& partition) {
    const std::string scope = Format("{}@{}", table_.name.ToString(), table_.resource->created);
    std::vector<uint32_t> kept;
    std::vector<InsertIds::Key> keys;
    for (uint32_t row = 0; row < batch_.rows; ++row) {
      if (errors_.contains(indexes_[row])) continue;
      kept.push_back(row);
      if (!InsertIdOf(row).empty()) keys.push_back(InsertIds::KeyOf(scope, InsertIdOf(row)));
    }
    const std::vector<bool> repeats = ids.FindRepeats(keys, context_.services.clock.Now());
    size_t count = 0;
    for (size_t key = 0; const uint32_t row : kept) {
      if (InsertIdOf(row).empty() || !repeats[key++]) kept[count++] = row;
    }
    if (count == 0) return Ok();
    WriteTarget target{.name = table_.name, .may_create = false};
    if (partition) target.name.table += "$" + *partition;
    const auto produce = [&](const BatchSink& sink) -> Result<Outcome> {
      TARN_CHECK(sink(count == batch_.rows ? batch_ : batch_.Take({kept.data(), count})));
      return Outcome();
    };
    TARN_CHECK(WriteTable(context_, target, table_.schema(), produce));
    ids.Remember(keys);
    return Ok();
  }

  std::string_view InsertIdOf(size_t row) const { return request_.rows[indexes_[row]].insert_id; }

  Context& context_;
  const Table& table_;
  const InsertRequest& request_;
  Batch batch_;                  // the rows that could be read
  std::vector<size_t> indexes_;  // where each of them is in the request
  // For each column that has a default, the rows of the batch that did not name it.
  std::map<size_t, std::vector<size_t>> unnamed_;
  std::map<size_t, InsertError> errors_;  // by index in the request
};

}  // namespace

Result<std::vector<InsertError>> InsertAll(Services& services, InsertIds& ids,
                                           const catalog::Caller& caller,
                                           const catalog::TableName& name, std::string body) {
  TARN_TRY(const DecoratedName decorated, Undecorate(name));
  if (decorated.milliseconds) return Invalid("Cannot add rows to the past of a table.");
  TARN_CHECK(services.access.Check(caller, kPermission, decorated.name.Resource()));
  TARN_TRY(const InsertRequest request, ParseInsertRequest(body));
  while (true) {  // again if the table was redefined meanwhile
    DetachedContext detached(services, caller, name.project);
    Context& context = detached.context;
    TARN_TRY(Table table, services.catalog.GetTable(caller, decorated.name, kPermission));
    TARN_CHECK(CheckWritable(table));
    if (!request.template_suffix.empty()) {
      TARN_TRY(table, InstanceOf(context, table, request.template_suffix));
      TARN_CHECK(CheckWritable(table));
    }
    if (decorated.partition) TARN_CHECK(CheckDecorator(context, table, *decorated.partition));
    auto errors = Insertion(context, table, request).Run(ids, decorated.partition);
    if (!errors.Is(Reason::kWriteConflict)) return errors;
  }
}

}  // namespace tarn::jobs
