#include "core/http/connection.h"

#include <curl/curl.h>

#include <array>

#include "core/http/credential.h"

namespace steward::http {

struct Connection::Handle {
  std::string url;
  size_t largest_reply;
  std::string body;
  std::string signature;
  std::array<char, CURL_ERROR_SIZE> error{};
  std::unique_ptr<CURL, void (*)(CURL*)> curl{curl_easy_init(), curl_easy_cleanup};

  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode result = curl_easy_setopt(curl.get(), option, value);
    if (result != CURLE_OK) throw Error("libcurl: {}", curl_easy_strerror(result));
  }

  static size_t receive(char* bytes, size_t /*size*/, size_t count, Handle* handle) {
    handle->body.append(bytes, std::min(count, handle->largest_reply - handle->body.size()));
    return count;
  }

  static size_t receive_header(const char* bytes, size_t /*size*/, size_t count, Handle* handle) {
    const std::string_view line(bytes, count);
    const size_t colon = line.find(':');
    if (lowercase(line.substr(0, colon)) == lowercase(kSignatureHeader))
      handle->signature = trim(line.substr(colon + 1));
    return count;
  }

  Reply perform() {
    body.clear();
    signature.clear();
    const CURLcode result = curl_easy_perform(curl.get());
    if (result != CURLE_OK) {
      const char* cause = error[0] != '\0' ? error.data() : curl_easy_strerror(result);
      long bytes_sent = 0;
      curl_easy_getinfo(curl.get(), CURLINFO_REQUEST_SIZE, &bytes_sent);
      if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        throw BadCertificate("{}", cause);
      if (bytes_sent == 0) throw CannotConnect("{}", cause);
      throw Error("{}", cause);
    }
    Reply reply{.body = std::move(body), .signature = std::move(signature)};
    curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &reply.status);
    return reply;
  }
};

Connection::Connection(const std::string& url, const Options& options)
    : handle_(new Handle{url, options.largest_reply}) {
  if (!handle_->curl) throw Error("libcurl cannot start");
  handle_->set(CURLOPT_URL, url.c_str());
  handle_->set(CURLOPT_NOSIGNAL, 1L);
  handle_->set(CURLOPT_TIMEOUT_MS, static_cast<long>(options.timeout.count()));
  handle_->set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(options.connect_timeout.count()));
  handle_->set(CURLOPT_ERRORBUFFER, handle_->error.data());
  handle_->set(CURLOPT_WRITEFUNCTION, Handle::receive);
  handle_->set(CURLOPT_WRITEDATA, handle_.get());
  handle_->set(CURLOPT_HEADERFUNCTION, Handle::receive_header);
  handle_->set(CURLOPT_HEADERDATA, handle_.get());
  if (!options.uses_proxy) handle_->set(CURLOPT_PROXY, "");
  if (!options.ca_file.empty()) handle_->set(CURLOPT_CAINFO, options.ca_file.c_str());
}

Connection::~Connection() = default;

std::string Connection::take_user_from_url() {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which, unsigned flags) {
    char* text = nullptr;
    curl_url_get(parts.get(), which, &text, flags);
    const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
    return std::string(text == nullptr ? "" : text);
  };
  curl_url_set(parts.get(), CURLUPART_URL, handle_->url.c_str(), 0);
  std::string user = part(CURLUPART_USER, CURLU_URLDECODE);
  curl_url_set(parts.get(), CURLUPART_USER, nullptr, 0);
  if (!user.empty()) handle_->set(CURLOPT_URL, part(CURLUPART_URL, 0).c_str());
  return user;
}

void Connection::log_in(const std::string& user, const std::string& password) {
  handle_->set(CURLOPT_USERNAME, user.c_str());
  handle_->set(CURLOPT_PASSWORD, password.c_str());
}

Reply Connection::get() {
  handle_->set(CURLOPT_HTTPHEADER, static_cast<curl_slist*>(nullptr));
  handle_->set(CURLOPT_HTTPGET, 1L);
  return handle_->perform();
}

Reply Connection::post(const std::string& body, const Strings& headers) {
  // An empty Expect header stops libcurl from waiting for "100 Continue".
  curl_slist* list = curl_slist_append(nullptr, "Expect:");
  for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> owned(list, curl_slist_free_all);
  handle_->set(CURLOPT_HTTPHEADER, list);
  handle_->set(CURLOPT_POSTFIELDS, body.c_str());
  return handle_->perform();
}

void Connection::connect_only() {
  handle_->set(CURLOPT_CONNECT_ONLY, 1L);
  handle_->perform();
}

}  // namespace steward::http
