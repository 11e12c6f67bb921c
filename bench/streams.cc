// The Storage Read and Write APIs, through gRPC's C++ client on the server's plain port.
#include <google/cloud/bigquery/storage/v1/storage.grpc.pb.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/unknown_field_set.h>
#include <grpcpp/create_channel.h>

#include <bit>
#include <filesystem>
#include <future>

#include "bench/sections.h"
#include "bench/workload.h"

namespace tarn::bench {
namespace {

namespace pb = google::protobuf;
namespace v1 = google::cloud::bigquery::storage::v1;
using Channel = std::shared_ptr<grpc::Channel>;

constexpr std::string_view kTables = "projects/bench/datasets/d/tables/";
constexpr std::string_view kEventColumns = "(id INT64, kind STRING, seen TIMESTAMP, score FLOAT64)";

void Check(const grpc::Status& status) {
  if (!status.ok()) Fail(status.error_message());
}

Channel Connect(const std::string& data_folder) {
  const Result<JsonObject> record = ParseJsonObject(ReadFile(data_folder + "/server.json"));
  if (!record.ok()) Fail("The server left no record of its ports");
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(Format("ipv4:127.0.0.1:{}", IntegerAt(*record, "grpcPort")),
                                   grpc::InsecureChannelCredentials(), arguments);
}

// Returns the number of rows, which are received but not decoded: that is the client's work.
int64_t ReadTable(const Channel& channel, v1::DataFormat format, std::string_view columns) {
  const auto stub = v1::BigQueryRead::NewStub(channel);
  v1::CreateReadSessionRequest request;
  request.set_parent("projects/bench");
  request.set_max_stream_count(1);
  request.mutable_read_session()->set_table(Format("{}visits", kTables));
  request.mutable_read_session()->set_data_format(format);
  for (const std::string_view column : Split(columns, ' '))
    request.mutable_read_session()->mutable_read_options()->add_selected_fields(column);
  v1::ReadSession session;
  grpc::ClientContext opening;
  Check(stub->CreateReadSession(&opening, request, &session));
  v1::ReadRowsRequest read;
  read.set_read_stream(session.streams(0).name());
  grpc::ClientContext reading;
  const auto reader = stub->ReadRows(&reading, read);
  int64_t rows = 0;
  for (v1::ReadRowsResponse response; reader->Read(&response);) rows += response.row_count();
  Check(reader->Finish());
  return rows;
}

void TimeReads(const Server& server, const Channel& channel, int64_t rows) {
  Client(server).Query(Format(
      "CREATE TABLE d.visits AS SELECT id, FORMAT('kind %d', MOD(id, 7)) AS kind, "
      "TIMESTAMP_SECONDS("
      "1900000000 + id) AS seen, MOD(id * 7919, 1000) / 4 AS score, CONCAT('https://example.com/', "
      "id * 2654435761) AS page FROM (SELECT a * 1000 + b AS id FROM UNNEST(GENERATE_ARRAY(1, {})) "
      "AS a, "
      "UNNEST(GENERATE_ARRAY(0, 999)) AS b)",
      rows / 1000));
  const auto time = [&](const std::string& what, v1::DataFormat format, std::string_view columns) {
    const Timing timing = TimeMedian(server.pid(), 3, [&] {
      CheckAnswer(what, {{std::to_string(ReadTable(channel, format, columns))}},
                  {{std::to_string(rows)}});
    });
    PrintRate("Read API, " + what, static_cast<double>(rows), "rows", timing);
  };
  time("Arrow, three numbers", v1::ARROW, "id seen score");
  time("Arrow, those and a short text", v1::ARROW, "id kind seen score");
  time("Arrow, those and a unique text of 36 bytes", v1::ARROW, "id kind seen score page");
  time("Avro, three numbers and a short text", v1::AVRO, "id kind seen score");
}

pb::DescriptorProto EventDescriptor(bool changes) {
  using Field = pb::FieldDescriptorProto;
  constexpr std::pair<const char*, Field::Type> kFields[] = {{"id", Field::TYPE_INT64},
                                                             {"kind", Field::TYPE_STRING},
                                                             {"seen", Field::TYPE_INT64},
                                                             {"score", Field::TYPE_DOUBLE},
                                                             {"_CHANGE_TYPE", Field::TYPE_STRING}};
  pb::DescriptorProto descriptor;
  descriptor.set_name("Event");
  for (const auto& [name, type] : std::span(kFields).first(changes ? 5 : 4)) {
    Field& field = *descriptor.add_field();
    field.set_name(name);
    field.set_number(descriptor.field_size());
    field.set_type(type);
  }
  return descriptor;
}

std::vector<v1::AppendRowsRequest> EventRequests(int64_t rows, int64_t request_rows, bool changes) {
  std::vector<v1::AppendRowsRequest> requests;
  for (int64_t id = 0; id < rows; ++id) {
    if (id % request_rows == 0) requests.emplace_back();
    pb::UnknownFieldSet row;
    row.AddVarint(1, id);
    row.AddLengthDelimited(2, Format("kind {}", id % 7));
    row.AddVarint(3, (1'900'000'000 + id) * 1'000'000);
    row.AddFixed64(4, std::bit_cast<uint64_t>(static_cast<double>(id % 1000) / 4));
    if (changes) row.AddLengthDelimited(5, "UPSERT");
    row.SerializeToString(
        requests.back().mutable_proto_rows()->mutable_rows()->add_serialized_rows());
  }
  requests[0].set_write_stream(Format("{}events/streams/_default", kTables));
  *requests[0].mutable_proto_rows()->mutable_writer_schema()->mutable_proto_descriptor() =
      EventDescriptor(changes);
  return requests;
}

// Sends without waiting for answers, as Google's writers do.
void Append(const Channel& channel, const std::vector<v1::AppendRowsRequest>& requests) {
  grpc::ClientContext context;
  const auto call = v1::BigQueryWrite::NewStub(channel)->AppendRows(&context);
  std::future<void> sending = std::async(std::launch::async, [&] {
    for (const v1::AppendRowsRequest& request : requests) call->Write(request);
    call->WritesDone();
  });
  std::string fault;
  for (v1::AppendRowsResponse response; call->Read(&response);) {
    if (response.has_error()) fault = response.ShortDebugString();
  }
  sending.get();
  Check(call->Finish());
  if (!fault.empty()) Fail(fault);
}

void TimeWrites(const Server& server, const Channel& channel, int64_t rows) {
  Client client(server);
  const auto time = [&](const std::string& what, int64_t request_rows, bool changes) {
    const auto requests = EventRequests(rows, request_rows, changes);
    const Timing timing = TimeOnce(server.pid(), [&] { Append(channel, requests); });
    CheckAnswer(what, client.Query("SELECT COUNT(*) FROM d.events"), {{std::to_string(rows)}});
    PrintRate("Write API, " + what, static_cast<double>(rows), "rows", timing);
  };
  for (const int64_t request_rows : {500, 5000}) {
    client.Query(Format("CREATE OR REPLACE TABLE d.events {}", kEventColumns));
    time(Figure(static_cast<double>(request_rows)) + " protocol buffers a request", request_rows,
         false);
  }
  client.Query("ALTER TABLE d.events ADD PRIMARY KEY (id) NOT ENFORCED");
  time("5,000 upserts of those rows a request", 5000, true);
}

}  // namespace

void Streams(const Settings& settings) {
  PrintHeading("Rows over gRPC, on one stream", {"", "Rate", "Wall, ms", "Server's CPU, ms"});
  {
    const Server server(settings.folder);
    Client(server).CreateDataset(kDataset);
    const Channel channel = Connect(settings.folder);
    TimeReads(server, channel, settings.rows / 1000 * 1000);
    TimeWrites(server, channel, settings.rows / 10);
  }
  std::filesystem::remove_all(settings.folder);
}

}  // namespace tarn::bench
