#pragma once

#include "core/http/smtp.h"
#include "core/model/facts.h"
#include "core/store/store.h"
#include "server/notify/publisher.h"
#include "server/notify/settings.h"
#include "slurm/client/accounts.h"

namespace steward::notify {

/// Something that people should know. No text in it has any markup.
struct Notice {
  Topic topic = Topic::stewardd;
  std::string subject;
  Strings paragraphs;
  std::vector<Facts> tables;
  std::map<std::string, std::string> details;  ///< For programs.
  /// Addresses or user names. With none, a mail goes to the administrators.
  Strings recipients;
  std::vector<http::Mail::Attachment> attachments;
  /// If set, the id of each mail begins with it, for is_mail_waiting(). Only letters and digits.
  std::string mail_tag;
};

/// One message for each recipient of a mail, or else one in all.
std::vector<Message> messages_for(const Route& route, const Notice& notice,
                                  const std::string& cluster, UnixTime now);

/// Puts the notice into the outbox, for each destination of its topic.
void post(Store& store, const Settings& settings, const Notice& notice, UnixTime now);

/// Those of the first account in `lineage` that has any.
Strings nearest_coordinators(const slurm::Coordinators& all, const Strings& lineage);

}  // namespace steward::notify
