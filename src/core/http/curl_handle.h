#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>

#include "core/base/duration.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace steward::http {

/// What the clients for HTTP and SMTP share.
struct CurlHandle {
  std::array<char, CURL_ERROR_SIZE> error{};
  std::unique_ptr<CURL, void (*)(CURL*)> curl{curl_easy_init(), curl_easy_cleanup};

  /// With an empty `ca_file`, the system's certificates are trusted.
  void start(const std::string& url, Milliseconds timeout, const std::string& ca_file) {
    if (!curl) throw Error("libcurl cannot start");
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(timeout.count()));
    set(CURLOPT_ERRORBUFFER, error.data());
    if (!ca_file.empty()) set(CURLOPT_CAINFO, ca_file.c_str());
  }

  template <class Value>
  void set(CURLoption option, Value value) const {
    const CURLcode result = curl_easy_setopt(curl.get(), option, value);
    if (result != CURLE_OK) throw Error("libcurl: {}", curl_easy_strerror(result));
  }

  const char* cause_of(CURLcode result) const {
    return error[0] != '\0' ? error.data() : curl_easy_strerror(result);
  }
};

using CurlList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

inline CurlList curl_list_of(const Strings& lines) {
  curl_slist* list = nullptr;
  for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
  return {list, curl_slist_free_all};
}

}  // namespace steward::http
