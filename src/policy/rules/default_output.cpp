// Names the output file of a batch job that names neither stream, after `pattern`.
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

/// Leaves room for the rest of the pattern in a file name's 255 bytes.
constexpr size_t kLongestName = 180;

/// `/` would lead into another directory; `%` and `\` mean something in Slurm's patterns.
std::string as_file_name(std::string_view job_name) {
  std::string_view rest = truncate(job_name, kLongestName);
  if (rest == "." || rest == "..") return "_";
  std::string name;
  while (!rest.empty()) {
    const std::string_view character = rest.substr(0, std::max<size_t>(utf8_length(rest), 1));
    const bool is_safe = character.find_first_of("/%\\") == std::string_view::npos &&
                         printable(character) == character;
    name += is_safe ? character : "_";
    rest.remove_prefix(character.size());
  }
  return name;
}

class DefaultOutput final : public Rule {
 public:
  DefaultOutput(const Yaml& settings, ConfigFiles& /*files*/) {
    const std::string pattern = settings["pattern"].text_or("%x-%j.out");
    for (size_t i = 0; i < pattern.size(); ++i) {
      const std::string_view pair = std::string_view(pattern).substr(i, 2);
      if (pair == "%x") {
        around_name_.emplace_back();
      } else {
        around_name_.back() += pair == "%%" ? pair : pair.substr(0, 1);
      }
      if (pair == "%x" || pair == "%%") ++i;
    }
  }

  void amend(Draft& job) const override {
    if (job.is_update() || !job.is_batch() || job.spec().std_out || job.spec().std_err) return;
    const std::string name = as_file_name(text_of(job.spec().name));
    if (name.empty() && around_name_.size() > 1) return;
    const std::string path = join(around_name_, name);
    job.set(&JobSpec::std_out, path);
    job.set(&JobSpec::std_err, path);
  }

 private:
  /// The pattern, cut at each %x. We fill in the name, as Slurm would use it unchecked.
  Strings around_name_{""};
};

}  // namespace

extern const RuleType kDefaultOutput{.name = "default_output",
                                     .keys = "pattern",
                                     .make = make_rule<DefaultOutput>,
                                     .only_amends = true};

}  // namespace steward::policy
