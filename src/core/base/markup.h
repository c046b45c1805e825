#pragma once

#include <string>
#include <string_view>

namespace steward {

/// The text for an element or a quoted attribute of XML or HTML. Line breaks stay, and other
/// control characters become \xNN.
std::string markup_text(std::string_view text);

}  // namespace steward
