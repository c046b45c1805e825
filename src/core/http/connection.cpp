#include "core/http/connection.h"

#include "core/http/credential.h"
#include "core/http/curl_handle.h"

namespace steward::http {

struct Connection::Handle : CurlHandle {
  std::string url;
  size_t largest_reply;
  std::string body;
  std::string signature;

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
      const char* cause = cause_of(result);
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
    : handle_(new Handle{{}, url, options.largest_reply}) {
  handle_->start(url, options.timeout, options.ca_file);
  handle_->set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(options.connect_timeout.count()));
  handle_->set(CURLOPT_WRITEFUNCTION, Handle::receive);
  handle_->set(CURLOPT_WRITEDATA, handle_.get());
  handle_->set(CURLOPT_HEADERFUNCTION, Handle::receive_header);
  handle_->set(CURLOPT_HEADERDATA, handle_.get());
  if (!options.uses_proxy) handle_->set(CURLOPT_PROXY, "");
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

Reply Connection::post(const std::string& body, Strings headers) {
  headers.emplace_back("Expect:");  // This stops libcurl from waiting for "100 Continue".
  const CurlList list = curl_list_of(headers);
  handle_->set(CURLOPT_HTTPHEADER, list.get());
  handle_->set(CURLOPT_POSTFIELDS, body.c_str());
  return handle_->perform();
}

void Connection::connect_only() {
  handle_->set(CURLOPT_CONNECT_ONLY, 1L);
  handle_->perform();
}

}  // namespace steward::http
