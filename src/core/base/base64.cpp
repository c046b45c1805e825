#include "core/base/base64.h"

#include <openssl/evp.h>

#include "core/base/error.h"
#include "core/base/text.h"

namespace steward {

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string padded = replaced(replaced(replaced(text, "-", "+"), "_", "/"), "=", "");
  const size_t size = padded.size() * 3 / 4;
  padded.append((4 - padded.size() % 4) % 4, '=');
  std::string bytes(padded.size(), '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(padded.data()),
                      static_cast<int>(padded.size())) < 0)
    throw Error("{} is not base64", excerpt(text));
  return bytes.substr(0, size);
}

}  // namespace steward
