#include "commands/torque/submit/staged_job.h"

#include <fmt/core.h>

#include "core/base/shell_words.h"

namespace steward::torque {
namespace {

constexpr std::string_view kTimings =
    R"sh(timed() { printf '##### PROFILING %-15.15s: %d s\n' "$1" $((SECONDS - $2)); }
)sh";

constexpr std::string_view kScratch =
    R"sh(scratch=$(mktemp -d "${TMPDIR:-/tmp}/qx.$SLURM_JOB_ID.XXXXXX") || exit 1
fail() { echo "qx: $1" >&2; rm -rf "$scratch"; exit 1; }
)sh";

/// A file that this node cannot see may be on a local disk of the submitting host.
constexpr std::string_view kFetch = R"sh(fetch() {
  if [[ -e $1 || ${SLURM_SUBMIT_HOST%%.*} == "${HOSTNAME%%.*}" ]]; then
    cp -RLp -- "$@" "$scratch/"
  else
    scp -Bpqr -- "$SLURM_SUBMIT_HOST:$(realpath -ms -- "$1")" "$scratch/"
  fi || fail "cannot copy $1 to scratch"
}
)sh";

/// A node that already has the directory shares it with the first node.
constexpr std::string_view kCopyToAllNodes = R"sh(on_all_nodes() {{
  env -u SLURM_NTASKS_PER_NODE srun --overlap --export=ALL --nodes={0} --ntasks={0} bash -c "$1" - "${{@:2}}"
}}
tar -C "$scratch" -cf - . |
  on_all_nodes 'if [[ -d $1 ]]; then cat >/dev/null; else mkdir -pm 700 "$1" && tar -C "$1" -xpf -; fi' "$scratch" ||
  fail "cannot copy the inputs to the other nodes"
)sh";

