#include "storage/object_store.h"

#include "storage/faulty_file_system.h"
#include "storage/store_fixture.h"

namespace tarn::storage {
namespace {

using namespace tarn::testing;
using Contents = std::map<std::string, std::string>;

struct Bucket {
  Bucket(FileSystem& files, const std::string& path)
      : directory(Must(DataDirectory::Open(files, path))),
        meta(Must(MetaStore::Open(*directory, true))),
        objects(Must(ObjectStore::Open(*directory, *meta, clock))) {}

  // No bytes delete the object.
  Status Write(const std::string& name, std::string_view data) const {
    const auto replace = [&](ObjectEdit& edit, const Object& = {}) {
      if (const auto live = Must(objects->Find("b", name))) edit.Erase(*live);
      return Ok();
    };
    if (data.empty()) return objects->Commit(replace);
    const std::unique_ptr<ObjectBytes> bytes = objects->NewBytes();
    TARN_CHECK(bytes->Append(data));
    return objects->Add({.bucket = "b", .name = name}, *bytes, replace).status();
  }

  Contents Read() const {
    Contents contents;
    for (const Object& object : Must(objects->List("b", {})).items) {
      Must(objects->Verify(object));
      contents[object.name] = Must(ReadRange(*Must(objects->Read(object)), 0, object.size));
    }
    return contents;
  }

  Clock clock;
  std::unique_ptr<DataDirectory> directory;
  std::unique_ptr<MetaStore> meta;
  std::unique_ptr<ObjectStore> objects;
};

// Items and prefixes together, in order, from every page.
std::vector<std::string> ListAll(const Bucket& bucket, ObjectQuery query) {
  std::vector<std::string> all;
  do {
    ObjectListing page = Must(bucket.objects->List("b", query));
    for (const Object& object : page.items) page.prefixes.push_back(object.name);
    EXPECT_LE(page.prefixes.size(), query.page_size);
    std::ranges::sort(page.prefixes);
    all.insert(all.end(), page.prefixes.begin(), page.prefixes.end());
    query.page_token = page.next_token;
  } while (!query.page_token.empty());
  return all;
}

TEST(ObjectStore, ListsAsAPlainSetWould) {
  std::mt19937 random(1);
  const auto text = [&](size_t longest) {
    constexpr std::string_view kPieces[] = {"a", "/", ".", "~", "0", "é"};
    std::string made;
    for (size_t n = random() % (longest + 1); n > 0; --n) made += kPieces[random() % 6];
    return made;
  };
  const ScratchFolder folder;
  const auto files = MakeLocalFileSystem(false);
  const Bucket bucket(*files, folder.path);
  std::set<std::string> names;
  while (names.size() < 80) names.insert(text(3) + text(1) + "a");
  for (const std::string& name : names) Must(bucket.Write(name, "x"));

  for (int round = 0; round < 200; ++round) {
    const ObjectQuery query{.prefix = text(1),
                            .delimiter = text(2),
                            .start = text(2),
                            .end = text(1),
                            .page_size = 1 + random() % 20};
    std::set<std::string> expected;
    for (const std::string& name : names) {
      if (!name.starts_with(query.prefix) || name < query.start) continue;
      if (!query.end.empty() && name >= query.end) continue;
      const size_t cut = name.find(query.delimiter, query.prefix.size());
      const bool whole = query.delimiter.empty() || cut == std::string::npos;
      expected.insert(whole ? name : name.substr(0, cut + query.delimiter.size()));
    }
    ASSERT_EQ(ListAll(bucket, query), std::vector(expected.begin(), expected.end())) << round;
  }
}

constexpr size_t kLarge = 300'000;

// A restart finds what was acknowledged, with or without the write in doubt, and no stray file.
void ExpectRecovery(const FaultyFileSystem& files, const Contents& acknowledged,
                    const Contents& attempted, std::mt19937* torn) {
  const ScratchFolder image;
  files.Crash(image.path, torn);
  const auto local = MakeLocalFileSystem(false);
  const Bucket bucket(*local, image.path);
  Must(bucket.objects->RemoveOrphans());
  const Contents found = bucket.Read();
  EXPECT_TRUE(found == acknowledged || found == attempted);
  const auto has_file = [](const auto& object) { return object.second.size() == kLarge; };
  EXPECT_EQ(std::ssize(Must(local->List(image.path + "/objects"))),
            std::ranges::count_if(found, has_file));
}

TEST(ObjectStore, SurvivesAFailureAndAPowerCutAtEveryStep) {
  const std::pair<std::string, std::string> writes[] = {
      {"a", std::string(kLarge, '1')}, {"b", "small"}, {"a", std::string(kLarge, '2')}, {"a", ""}};
  std::mt19937 random(1);
  bool failed = true;
  for (int failing = 0; std::exchange(failed, false); ++failing) {
    SCOPED_TRACE(failing);
    const ScratchFolder folder;
    FaultyFileSystem files(folder.path);
    const Bucket bucket(files, folder.path);
    Contents acknowledged;
    Contents attempted;
    const auto cut_power = [&] {
      ExpectRecovery(files, acknowledged, attempted, nullptr);
      ExpectRecovery(files, acknowledged, attempted, &random);
    };
    int steps = 0;
    files.before = [&](FaultyFileSystem::Step) {
      if (steps++ != failing) return false;
      cut_power();
      return failed = true;
    };
    for (const auto& [name, data] : writes) {
      attempted[name] = data;
      if (data.empty()) attempted.erase(name);
      if (!bucket.Write(name, data).ok()) break;
      acknowledged = attempted;
    }
    cut_power();
  }
}

}  // namespace
}  // namespace tarn::storage
