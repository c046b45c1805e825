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

}  // namespace

std::optional<Release> release_of_plugin(std::string_view plugin) {
  using namespace std::string_view_literals;
  const auto header = read_at<Elf64_Ehdr>(plugin, 0);
  if (!plugin.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) return std::nullopt;
  const auto section = [&](uint64_t index) {
    return read_at<Elf64_Shdr>(plugin, header.e_shoff, index);
  };
  uint64_t index = 0;
  while (index < header.e_shnum && section(index).sh_type != SHT_DYNSYM) ++index;
  const Elf64_Shdr symbols = section(index);
  const uint64_t names = section(symbols.sh_link).sh_offset;
  for (uint64_t i = 0; i < std::min(symbols.sh_size, plugin.size()) / sizeof(Elf64_Sym); ++i) {
    const auto symbol = read_at<Elf64_Sym>(plugin, symbols.sh_offset, i);
    const uint64_t name = names + symbol.st_name;
    if (name > plugin.size() || !plugin.substr(name).starts_with("plugin_version\0"sv)) continue;
    const Elf64_Shdr data = section(symbol.st_shndx);
    const auto number = read_at<uint32_t>(plugin, symbol.st_value - data.sh_addr + data.sh_offset);
    return slurm::Release{number >> 16 & 0xff, number >> 8 & 0xff, number & 0xff};
  }
  return std::nullopt;
}

}  // namespace steward::slurm
