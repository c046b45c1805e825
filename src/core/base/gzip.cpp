#include "core/base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "core/base/error.h"

namespace steward {
namespace {

/// zlib writes gzip's header if this is added to the bits of the window.
constexpr int kGzipFormat = 16;

void connect_buffers(z_stream& stream, std::string_view input, std::string& output) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = static_cast<uInt>(output.size());
}

}  // namespace

std::string gzip(std::string_view bytes) {
  // Most of our texts have a few kilobytes, and larger tables would only take time to clear.
  constexpr int kWindowBits = 12;
  constexpr int kMemoryLevel = 5;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kWindowBits + kGzipFormat,
                   kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string output(deflateBound(&stream, bytes.size()), '\0');
  connect_buffers(stream, bytes, output);
  deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  return output.substr(0, stream.total_out);
}

std::string gunzip(std::string_view bytes, size_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kGzipFormat) != Z_OK) throw std::bad_alloc();
  std::string output(limit, '\0');
  connect_buffers(stream, bytes, output);
  const int result = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  if (result != Z_STREAM_END) throw Error("the compressed data is damaged or too large");
  return output.substr(0, stream.total_out);
}

}  // namespace steward
