// Protocol buffer messages as rows, under a descriptor that a client sent.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "jobs/streams/appended_rows.h"

namespace google::protobuf {
class DescriptorProto;
}

namespace tarn::api {

// Not thread-safe.
class ProtoRows {
 public:
  // The descriptor must hold the types that it uses, but for Google's well-known ones. It is read
  // as proto2.
  static Result<std::unique_ptr<ProtoRows>> Make(
      const google::protobuf::DescriptorProto& descriptor);
  virtual ~ProtoRows() = default;

  // See jobs::RowDecoder.
  virtual Result<jobs::DecodedRows> Decode(std::span<const std::string_view> rows,
                                           const Schema& table) = 0;
};

}  // namespace tarn::api
