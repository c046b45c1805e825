#include <sys/stat.h>

#include "core/base/json.h"
#include "core/base/json_writer.h"
#include "core/base/size.h"
#include "core/os/process.h"
#include "support.h"

namespace steward::testing {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

Yaml yaml(std::string_view text) { return Yaml::parse(TextFile::decode("a.yaml", text)); }

std::string yaml_error(std::string_view text) {
  return error_of([&] { yaml(text); });
}

TEST(Text, PrintableKeepsTextAndEscapesControls) {
  EXPECT_EQ(printable("caf\xC3\xA9 %s $(x) \"q\""), "caf\xC3\xA9 %s $(x) \"q\"");
  EXPECT_EQ(printable("a\nb\x1b[2J"), R"(a\x0ab\x1b[2J)");
  EXPECT_EQ(printable("\xC2\x9B|\xFF|\xED\xA0\x80|\xC0\x80|\xE2\x82"),
            R"(\xc2\x9b|\xff|\xed\xa0\x80|\xc0\x80|\xe2\x82)");
}

TEST(Text, TruncateDoesNotSplitACharacter) { EXPECT_EQ(truncate("ab\xE2\x82\xAC", 4), "ab"); }

TEST(Duration, ReadsSlurmsFormsAndUnits) {
  const std::map<std::string, Milliseconds> expected{{"10", 10min},
                                                     {"1:30", 90s},
                                                     {"2:00:05", 2h + 5s},
                                                     {"1-12", 36h},
                                                     {"1-0:30", 24h + 30min},
                                                     {"1-0:0:1", 24h + 1s},
                                                     {"500ms", 500ms},
                                                     {"30s", 30s},
                                                     {"5m", 5min},
                                                     {"2h", 2h},
                                                     {"7d", 168h}};
  for (const auto& [text, duration] : expected)
    EXPECT_TRUE(parse_duration(text) == duration) << text;
  for (const char* bad : {"", "-1", "1.5h", "h", "#", "1:", "99999999999999999999", "1 h"})
    EXPECT_FALSE(parse_duration(bad)) << bad;
}

TEST(Json, EscapesWhateverItIsGiven) {
  std::string out;
  JsonWriter json(out);
  json.object([&] {
    json.key("a\"").text("\\\n\xFF\xC3\xA9");
    json.key("b").texts({"x", "y"});
    json.key("c").object([] {});
  });
  EXPECT_EQ(out, R"({"a\"":"\\\u000a\ufffdé","b":["x","y"],"c":{}})");
}

TEST(Json, AFractionIsNotAnInteger) {
  const auto read = [](const Json& json) { return json.get<int64_t>(); };
  EXPECT_EQ(read_json("-7", read), -7);
  EXPECT_TRUE(has(error_of([&] { read_json("1e99", read); }), "not a whole number"));
}

TEST(ListFile, ReadsTheSameHoweverItWasSaved) {
  for (const std::string& bytes : {
           "a = 1\nb=-\n"s,
           "\xEF\xBB\xBF"
           "a = 1\r\nb=-\r\n"s,
           " \xEF\xBB\xBF"
           "a = 1\xEF\xBB\xBF\nb=-"s,
           "\ta\t=\t1  \n  b=- # no batch jobs"s,
           "a = 1\n\xEF\xBB\xBF"
           "b=- # caf\xE9\xC2\xA0"s,
       }) {
    const auto entries = parse_list(TextFile::decode("list", bytes), "");
    ASSERT_EQ(entries.size(), 2U) << printable(bytes);
    EXPECT_EQ(entries[0].name + entries[0].value + entries[1].name + entries[1].value, "a1b-");
    EXPECT_EQ(entries[1].place, "list:2");
  }
}

TEST(ListFile, NamesTheBadLine) {
  EXPECT_EQ(error_of([] { parse_list(TextFile::decode("list", "a=1\n\ndebug 10\n"), "name=1"); }),
            "list:3: expected a line like 'name=1', found 'debug 10'");
  EXPECT_TRUE(has(error_of([] { TextFile::decode("list", "a=1\n\0"s); }), "list:2: a NUL byte"));
}

TEST(TextFile, NamesWhatItCannotRead) {
  for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
           {"\xFF\xFEz\0=\0"s, "f:1: a NUL byte, so the file is UTF-16"},
           {"a = 1\rb = 2\r", "f:1: the lines end in CR only"},
           {"a = 1\rb = 2\n", "f:1: a carriage return inside a line"},
           {"a = 1\nb\xC2\xA0= 2", "f:2: a no-break space"},
           {"a = 1\nb\xE2\x80\x8B = 2", "f:2: a zero-width space"},
           {"a = 1\nb = caf\xE9", "f:2: this line is not UTF-8"}})
    EXPECT_TRUE(has(error_of([text = bytes] { TextFile::decode("f", text); }), cause));
}