/// The arguments of save() are scratch, the destination, and fallback directories. With several
/// nodes, a pattern may match on only some of them. Different outputs of one name, such as `a/out`
/// and `b/out` or those of two nodes, must not replace each other.
constexpr std::string_view kSave = R"sh(rescue() {{
  local place
  for place in "${{@:2}}"; do
    mkdir -p -- "$place" && cp -RLp --backup=numbered -- "$1" "$place/" && echo "qx: $1 is saved in $place" >&2 && return
  done
}}
save() {{
  local file result=0 backup
  local -A names
  cd "$1" || return
  for file in {}; do
    if [[ -e $file ]]; then
      backup=none
      if [[ ${{names[/${{file##*/}}]:=$file}} != "$file" ]] || ((${{SLURM_JOB_NUM_NODES:-1}} > 1)); then
        diff -rq -- "$file" "$2/${{file##*/}}" &>/dev/null || backup=numbered
      fi
      mkdir -p -- "$2" && cp -RLp --backup=$backup -- "$file" "$2/" || {{ result=1; rescue "$file" "${{@:3}}"; }}
    elif ((${{SLURM_JOB_NUM_NODES:-1}} == 1)); then
      echo "qx: there is no output $file" >&2
      ((result)) || result=2
    fi
  done
  return $result
}}
)sh";

/// One node after another, so that each sees what the others have saved.
constexpr std::string_view kSaveOnOtherNodes = R"sh(elsewhere=0
for ((node = 1; node < {}; ++node)); do
  on_all_nodes "$(declare -f rescue save); ((SLURM_NODEID != $node)) || save \"\$@\"" "$scratch" "$results" "${{spare[@]}}" </dev/null ||
    elsewhere=1
done
)sh";

/// The site may remove scratch when the job ends. If the command worked and yet an output is
/// missing, its pattern is probably wrong, and the results are among the new files.
constexpr std::string_view kAfterSaving = R"sh(saved=$?
if ((saved == 2 && status == 0)); then
  for file in "$scratch"/*; do
    [[ ! -e $file || $inputs == *"|$file|"* ]] || rescue "$file" "${spare[@]}"
  done
fi
if ((saved)); then
  echo "qx: not all outputs were saved, so $scratch on $HOSTNAME is left as it is" >&2
  exit $((status ? status : 1))
fi
)sh";

/// Quotes everything except wildcards and braces.
std::string as_pattern(std::string_view text) {
  std::string pattern = text.empty() ? "''" : "";
  while (!text.empty()) {
    const size_t plain = std::min(text.find_first_of("*?[]!^{,}"), text.size());
    if (plain > 0) pattern += shell_quoted(text.substr(0, plain));
    pattern += text.substr(plain, 1);
    text.remove_prefix(std::min(plain + 1, text.size()));
  }
  return pattern;
}

/// sbatch knows quotes and backslashes, but not as a shell does.
std::string directive(std::string_view option) {
  if (shell_quoted(option) == option) return fmt::format("#SBATCH {}\n", option);
  std::string text = "#SBATCH \"";
  for (const char letter : printable(option))
    text += letter == '"' || letter == '\\' ? '_' : letter;
  return text + "\"\n";
}

std::string copy_in(const StagedJob& job) {
  std::string text(kScratch);
  if (!job.inputs.empty() || !job.program.empty()) text += kFetch;
  for (const std::string& input : job.inputs) text += fmt::format("fetch {}\n", as_pattern(input));
  if (!job.program.empty()) text += fmt::format("fetch {}\n", shell_quoted(job.program));
  for (const std::string& input : job.zipped_inputs) {
    std::string name(name_in(input));
    if (name.ends_with(".gz")) name.resize(name.size() - 3);
    text += fmt::format("gzip -dc <{0} >\"$scratch\"/{1} || fail 'cannot unpack '{0}\n",
                        shell_quoted(input), shell_quoted(name));
  }
  if (!job.outputs.empty()) text += "inputs=$(printf '|%s|' \"$scratch\"/*)\n";
  return job.nodes > 1 ? text + fmt::format(kCopyToAllNodes, job.nodes) : text;
}

std::string copy_out(const StagedJob& job) {
  std::string text;
  if (!job.outputs.empty()) {
    Strings patterns;
    std::ranges::transform(job.outputs, std::back_inserter(patterns), as_pattern);
    text = fmt::format(kSave, join(patterns, " "));
    text += fmt::format("results={}\n", job.destination.empty()
                                            ? shell_quoted(job.directory) + "/$SLURM_JOB_ID"
                                            : shell_quoted(job.destination));
    text += fmt::format("spare=({0}/{1} ~/{1})\n", shell_quoted(job.directory),
                        "qx.$SLURM_JOB_ID.rescued");
    if (job.nodes > 1) text += fmt::format(kSaveOnOtherNodes, job.nodes);
    text += R"((save "$scratch" "$results" "${spare[@]}"))";
    text += job.nodes > 1 ? " && ((elsewhere == 0))\n" : "\n";
    text += kAfterSaving;
  }
  return text +
         (job.nodes > 1
              ? R"(on_all_nodes '((SLURM_NODEID == 0)) || rm -rf "$1"' "$scratch" </dev/null)"
                "\n"
              : "") +
         "rm -rf \"$scratch\"\n";
}

}  // namespace

std::string StagedJob::script() const {
  std::string text = "#!/bin/bash\n";
  for (const std::string& option : options) text += directive(option);
  for (const std::string& line : user_lines) text += fmt::format("#SBATCH {}\n", line);
  text += fmt::format("((${{SLURM_PROCID:-0}} == 0)) || exit 0\ncd {} || exit 1\n",
                      shell_quoted(directory));
  if (shows_timings) text += kTimings;
  const auto add_phase = [&](std::string_view name, const std::string& lines) {
    text += shows_timings ? fmt::format("began=$SECONDS\n{}timed {} $began\n", lines, name) : lines;
  };

  if (uses_scratch) add_phase("cp_to_scratch", copy_in(*this));
  // The outputs must be saved even if a sourced file or the command exits, or the time limit is
  // reached.
  std::string work = "trap : TERM\n(\n";
  for (const std::string& source : sources)
    work += fmt::format("source {}\n", shell_quoted(source));
  work += fmt::format("cd {} || exit 1\n{}\n)\nstatus=$?\n",
                      uses_scratch ? "\"$scratch\"" : shell_quoted(directory), command);
  add_phase("compute", work);
  if (uses_scratch) add_phase("cp_from_scratch", copy_out(*this));
  return text + (shows_timings ? "timed total 0\n" : "") + "exit $status\n";
}

}  // namespace steward::torque
