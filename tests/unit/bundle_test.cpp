#include "core/config/bundle.h"

#include <sys/stat.h>
#include <unistd.h>

#include "core/os/unix_users.h"
#include "node/gate/distributed_config.h"
#include "support.h"

namespace steward::testing {
namespace {

TEST(Bundle, HoldsAnyBytesInCommentsOnly) {
  std::string every_byte;
  for (int byte = 0; byte < 256; ++byte) every_byte += static_cast<char>(byte);
  const Bundle bundle{
      {{"empty", {}}, {"scripts/a b.nhc", {"line \\\n\n%41\r\n", true}}, {"z\n", {every_byte}}}};
  const std::string text = bundle.text();
  EXPECT_EQ(Bundle::parse(text, "b").files, bundle.files);
  for (const std::string_view line : lines_of(text))
    EXPECT_TRUE(line.starts_with('#') && printable(line) == line && !line.ends_with('\\')) << line;
}

TEST(Bundle, IsRefusedIfCutShortEditedOrReachingOutside) {
  const std::string text = Bundle{{{"steward.yaml", {"health: {}\n"}}}}.text();
  for (size_t length = 0; length < text.size(); ++length)
    EXPECT_TRUE(has(error_of([&] { Bundle::parse(text.substr(0, length), "b"); }), "incomplete"));
  EXPECT_TRUE(
      has(error_of([&] { Bundle::parse(replaced(text, "health", "wealth"), "b"); }), "edited"));
  for (const char* name : {"../cron", "/etc/cron", "a/../../b"})
    EXPECT_TRUE(
        has(error_of([&] { Bundle::parse(Bundle{{{name, {}}}}.text(), "b"); }), "invalid line"));
}

TEST(Bundle, ReplacesANodesCopyAsAWholeAndOnlyIfNoOtherUserCouldWriteIt) {
  const TemporaryDirectory directory;
  const std::string path = directory / "steward.bundle";
  const std::string config = directory / "node/config/steward.yaml";
  const auto unpack = [&](const Bundle& bundle) {
    write_file(path, bundle.text());
    return error_of([&] { node::unpack_bundle(path, config); });
  };
  EXPECT_EQ(unpack({{{"steward.yaml", {"1"}}, {"old", {}}}}), "");
  EXPECT_EQ(unpack({{{"steward.yaml", {"2"}}}}), "");
  EXPECT_FALSE(file_exists(path_beside(config, "old")));
  chmod(path.c_str(), 0666);
  EXPECT_TRUE(has(unpack({{{"steward.yaml", {"3"}}}}), "may not be the controller's"));
  EXPECT_EQ(read_file(config, 9), "2");
}

TEST(Bundle, MayLieInADirectoryOfSlurmUserAsOnDebian) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a directory away";
  const TemporaryDirectory directory;
  const std::string path = directory / "steward.bundle";
  write_file(path, Bundle{{{"steward.yaml", {"1"}}}}.text());
  ASSERT_EQ(chown(directory_of(path).c_str(), uid_of("daemon"), 0), 0);
  const auto unpack_with = [&](const std::string& user) {
    write_file(directory / "slurm.conf", "SlurmUser=" + user);
    return error_of([&] { node::unpack_bundle(path, directory / "node/config/steward.yaml"); });
  };
  EXPECT_TRUE(has(unpack_with("root"), "daemon can change"));
  EXPECT_EQ(unpack_with("daemon"), "");
}

}  // namespace
}  // namespace steward::testing