TEST(Size, ParsesAndFormatsUnits) {
  EXPECT_EQ(parse_size("512", 'M'), 0x1p29);
  EXPECT_EQ(parse_size("1.5g", 'M'), 0x1.8p30);
  EXPECT_EQ(parse_size("2 GiB", 'M'), 0x1p31);
  EXPECT_EQ(parse_size("100b", 'M'), 100);
  for (const char* text : {"", "G", "-1G", "1GG", "1bb", "1,5G", "nan", "inf", "1e3", "4E"})
    EXPECT_EQ(parse_size(text, 'M'), std::nullopt) << text;
  EXPECT_EQ(scale_size(1536).amount, 1.5);
  EXPECT_EQ(scale_size(UINT64_MAX).unit, 'E');
  EXPECT_EQ(mebibytes_text(2048) + mebibytes_text(1500), "2G1500M");
}

TEST(Yaml, ScalarsStayText) {
  const Yaml root = yaml("a: 0x4\nb: off\nc: 010");
  EXPECT_EQ(root["a"].text(), "0x4");
  EXPECT_EQ(root["b"].text(), "off");
  EXPECT_EQ(root["c"].number(0, 99), 10U);
}

TEST(Yaml, FollowsAnchorsAndMerges) {
  const Yaml root = yaml("base: &b {x: 1, y: 2}\nmine: {<<: *b, y: 3}");
  EXPECT_EQ(root["mine"]["x"].text() + root["mine"]["y"].text(), "13");
}

TEST(Yaml, ErrorsNameFileLineAndCause) {
  EXPECT_EQ(yaml_error("a: 1\nb: 2\na: 3"), "a.yaml:3: 'a' is given twice");
  EXPECT_TRUE(has(yaml_error("a: 1\n---\nb: 2"), "a.yaml:3: a second YAML document"));
  EXPECT_TRUE(has(yaml_error("a:\n  b: [1\n  c: 2"), "a.yaml:3: not valid YAML"));
  EXPECT_TRUE(has(yaml_error("a:\n\tb: 1"), "a.yaml:2: a tab"));
  EXPECT_TRUE(has(yaml_error("a: &x [*x]"), "a.yaml:1: an alias is used inside"));
  EXPECT_TRUE(has(yaml_error("```yaml\na: 1\n```"),
                  "a.yaml:1: not valid YAML: text cannot start with '`'"));
  EXPECT_TRUE(
      has(yaml_error("a: é\nb: %x.out"), "a.yaml:2: not valid YAML: text cannot start with '%'"));
  EXPECT_NE(yaml_error(","), "");
  EXPECT_EQ(error_of([] { yaml("\nrulse: 1").allow_only({"log", "rules"}); }),
            "a.yaml:2: unknown key 'rulse'; did you mean 'rules'?");
  EXPECT_EQ(error_of([] { yaml("n: [1]")["n"].number(1, 5); }),
            "a.yaml:1: 'n' needs a whole number from 1 to 5, found a list");
}

TEST(Yaml, RefusesDeepNesting) {
  std::string dashes;
  for (int i = 0; i < 400'000; ++i) dashes += "- ";
  for (const std::string& text :
       {std::string(65, '[') + std::string(65, ']'), std::string(900'000, '['), dashes}) {
    EXPECT_TRUE(has(yaml_error(text), "nested deeper than the limit of 64"));
  }
}

TEST(Yaml, RefusesAnAliasBomb) {
  std::string text = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) text += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  EXPECT_TRUE(has(yaml_error(text), "more than the limit of 1000000 values"));
}

TEST(File, RefusesWhatWouldHangOrFillMemory) {
  const TemporaryDirectory directory;
  ASSERT_EQ(mkfifo((directory / "pipe").c_str(), 0600), 0);
  write_file(directory / "large", std::string(5000, 'x'));
  EXPECT_TRUE(has(error_of([&] { read_file(directory / "pipe", 4096); }), "not a regular file"));
  EXPECT_TRUE(has(error_of([&] { read_file("/dev/zero", 4096); }), "not a regular file"));
  EXPECT_TRUE(
      has(error_of([&] { read_file(directory / "large", 4096); }), "over the limit of 4 KiB"));
}

TEST(Process, ArgumentsReachNoShell) {
  EXPECT_EQ(run_program({"printf", "%s|", "$(id)", "a b"}, 30s), "$(id)|a b|");
}

TEST(Process, FailureQuotesTheOutput) {
  EXPECT_EQ(error_of([] { run_program({"sh", "-c", "echo no >&2; exit 3"}, 30s); }),
            "sh failed with status 3: no");
  EXPECT_TRUE(has(error_of([] { run_program({"/nonexistent"}, 30s); }), "cannot run /nonexistent"));
}

TEST(Process, EndsAtTheDeadlineEvenWithItsStreamsClosed) {
  for (const char* script : {"sleep 1000", "exec >&- 2>&-; sleep 1000"}) {
    EXPECT_EQ(error_of([&] { run_program({"sh", "-c", script}, 50ms); }),
              "sh did not finish within 50 ms");
  }
}

}  // namespace
}  // namespace steward::testing
