#pragma once

#include <map>
#include <string>

namespace steward {

/// steward.yaml and the files that it names for nodes, in one file. A configless Slurm hands out
/// each file that its own files include. Every line of a bundle is a comment, so Slurm can include
/// it.
struct Bundle {
  static constexpr std::string_view kFileName = "steward.bundle";
  /// Each of Slurm's commands reads the whole file.
  static constexpr size_t kLargest = size_t{1} << 20;

  struct File {
    std::string bytes;
    bool is_program = false;
    bool operator==(const File&) const = default;
  };
  /// By their paths from the directory of steward.yaml.
  std::map<std::string, File> files;

  /// Whether the path is relative, and stays inside its directory.
  static bool can_hold(std::string_view name);

  std::string text() const;
  /// Throws if the text is incomplete or has been edited. `path` is for the message.
  static Bundle parse(std::string_view text, const std::string& path);
};

/// The steward.yaml that a node has unpacked from a bundle. It stays there through a reboot.
std::string unpacked_config_path();

}  // namespace steward
