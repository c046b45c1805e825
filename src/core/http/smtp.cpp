#include "core/http/smtp.h"

#include <fmt/chrono.h>

#include "core/http/curl_handle.h"
#include "core/os/host.h"

namespace steward::http {
namespace {

using Mime = std::unique_ptr<curl_mime, void (*)(curl_mime*)>;

bool has_only(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char letter) {
    return (letter < 0x80 && std::isalnum(letter) != 0) ||
           contains(punctuation, static_cast<char>(letter));
  });
}

/// Other text than short, plain ASCII becomes the encoded words of RFC 2047.
std::string header_text(std::string_view raw) {
  std::string text = printable(raw);
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char each) { return each < 0x80; });
  if (is_ascii && text.size() < 900 && text.find("=?") == std::string::npos) return text;
  Strings words;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view part = truncate(rest, 18);
    rest.remove_prefix(part.size());
    std::string encoded;
    for (const char letter : part)
      encoded += has_only({&letter, 1}, "") ? std::string(1, letter)
                                            : fmt::format("={:02X}", static_cast<uint8_t>(letter));
    words.push_back(fmt::format("=?utf-8?q?{}?=", encoded));
  }
  return join(words, "\r\n ");
}

Strings headers_of(const Mail& mail) {
  const size_t at = mail.from.find('@');
  return {fmt::format("Date: {:%a, %d %b %Y %H:%M:%S} +0000", fmt::gmtime(mail.time)),
          fmt::format("From: <{}>", mail.from),
          fmt::format("To: <{}>", mail.to),
          fmt::format("Message-ID: <{}@{}>", mail.id,
                      at == std::string::npos ? host_name() : mail.from.substr(at + 1)),
          "Subject: " + header_text(mail.subject),
          "Auto-Submitted: auto-generated"};
}

curl_mimepart* add_part(curl_mime* mime, const std::string& type, std::string_view content,
                        const char* encoding) {
  curl_mimepart* part = curl_mime_addpart(mime);
  curl_mime_data(part, content.empty() ? "" : content.data(), content.size());
  curl_mime_type(part, (type + "; charset=utf-8").c_str());
  curl_mime_encoder(part, encoding);
  return part;
}

void add_text_and_html(curl_mime* mime, const Mail& mail) {
  add_part(mime, "text/plain", replaced(mail.text, "\n", "\r\n"), "quoted-printable");
  add_part(mime, "text/html", replaced(mail.html, "\n", "\r\n"), "quoted-printable");
}

Mime body_of(CURL* curl, const Mail& mail) {
  Mime body(curl_mime_init(curl), curl_mime_free);
  if (mail.attachments.empty()) {
    add_text_and_html(body.get(), mail);
    return body;
  }
  curl_mime* alternatives = curl_mime_init(curl);
  add_text_and_html(alternatives, mail);
  curl_mimepart* first = curl_mime_addpart(body.get());
  curl_mime_subparts(first, alternatives);
  curl_mime_type(first, "multipart/alternative");
  for (const auto& [name, type, content] : mail.attachments)
    curl_mime_filename(add_part(body.get(), type, content, "base64"), name.c_str());
  return body;
}

}  // namespace

bool is_mail_address(std::string_view text) {
  const size_t at = text.find('@');
  return text.size() <= 254 && has_only(text.substr(0, at), "._+='-") &&
         (at == std::string_view::npos || has_only(text.substr(at + 1), ".-"));
}

SmtpClient::SmtpClient(const std::string& url, const Options& options)
    : handle_(std::make_unique<CurlHandle>()) {
  handle_->start(url, options.timeout, options.ca_file);
  handle_->set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(options.connect_timeout.count()));
  handle_->set(CURLOPT_SERVER_RESPONSE_TIMEOUT, static_cast<long>(options.timeout.count() / 1000));
  handle_->set(CURLOPT_PROXY, "");
  if (options.needs_tls) handle_->set(CURLOPT_USE_SSL, long{CURLUSESSL_ALL});
  if (options.user.empty()) return;
  handle_->set(CURLOPT_USERNAME, options.user.c_str());
  handle_->set(CURLOPT_PASSWORD, options.password.c_str());
}

SmtpClient::~SmtpClient() = default;

void SmtpClient::send(const Mail& mail) {
  if (!is_mail_address(mail.to)) throw MailRefused("{} is not a mail address", excerpt(mail.to));
  CURL* curl = handle_->curl.get();
  Strings lines = headers_of(mail);
  if (mail.attachments.empty()) lines.emplace_back("Content-Type: multipart/alternative");
  const CurlList headers = curl_list_of(lines);
  const CurlList recipients = curl_list_of({mail.to});
  const Mime body = body_of(curl, mail);
  handle_->set(CURLOPT_MAIL_FROM, mail.from.c_str());
  handle_->set(CURLOPT_MAIL_RCPT, recipients.get());
  handle_->set(CURLOPT_HTTPHEADER, headers.get());
  handle_->set(CURLOPT_MIMEPOST, body.get());
  const CURLcode result = curl_easy_perform(curl);
  handle_->set(CURLOPT_MIMEPOST, static_cast<curl_mime*>(nullptr));
  if (result == CURLE_OK) return;

  long reply = 0;
  curl_off_t bytes_sent = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply);
  curl_easy_getinfo(curl, CURLINFO_SIZE_UPLOAD_T, &bytes_sent);
  // Only its text tells which command failed.
  const std::string_view cause = handle_->cause_of(result);
  constexpr long kClosing = 421;
  constexpr long kNeedsLogin = 530;
  if (reply == kClosing || reply == kNeedsLogin)
    throw Error("the mail server {} (code {})",
                reply == kClosing ? "is not available" : "needs a login or TLS", reply);
  if (cause.starts_with("RCPT failed"))
    throw MailRefused("the mail server refused the recipient {} with code {}", mail.to, reply);
  if (reply >= 400 && (bytes_sent > 0 || cause.starts_with("DATA failed")))
    throw MailRefused("the mail server refused the message to {} with code {}", mail.to, reply);
  if (bytes_sent > 0 || (result == CURLE_OPERATION_TIMEDOUT && reply == 250))
    throw MailRefused("the mail server did not confirm the message to {}: {}", mail.to, cause);
  throw Error("{}", cause);
}

}  // namespace steward::http
