#include "jobs/query_plan.h"

#include "catalog/table.h"

namespace tarn::jobs {

void AddQueryPlan(const engine::Profile& profile, Micros start, Micros end,
                  JsonObject& statistics) {
  if (profile.stages.empty()) return;
  JsonArray stages;
  for (const engine::Stage& stage : profile.stages) {
    JsonObject json;
    json["name"] = Format("S{:02X}: {}", stages.size(), stage.name);
    json["id"] = JsonInteger(std::ssize(stages));
    json["status"] = "COMPLETE";
    json["recordsRead"] = JsonInteger(stage.rows_read);
    json["recordsWritten"] = JsonInteger(stage.rows_written);
    json["slotMs"] = JsonInteger(stage.cpu_time / kMillisecond);
    json["startMs"] = JsonInteger(start / kMillisecond);
    json["endMs"] = JsonInteger(end / kMillisecond);
    JsonArray inputs;
    for (const size_t input : stage.inputs)
      inputs.push_back(JsonInteger(static_cast<int64_t>(input)));
    if (!inputs.empty()) json["inputStages"] = std::move(inputs);
    if (!stage.table.empty()) {
      json["steps"] =
          JsonArray{JsonObject{{"kind", "READ"}, {"substeps", JsonArray{"FROM " + stage.table}}}};
    }
    stages.emplace_back(std::move(json));
  }
  JsonObject sample{{"elapsedMs", JsonInteger((end - start) / kMillisecond)},
                    {"totalSlotMs", JsonInteger(profile.cpu_time / kMillisecond)},
                    {"completedUnits", JsonInteger(std::ssize(stages))},
                    {"pendingUnits", "0"}};
  statistics["timeline"].emplace_array().emplace_back(std::move(sample));
  statistics["queryPlan"] = std::move(stages);
}

void AddPrunings(std::span<const plan::Pruning> prunings, JsonObject& statistics) {
  JsonArray entries;
  for (const auto& [table, columns, shards_read, obstacle] : prunings) {
    JsonObject entry;
    entry["table"] = ToJson(table->id);
    entry["kind"] = shards_read ? "PARTITIONING" : "CLUSTERING";
    entry["columns"] = JsonArray(columns.begin(), columns.end());
    entry["pruned"] = !obstacle;
    if (shards_read) {
      entry["partitionsRead"] = JsonInteger(static_cast<int64_t>(*shards_read));
      entry["partitionsTotal"] = JsonInteger(std::ssize(table->shards));
    }
    if (obstacle) {
      entry["cause"] = obstacle->cause;
      entry["explanation"] = obstacle->explanation;
    }
    entries.emplace_back(std::move(entry));
  }
  if (!entries.empty()) statistics["scanPruning"] = std::move(entries);
}

}  // namespace tarn::jobs
