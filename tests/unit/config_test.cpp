#include "core/config/last_good.h"
#include "core/config/section.h"
#include "core/config/service_settings.h"
#include "server/daemon/loaded_copy.h"
#include "support.h"

namespace steward::testing {
namespace {

using namespace std::string_literals;

ConfigFiles config_with(const std::string& text) { return {"s.yaml", {{"s.yaml", text}}}; }

std::string error_in_policy(const std::string& text) {
  return error_of([&] {
    ConfigFiles files = config_with(text);
    policy::Policy::load(files);
  });
}

TEST(LoadedCopy, OnlyAChangedValueThatStewarddReadsNeedsAReload) {
  const auto changes = [](const std::string& text) {
    const Yaml loaded = config_with("billing: {price: 1, prices: [{price: 2}]}").main();
    return join(server::changes_to_reload(loaded, config_with(text).main()), " ");
  };
  const std::string same = "billing:  # A comment\n  price: '1'\n  prices:\n    - price: 2\n";
  EXPECT_EQ(changes(same + "policy: {rules: [{use: deny}]}\nhealth: {}"), "");
  EXPECT_EQ(changes(same + "    - price: 3"), "billing");
  EXPECT_EQ(changes("billing: {price: 1, prices: [{price: 3}]}"), "billing");
  EXPECT_EQ(changes("billing: {price: 1, prices: [{cost: 2}]}"), "billing");
  EXPECT_EQ(changes(same + "usage:\npolicy: {log: a}"), "usage policy.log");
  EXPECT_EQ(changes("metrics: {}"), "billing metrics");
}

TEST(Section, AProgramAcceptsASectionFromALaterRelease) {
  for (const char* name :
       {"usage", "fleet", "notify", "portal", "agent", "store", "policy_reports"})
    EXPECT_EQ(error_in_policy(name + ": {interval: 5s}"s), "");
}

TEST(Section, AMisspelledOrUnindentedSectionIsNotTakenForAMissingOne) {
  for (const char* name : {"polcy", "Policy", "policies"})
    EXPECT_TRUE(has(error_in_policy(name + ": {rules: []}"s), "did you mean 'policy'?"));
  EXPECT_TRUE(has(error_in_policy("policy:\nrules: [{use: deny}]"),
                  "s.yaml:2: unknown key 'rules' at the top level; indent it under 'policy:'"));
}

TEST(Section, CheckingAllFindsUnknownSectionsAndMistakes) {
  const auto check = [](const std::string& text) {
    ConfigFiles files = config_with(text);
    return error_of([&] { Section::check_all(files); });
  };
  EXPECT_EQ(check("service: {state: /srv}"), "");
  EXPECT_TRUE(has(check("garden: {}"), "s.yaml:1: unknown key 'garden'"));
  EXPECT_TRUE(has(check("service: {listen: 5}"), "a host and a port"));
}

TEST(LastGood, StaysInForceWhileTheFileIsBroken) {
  std::optional<ConfigFiles> last_good;
  const auto read = [&](const std::string& text) {
    return read_or_last_good(config_with(text), last_good, ServiceSettings::state_directory);
  };
  EXPECT_EQ(read("{").value, std::nullopt);
  EXPECT_EQ(read("service: {state: /a}").value, "/a");
  const auto broken = read("service: {state: [");
  EXPECT_EQ(broken.value, "/a");
  EXPECT_TRUE(has(broken.error, "not valid YAML"));
  EXPECT_EQ(read("service: {state: /b}").value, "/b");
}

TEST(LastGood, OpensTheEncodingsThatTheFirstReleaseSaved) {
  const TemporaryDirectory directory;
  std::string utf16 = "\xFF\xFE";
  for (const char letter : "service:\r\n  state: /a"s) utf16 += {letter, '\0'};
  for (const std::string& text : {utf16, "service:\r  state:\xC2\xA0/a # \xE9\r"s}) {
    write_file(
        directory / "saved",
        fmt::format("steward last good policy, format 1\n6\ns.yaml\n6\ns.yaml\n{}\n{}\n0\n\n",
                    text.size(), text));
    ConfigFiles files = read_last_good(directory / "saved");
    EXPECT_EQ(ServiceSettings::state_directory(files), "/a");
  }
}

TEST(YamlSyntax, WhatMakesOldYamlCppLoopIsAnError) {
  for (const char* text : {"a: [b:]\n", "a: [:]\n", "a: [\"b\":]\n", "a: [b:", "a: [b:\x04]\n"})
    EXPECT_TRUE(has(error_of([&] { Yaml::parse({"f", text}); }), "f:")) << text;
  EXPECT_EQ(Yaml::parse({"f", "a: '[::]:6840'\n"})["a"].text(), "[::]:6840");
}

}  // namespace
}  // namespace steward::testing
