// What a client on loopback cannot bring about, or not at a chosen moment.

#include "serving/server.h"

#include <gmock/gmock.h>

#include <atomic>
#include <fstream>
#include <latch>

#include "serving/log.h"

namespace inferry::serving {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class ServerTest : public testing::Test {
 protected:
  void SetUp() override {
    configure_log({.level = LogLevel::error});
    std::string pattern = testing::TempDir() + "inferry-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    folder_ = pattern;
  }
  void TearDown() override { fs::remove_all(folder_); }

  void publish(const std::string& version) const {
    fs::create_directories(folder_ / version);
    fs::copy_file(INFERRY_DIGITS "/model.onnx", folder_ / version / "model.onnx");
  }

  fs::path folder_;
};

TEST_F(ServerTest, OnlyTrustedCallersChangeTheModels) {
  const Server guarded({});
  EXPECT_NO_THROW(guarded.authorize_change({.local = true}));
  EXPECT_NO_THROW(guarded.authorize_change({.has_token = true}));
  EXPECT_THAT([&] { guarded.authorize_change({}); }, ThrowsMessage<Error>(HasSubstr("--allow-remote-changes")));
  EXPECT_NO_THROW(Server({.access = {.allow_remote_changes = true}}).authorize_change({}));
}

TEST_F(ServerTest, PathsMustLieInARoot) {
  fs::create_directories(folder_ / "models/a");
  fs::create_directories(folder_ / "models-private");
  fs::create_directory_symlink(folder_ / "models-private", folder_ / "models/link");
  const Server server({.access = {.model_roots = {folder_ / "models/"}}});
  for (const char* inside : {"models", "models/a", "models/a/../yet-to-come/"}) {
    EXPECT_NO_THROW(server.authorize_path(folder_ / inside)) << inside;
  }
  for (const char* outside : {"", "models-private", "models/../models-private", "models/link", "models/link/m",
                              "models/absent/../link", "models/absent/../../models-private"}) {
    EXPECT_THAT([&] { server.authorize_path(folder_ / outside); }, ThrowsMessage<Error>(HasSubstr("--model-root")))
        << outside;
  }
}

TEST_F(ServerTest, AVersionThatChangesWhileItLoadsIsLoadedAgain) {
  publish("1");
  std::atomic<int> loads = 0;
  const auto loader = [&](const LoadOrder& order) {
    ServedModel model = load_with_engine(order);
    model.format = "load " + std::to_string(++loads);
    if (loads == 1) std::ofstream(order.path / "late.txt") << "more";
    return model;
  };
  Server server({.repository = {.loader = loader, .poll = Seconds(0.01)}});
  server.models().start({{.name = "m", .path = folder_}});
  EXPECT_EQ(server.models().find("m")->format, "load 2");
}

TEST_F(ServerTest, ALoadThatStallsHoldsUpNoOtherModelAndCanBeCalledOff) {
  publish("1");
  std::latch begun(1);
  std::latch released(1);
  const auto stalling = [&](const LoadOrder& order) {
    begun.count_down();
    released.wait();
    return load_with_engine(order);
  };
  Server server({});
  auto change = std::async(
      std::launch::async, [&] { server.models().replace({{.name = "stalled", .path = folder_, .loader = stalling}}); });
  begun.wait();
  EXPECT_EQ(server.models().status("stalled")->versions.at(0).state, VersionState::loading);

  server.models().replace({{.name = "other", .path = folder_}});
  EXPECT_NE(server.models().find("other"), nullptr);
  EXPECT_THAT([&] { change.get(); }, ThrowsMessage<Error>(HasSubstr("unloaded meanwhile")));
  released.count_down();
}

}  // namespace
}  // namespace inferry::serving
