#include "core/base/shell_words.h"

#include <gtest/gtest.h>

#include "core/base/error.h"
#include "core/os/process.h"

namespace steward {
namespace {

TEST(ShellWords, SplitAsAShellDoes) {
  for (const std::string line :
       {R"(a  "b c"'d e' '' f\ g)", R"("\"\\\a" '\' x\'y)", "a \\\n b\tc"}) {
    const std::string printed =
        run_program({"sh", "-c", "printf '<%s>' " + line}, Milliseconds(60'000));
    EXPECT_EQ('<' + join(split_words(line), "><") + '>', printed);
  }
}

TEST(ShellWords, ExpandNothing) {
  EXPECT_EQ(split_words("$A * `b`;"), (Strings{"$A", "*", "`b`;"}));
}

TEST(ShellWords, RefuseAnOpenQuote) {
  EXPECT_THROW(split_words("it's"), Error);
  EXPECT_THROW(split_words(R"("a\")"), Error);
}

TEST(ShellWords, SurviveQuotingAndSplitting) {
  const Strings words{"plain", "", "it's", "a b\n", "$(x)\\"};
  EXPECT_EQ(split_words(shell_line(words)), words);
  EXPECT_EQ(shell_line({"-p", "a,b", "x y"}), "-p a,b 'x y'");
}

}  // namespace
}  // namespace steward
