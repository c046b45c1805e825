// Adds a JSON object of a job's `fields` to its AdminComment, where sacct can find them later.
#include "core/base/json_writer.h"
#include "policy/engine/rule.h"

namespace steward::policy {
namespace {

/// A dependency list may be twice as long as slurmdbd's whole column for AdminComment.
constexpr size_t kLongestValue = 4096;

class EnrichComments final : public Rule {
 public:
  EnrichComments(const Yaml& settings, ConfigFiles& /*files*/) {
    std::vector<std::string_view> known{"switches"};
    for (const Field& field : job_fields()) known.push_back(field.name);
    for (const Yaml& item : settings["fields"].items()) item.choice(known);
    for (const std::string& key :
         settings["fields"].texts_or({"dependency", "network", "switches"})) {
      fields_.emplace_back(key, find_field(key == "switches" ? "req_switch" : key));
    }
  }

  void amend(Draft& job) const override {
    if (std::ranges::none_of(fields_,
                             [&](const auto& entry) { return entry.second->is_set(job.spec()); }))
      return;
    std::string note;
    JsonWriter json(note);
    json.object([&] {
      for (const auto& [key, field] : fields_) {
        if (!field->is_set(job.spec())) continue;
        std::string value = to_string(field->get(job.spec()));
        if (value.size() > kLongestValue)
          value = std::string(truncate(value, kLongestValue)) + "...";
        json.key(key).text(value);
      }
    });
    job.annotate("; ", note);
  }

 private:
  std::vector<std::pair<std::string, const Field*>> fields_;
};

}  // namespace

extern const RuleType kEnrichComments{.name = "enrich_comments",
                                      .keys = "fields",
                                      .make = make_rule<EnrichComments>,
                                      .only_amends = true};

}  // namespace steward::policy
