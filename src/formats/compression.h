// Gzip streams, and the compressed blocks of Avro files.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "formats/file_options.h"

struct z_stream_s;

namespace tarn::formats {

// One direction of a kGzip or kDeflate stream.
class ZlibStream {
 public:
  enum class Direction { kCompress, kExpand };

  ZlibStream(Direction direction, Codec codec);
  ~ZlibStream();

  // Takes bytes from the front of `in` and appends to `out`, until all are taken or `out` has
  // `enough` bytes. `last` says that no input follows. Gzip members may follow one another.
  Status Run(std::string_view& in, bool last, std::string& out, size_t enough = SIZE_MAX);
  // True if the input so far is a whole stream, and all of it has been given out.
  bool finished() const { return finished_; }

 private:
  std::unique_ptr<z_stream_s> stream_;
  Direction direction_;
  Codec codec_;
  bool finished_ = false;
};

// Any codec but kNone. Expanding is `invalid` if the bytes are damaged or make more than `most`.
Result<std::string> CompressBlock(Codec codec, std::string_view bytes);
Result<std::string> ExpandBlock(Codec codec, std::string_view bytes, size_t most);

uint32_t Crc32(std::string_view bytes);

}  // namespace tarn::formats
