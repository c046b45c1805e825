#pragma once

#include <memory>

#include "core/base/calendar.h"
#include "core/base/duration.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace steward::http {

/// Whether this is `name` or `name@domain`, with no character that could mean anything else in a
/// header or a command of SMTP.
bool is_mail_address(std::string_view text);

struct Mail {
  struct Attachment {
    std::string name;
    std::string type;  ///< Such as `text/csv`. The content is in UTF-8.
    std::string content;
  };

  std::string id;  ///< Unique, and only letters and digits.
  UnixTime time = 0;
  std::string from;
  std::string to;
  std::string subject;  ///< Any text. It cannot add a header.
  std::string text;
  std::string html;
  std::vector<Attachment> attachments;
};

/// The server works, but has not confirmed this recipient or this message.
struct MailRefused : Error {
  using Error::Error;
};

struct CurlHandle;

/// A connection to a mail server, which stays open between messages. It verifies certificates.
class SmtpClient {
 public:
  struct Options {
    Milliseconds connect_timeout{0};
    Milliseconds timeout{0};  ///< For each message as a whole.
    bool needs_tls = true;    ///< With `smtp://`, the server must then offer STARTTLS.
    std::string ca_file;
    std::string user;  ///< Empty for no login.
    std::string password;
  };

  SmtpClient(const std::string& url, const Options& options);
  ~SmtpClient();

  /// Returns when the server has taken the message. Throws otherwise.
  void send(const Mail& mail);

 private:
  std::unique_ptr<CurlHandle> handle_;
};

}  // namespace steward::http
