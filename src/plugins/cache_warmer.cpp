#include "plugins/cache_warmer.h"

#include <link.h>

#include <algorithm>

namespace steward {
namespace {

using Range = std::span<const volatile char>;

/// The linker puts cold code first, then hot, then the rest. So from this function to the end of
/// the code is all that a decision may run, without the [[gnu::cold]] code that loads and records.
/// These are real reads: a prefetch hint is dropped when its page is not in the TLB either.
[[gnu::hot, gnu::noinline, gnu::no_sanitize_address]] void sweep(Range range) {
  constexpr size_t kCacheLine = 64;
  const volatile char* bytes = range.data();
  for (size_t i = 0; i < range.size(); i += kCacheLine) [[maybe_unused]]
    const char byte = bytes[i];
}

/// Of the library that holds sweep(): its code from there on, and its tables.
int collect_own_ranges(dl_phdr_info* library, size_t /*size*/, void* ranges) {
  const auto first_hot = reinterpret_cast<uintptr_t>(&sweep) - library->dlpi_addr;
  const auto is_our_code = [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && first_hot - segment.p_vaddr < segment.p_memsz;
  };
  const std::span segments(library->dlpi_phdr, library->dlpi_phnum);
  if (std::ranges::none_of(segments, is_our_code)) return 0;

  for (const auto& segment : segments) {
    if (!is_our_code(segment) && segment.p_type != PT_GNU_RELRO) continue;
    if ((segment.p_flags & PF_R) == 0) continue;
    const uintptr_t start = is_our_code(segment) ? first_hot : segment.p_vaddr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    const auto* bytes = reinterpret_cast<const volatile char*>(library->dlpi_addr + start);
    static_cast<std::vector<Range>*>(ranges)->emplace_back(
        bytes, segment.p_vaddr + segment.p_memsz - start);
  }
  return 1;
}

}  // namespace

CacheWarmer::CacheWarmer() { dl_iterate_phdr(collect_own_ranges, &ranges_); }

void CacheWarmer::warm_up() {
  constexpr auto kStaysWarm = std::chrono::milliseconds(20);
  const auto now = Clock::now();
  if (now - last_call_.exchange(now, std::memory_order_relaxed) < kStaysWarm) return;
  for (const Range range : ranges_) sweep(range);
}

}  // namespace steward
