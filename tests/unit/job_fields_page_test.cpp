// Generates the lists in job-fields.md from the tables of fields. With STEWARD_UPDATE_DOCS=1 it
// writes them into the page, and otherwise it compares them with the page.
#include "core/model/job_fields.h"
#include "core/os/environment.h"
#include "slurm/lua/fields.h"
#include "slurm/lua/job_desc.h"
#include "slurm/lua/job_rec.h"
#include "support.h"

namespace steward::testing {
namespace {

using Takes = slurm::JobDesc::Takes;

class JobFieldsPage : public ::testing::Test {
 protected:
  /// The lists are the same for each release, because they leave these fields out.
  bool depends_on_release(std::string_view name) const {
    return page.find(fmt::format("`{}`", name), page.find("## Fields of some Slurm releases")) !=
           std::string::npos;
  }

  std::string list_of(std::vector<std::string_view> names) const {
    std::erase_if(names, [&](std::string_view name) { return depends_on_release(name); });
    std::ranges::sort(names);
    return fmt::format("`{}`", join(names, "`, `"));
  }

  std::string job_desc_fields(Takes takes) const {
    std::vector<std::string_view> names;
    for (const slurm::LuaField& field : slurm::lua_fields()) {
      if (slurm::JobDesc::takes(field.name) == takes && find_field(field.name) == nullptr)
        names.push_back(field.name);
    }
    return list_of(names);
  }

  std::string in_job_desc(const Field& field) const {
    if (depends_on_release(field.name)) return "[Some releases](#fields-of-some-slurm-releases)";
    const Takes takes = slurm::JobDesc::takes(field.name);
    if (takes == Takes::unknown_field) return "No";
    return takes == Takes::nothing ? "Read" : "Read and set";
  }

  /// The generated text is the rest of the table that has this header.
  void expect_table(std::string_view header, const Strings& rows) {
    ASSERT_TRUE(has(page, header));
    const size_t start = page.find("|\n| ", page.find(header) + header.size()) + 2;
    const size_t length = page.find("\n\n", start) - start;
    if (environment_or("STEWARD_UPDATE_DOCS", "") == "1")
      write_file(path, page.replace(start, length, join(rows, "\n")));
    else
      EXPECT_EQ(page.substr(start, length), join(rows, "\n")) << "set STEWARD_UPDATE_DOCS=1";
  }

  std::string path = STEWARD_REFERENCE "/job-fields.md";
  std::string page = read_file(path, 1 << 20);
};

std::string source_of(const Field& field) {
  static const std::map<std::string_view, std::string_view> kWithoutOption{
      {"admin_comment", "An operator, or a rule"},
      {"alloc_node", "The host from which the job is submitted"},
      {"max_nodes", "The upper limit in `--nodes=MIN-MAX`"},
      {"min_cpus", "Slurm's commands compute it from the tasks and their CPUs"},
      {"wait4switch", "The time in `--switches=COUNT@TIME`, in seconds"}};
  return field.option.empty() ? std::string(kWithoutOption.at(field.name))
                              : fmt::format("`{}`", field.option);
}

std::string_view kind_of(const Field& field) {
  switch (field.form) {
    case FieldForm::plain: break;
    case FieldForm::path: return "Path";
    case FieldForm::list:
    case FieldForm::features:
    case FieldForm::licenses:
    case FieldForm::mail_types: return "List";
    case FieldForm::hosts: return "List of hosts";
    case FieldForm::resources: return "Resource list";
    case FieldForm::minutes: return "Duration";
    case FieldForm::mebibytes: return "Size";
    case FieldForm::flag: return "`true` or `false`";
    case FieldForm::sharing: return "`true`, `false` or a kind of `--exclusive`";
    case FieldForm::nice: return "Number, which may be negative";
  }
  if (field.name == "begin_time" || field.name == "deadline") return "Unix time";
  return field.text != nullptr ? "Text" : "Number";
}

TEST_F(JobFieldsPage, HasEveryFieldOfRules) {
  Strings rows;
  for (const Field& field : job_fields()) {
    rows.push_back(fmt::format("| `{}`{} | {} | {} | {} |", field.name,
                               field.alias.empty() ? "" : fmt::format(" or `{}`", field.alias),
                               source_of(field), kind_of(field), in_job_desc(field)));
  }
  expect_table("| Field | Set by | Value in a rule | In Lua's `job_desc` |", rows);
}

TEST_F(JobFieldsPage, HasEveryFieldOfLua) {
  expect_table("| Kind | Fields |",
               {fmt::format("| `job_desc`, text | {} |", job_desc_fields(Takes::text)),
                fmt::format("| `job_desc`, numbers | {} |", job_desc_fields(Takes::number)),
                fmt::format("| `job_desc`, read-only | {} |", job_desc_fields(Takes::nothing)),
                fmt::format("| `job_rec`, read-only | {} |", list_of(slurm::job_rec_fields()))});
}

}  // namespace
}  // namespace steward::testing
