// However a body is cut into pieces, and whatever becomes of its bytes on the way.
#include <gtest/gtest.h>

#include <random>

#include "api/http/multipart.h"

namespace tarn::api::http {
namespace {

class Pieces final : public Body {
 public:
  Pieces(std::string_view bytes, std::mt19937& random) : bytes_(bytes), random_(random) {}

  Result<std::string_view> Next() override {
    const std::string_view piece = bytes_.substr(0, 1 + random_() % 9);
    bytes_.remove_prefix(piece.size());
    return piece;
  }

 private:
  std::string_view bytes_;
  std::mt19937& random_;
};

Result<std::vector<std::string>> ReadParts(std::string_view text, std::mt19937& random) {
  Pieces body(text, random);
  TARN_TRY(const auto reader, MultipartReader::Open(body, "multipart/mixed; boundary=\"edge\""));
  std::vector<std::string> parts;
  while (true) {
    TARN_TRY(const std::optional<Fields> headers, reader->NextPart());
    if (!headers) return parts;
    TARN_TRY(parts.emplace_back(), reader->ReadAll(text.size()));
  }
}

// Contents that come as near to the boundary as they may.
std::vector<std::string> RandomParts(std::mt19937& random) {
  constexpr std::string_view kNearMisses[] = {"\r", "\n", "\r\n--", "\n--edg", "x--edge", "-"};
  std::vector<std::string> parts(1 + random() % 3);
  for (std::string& part : parts) {
    for (size_t n = random() % 8; n > 0; --n) part += kNearMisses[random() % 6];
  }
  return parts;
}

std::string Encode(const std::vector<std::string>& parts, std::string_view ending) {
  std::string text;
  for (const std::string& part : parts) text += Format("--edge{0}A: b{0}{0}{1}{0}", ending, part);
  return text + "--edge--";
}

TEST(Multipart, GivesBackEachPartExactly) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::vector<std::string> parts = RandomParts(random);
    const auto read = ReadParts(Encode(parts, round % 2 == 0 ? "\n" : "\r\n"), random);
    ASSERT_TRUE(read.ok()) << round;
    ASSERT_EQ(*read, parts) << round;
  }
}

TEST(Multipart, RefusesABodyCutAnywhere) {
  std::mt19937 random(2);
  for (int round = 0; round < 50; ++round) {
    const std::string text = Encode(RandomParts(random), "\r\n");
    for (size_t length = 0; length < text.size(); ++length) {
      ASSERT_TRUE(ReadParts(text.substr(0, length), random).Is(Reason::kInvalid)) << length;
    }
  }
}

TEST(Hosts, OnlyLoopbackNamesCount) {
  for (const char* host : {"127.0.0.1:9", "127.8.0.1", "[::1]:9", "[::1]", "LocalHost:9"}) {
    EXPECT_TRUE(IsLoopbackHost(SplitAuthority(host).host)) << host;
  }
  for (const char* host : {"127.0.0.1.test", "localhost.test:9", "notlocalhost", "[::]", ""}) {
    EXPECT_FALSE(IsLoopbackHost(SplitAuthority(host).host)) << host;
  }
}

}  // namespace
}  // namespace tarn::api::http
