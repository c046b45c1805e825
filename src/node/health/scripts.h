#pragma once

#include "core/base/text.h"

namespace steward::health {

/// A site's script, which bash sources before the lines of nhc.conf.
struct Script {
  std::string path;
  std::string text;  ///< Without a byte-order mark or Windows line ends.
  bool is_as_on_disk = true;
  std::string mistake;  ///< Why it cannot be read. Its text is then empty.

  static Script read(std::string path);
  /// The command that makes bash read it.
  std::string sourcing() const;
};

/// Everything that a shell needs to behave like NHC's shell.
struct Scripts {
  Strings stock;  ///< The paths of NHC's own scripts, if it is installed.
  std::vector<Script> own;
  Strings own_functions;
  /// /etc/default/nhc or /etc/sysconfig/nhc. It has no path if there is none, or only comments.
  Script settings;
  Strings one_check;  ///< The command that runs the built-in check named in its arguments.

  /// Finds the scripts for this nhc.conf. Does not throw for an unreadable script, but sets its
  /// `mistake`.
  static Scripts beside(const std::string& file, Strings one_check = {});
  static std::string directory_for(const std::string& file);
  /// Every file and directory that may hold commands for this nhc.conf, present or not.
  static Strings paths_for(const std::string& file);

  /// Whether the site has a function of this name, in a script or on an earlier line.
  bool redefine(std::string_view name) const;
};

/// The names of the shell functions that the text defines at the start of a line.
Strings functions_in(std::string_view script);

}  // namespace steward::health
