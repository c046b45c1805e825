#include "policy/rules/job_option.h"

#include "core/model/field_text.h"
#include "policy/engine/job_values.h"

namespace steward::policy {
namespace {

std::string present_if(bool is_present) { return is_present ? "yes" : ""; }

JobOption option_for(const Field& field, std::string_view name, std::string_view example = "") {
  const bool is_switch = field.form == FieldForm::flag || field.form == FieldForm::sharing;
  JobOption option{.name = std::string(name), .field = &field};
  if (field.option.empty()) {
    option.if_missing = fmt::format("state its {}", name);
    option.if_present = fmt::format("set {}", name);
  } else {
    option.if_missing = is_switch ? fmt::format("use {}", field.option)
                                  : fmt::format("state its {}. Add {}={}", name, field.option,
                                                example.empty() ? "VALUE" : example);
    option.if_present = fmt::format("use {}. Leave it out", field.option);
  }
  option.value_in = [&field](const Job& job) {
    const bool is_list = field.form == FieldForm::list || field.form == FieldForm::features ||
                         field.form == FieldForm::licenses;
    if (is_list) return join(items_in(field, job), ",");
    const std::string text(trim(field_text(field, field.get(job.spec()))));
    return field.form == FieldForm::flag && text == "false" ? "" : text;
  };
  return option;
}

std::vector<JobOption> wider_options() {
  JobOption partition = option_for(field_of(&JobSpec::partition), "partition", "NAME");
  partition.value_in = [](const Job& job) { return present_if(job.names_partition()); };
  JobOption tasks_per_gpu = option_for(field_of(&JobSpec::ntasks_per_tres), "ntasks_per_gpu");
  tasks_per_gpu.if_present = "use --ntasks-per-gpu. Use --gpus with --ntasks";
  return {
      option_for(field_of(&JobSpec::time_limit), "time", "2:00:00"),
      option_for(field_of(&JobSpec::min_nodes), "nodes", "1"),
      option_for(field_of(&JobSpec::qos), "qos", "NAME"),
      std::move(partition),
      std::move(tasks_per_gpu),
      {"memory", "state its memory. Add --mem=4G or --mem-per-cpu=1G",
       "state its memory. Leave out --mem and the related options",
       [](const Job& job) { return present_if(memory_request(job.spec()).has_value()); }},
      {"heterogeneous", "be heterogeneous", "be heterogeneous. Submit each part by itself",
       [](const Job& job) {
         return present_if(job.is_component() || !job.other_components().empty());
       }},
      {"gpus", "ask for a GPU. Add --gpus=1", "ask for GPUs",
       [](const Job& job) { return present_if(requests(job.spec(), "gpu")); }},
      {"gpu_type", "state its GPU type. Add --gpus=TYPE:1",
       "ask for a GPU type. Leave the type out",
       [](const Job& job) { return join(gpu_types_of(job.spec()), ","); }},
      {"gres", "ask for a generic resource. Add --gres=NAME:1", "ask for a generic resource",
       [](const Job& job) { return join(gres_of(job.spec()), ","); }},
  };
}

}  // namespace

std::vector<JobOption> JobOption::read_all(const Yaml& list) {
  if (!list) return {};
  const std::vector<JobOption> wider = wider_options();
  std::vector<std::string_view> names;
  names.reserve(wider.size());
  for (const JobOption& option : wider) names.push_back(option.name);
  for (const std::string_view name : field_names()) {
    if (!contains(names, name)) names.push_back(name);
  }

  std::vector<JobOption> chosen;
  for (const Yaml& item : list.items()) {
    const size_t index = item.choice(names);
    chosen.push_back(index < wider.size()
                         ? wider[index]
                         : option_for(*find_field_for_rules(names[index]), names[index]));
  }
  return chosen;
}

}  // namespace steward::policy
