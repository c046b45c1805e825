#include "slurm/conf/plugin_file.h"

#include <elf.h>

#include <cstring>

namespace steward::slurm {
namespace {

/// Reads one element of an array at `offset`. An element outside the file is all zeros.
template <class Value>
Value read_at(std::string_view bytes, uint64_t offset, uint64_t index = 0) {
  Value value{};
  if (offset <= bytes.size() && index < (bytes.size() - offset) / sizeof value)
    std::memcpy(&value, bytes.data() + offset + index * sizeof value, sizeof value);
  return value;
}

/// Calls `visit` with the name of each exported symbol, and the position of its value in the file.
template <class Visit>
void for_each_export(std::string_view file, const Visit& visit) {
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (!file.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) return;
  const auto section = [&](uint64_t index) {
    return read_at<Elf64_Shdr>(file, header.e_shoff, index);
  };
  uint64_t index = 0;
  while (index < header.e_shnum && section(index).sh_type != SHT_DYNSYM) ++index;
  const Elf64_Shdr symbols = section(index);
  const uint64_t names = section(symbols.sh_link).sh_offset;
  for (uint64_t i = 0; i < std::min(symbols.sh_size, file.size()) / sizeof(Elf64_Sym); ++i) {
    const auto symbol = read_at<Elf64_Sym>(file, symbols.sh_offset, i);
    const uint64_t start = names + symbol.st_name;
    if (start > file.size() || symbol.st_shndx == SHN_UNDEF) continue;
    const std::string_view name = file.substr(start, 256);
    const Elf64_Shdr data = section(symbol.st_shndx);
    visit(name.substr(0, name.find('\0')), symbol.st_value - data.sh_addr + data.sh_offset);
  }
}

}  // namespace

std::optional<Release> release_of_plugin(std::string_view plugin) {
  std::optional<Release> release;
  for_each_export(plugin, [&](std::string_view name, uint64_t position) {
    const auto number = read_at<uint32_t>(plugin, position);
    if (name == "plugin_version")
      release = {number >> 16 & 0xff, number >> 8 & 0xff, number & 0xff};
  });
  return release;
}

std::set<std::string, std::less<>> exported_symbols(std::string_view file) {
  std::set<std::string, std::less<>> names;
  for_each_export(file, [&](std::string_view name, uint64_t /*position*/) { names.emplace(name); });
  return names;
}

}  // namespace steward::slurm
