#include "core/config/config_files.h"

#include "core/config/bundle.h"

namespace steward {

std::optional<std::string> find_own_file(std::string_view slurm_conf, const std::string& name) {
  if (std::string beside = path_beside(slurm_conf, name); FileStamp::of(beside).error != ENOENT)
    return beside;
  std::string usual = "/etc/slurm/" + name;
  return file_exists(usual) ? std::optional(std::move(usual)) : std::nullopt;
}

std::string find_config(std::string_view slurm_conf) {
  if (std::string chosen = environment_or("STEWARD_CONF", ""); !chosen.empty()) return chosen;
  if (auto own = find_own_file(slurm_conf, "steward.yaml")) return *std::move(own);
  if (std::string unpacked = unpacked_config_path(); file_exists(unpacked)) return unpacked;
  // A node may have only Slurm's resctrl.yaml, which is looked for beside ours.
  const std::optional<std::string> resctrl = find_own_file(slurm_conf, "resctrl.yaml");
  return path_beside(resctrl ? *resctrl : slurm_conf, "steward.yaml");
}

Yaml ConfigFiles::main() {
  const TextFile file = decode(main_path_, bytes_of(main_path_, kLargestFile));
  Yaml root = Yaml::parse(file, was_accepted_);
  if (!root && !was_accepted_)
    root.fail("the file is empty. If that is intended, write 'policy: {{rules: []}}' in it");
  return root;
}

ConfigFiles ConfigFiles::accepted_copy() const {
  ConfigFiles copy(main_path_, contents_);
  copy.was_accepted_ = true;
  return copy;
}

TextFile ConfigFiles::decode(const std::string& path, std::string_view bytes) const {
  if (!was_accepted_) return TextFile::decode(path, bytes);
  // Release 0.1.0 made these replacements, and the copies that it saved must still open.
  std::string text(bytes);
  for (const auto& [from, to] :
       {std::pair("\r\n", "\n"), {"\r", "\n"}, {"\xC2\xA0", " "}, {"\xEF\xBB\xBF", ""}})
    text = replaced(text, from, to);
  return {path, text};
}

TextFile ConfigFiles::read(const Yaml& key, std::string_view fallback, size_t limit) {
  const std::string path = resolve(key.text_or(fallback));
  return decode(path, read_bytes(key, path, limit));
}

const std::string& ConfigFiles::read_bytes(const Yaml& key, const std::string& path, size_t limit) {
  try {
    return bytes_warning_if_empty(path, limit);
  } catch (const Error& error) {
    key.fail("{}", error.what());
  }
}

const std::string* ConfigFiles::bytes_if_any(const std::string& path, size_t limit) {
  const bool is_there = contents_.contains(path) || (!from_copy_ && file_exists(path));
  return is_there ? &bytes_warning_if_empty(path, limit) : nullptr;
}

Strings ConfigFiles::list(const Yaml& key) {
  constexpr size_t kMaxFiles = 100'000;
  // A listing is stored like a file. Its path ends in a slash, and slashes separate the names.
  std::string path = resolve(key.text());
  if (!path.ends_with('/')) path += '/';
  if (!from_copy_ && !contents_.contains(path)) {
    stamps_[path] = FileStamp::of(path);
    try {
      contents_.emplace(path, join(list_directory(path, kMaxFiles), "/"));
    } catch (const Error& error) {
      key.fail("{}", error.what());
    }
  }
  const std::vector<std::string_view> names = split(bytes_of(path, 0), "/");
  return {names.begin(), names.end()};
}

bool ConfigFiles::is_present(const Yaml& key, std::string_view fallback) {
  const std::string path = resolve(key.text_or(fallback));
  const int error = (stamps_[path] = FileStamp::of(path)).error;
  if (error == ENOENT) return false;
  if (error != 0)
    warn(fmt::format("cannot check whether {} exists, so it is assumed to exist: {}", path,
                     errno_text(error)));
  switches_on_.push_back(path);
  return true;
}

const std::string& ConfigFiles::bytes_warning_if_empty(const std::string& path, size_t limit) {
  const std::string& bytes = bytes_of(path, limit);
  if (bytes.empty()) warn(path + " is empty. If that is intended, write a comment in it");
  return bytes;
}

const std::string& ConfigFiles::bytes_of(const std::string& path, size_t limit) {
  if (const auto known = contents_.find(path); known != contents_.end()) return known->second;
  if (from_copy_) throw Error("{} is not in the saved copy", path);
  stamps_[path] = FileStamp::of(path);
  return contents_.emplace(path, read_file(path, limit)).first->second;
}

}  // namespace steward
