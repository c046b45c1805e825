#include "server/notify/notice.h"

#include "core/base/json_writer.h"
#include "core/base/log.h"
#include "core/base/markup.h"
#include "core/os/random.h"
#include "server/notify/outbox.h"

namespace steward::notify {
namespace {

std::string plain_text_of(const Notice& notice) {
  Strings blocks;
  for (const std::string& paragraph : notice.paragraphs)
    blocks.push_back(printable(paragraph) + '\n');
  for (const Facts& table : notice.tables) {
    std::string& block = blocks.emplace_back();
    for (const auto& [label, value] : table)
      block += fmt::format("{:20}: {}\n", printable(label), printable(value));
  }
  return join(blocks, "\n");
}

/// Mail programs drop style sheets, so each element has its own style.
std::string html_of(const Notice& notice) {
  const auto text = [](const std::string& raw) { return markup_text(printable(raw)); };
  std::string html = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><body style=\"font: 14px/1.4 sans-serif\">\n"
      "<h1 style=\"font-size: 17px\">{}</h1>\n",
      text(notice.subject));
  for (const std::string& paragraph : notice.paragraphs)
    html += fmt::format("<p>{}</p>\n", text(paragraph));
  for (const Facts& table : notice.tables) {
    html += "<table style=\"border-collapse: collapse; margin: 1em 0\">\n";
    for (const auto& [label, value] : table)
      html += fmt::format(
          "<tr><th style=\"text-align: left; vertical-align: top; padding: 1px 1.5em 1px "
          "0\">{}</th><td>{}</td></tr>\n",
          text(label), text(value));
    html += "</table>\n";
  }
  return html + "</body></html>\n";
}

void write_mail_fields(JsonWriter& json, const Notice& notice, const std::string& recipient) {
  json.key("to").text(recipient);
  json.key("html").text(html_of(notice));
  json.key("attachments").array(notice.attachments, [&](const http::Mail::Attachment& each) {
    json.object([&] {
      json.key("name").text(each.name);
      json.key("type").text(each.type);
      json.key("content").text(each.content);
    });
  });
}

}  // namespace

std::vector<Message> messages_for(const Route& route, const Notice& notice,
                                  const std::string& cluster, UnixTime now) {
  const bool is_mail = route.type == Route::Type::mail;
  Strings recipients(1);
  if (is_mail) recipients = notice.recipients.empty() ? route.to : notice.recipients;
  std::vector<Message> messages;
  for (const std::string& recipient : recipients) {
    Message& message = messages.emplace_back(
        Message{(is_mail ? notice.mail_tag : "") + random_token(), name_of(notice.topic)});
    JsonWriter json(message.body);
    json.object([&] {
      json.key("id").text(message.id);
      json.key("topic").text(message.type);
      json.key("cluster").text(cluster);
      json.key("time").integer(now);
      json.key("subject").text(printable(notice.subject));
      json.key("text").text(plain_text_of(notice));
      json.key("details").object([&] {
        for (const auto& [name, value] : notice.details) json.key(name).text(value);
      });
      if (is_mail) write_mail_fields(json, notice, recipient);
    });
  }
  return messages;
}

void post(Store& store, const Settings& settings, const Notice& notice, UnixTime now) {
  for (const Route& route : settings.routes) {
    if (!route.topics.contains(notice.topic)) continue;
    const std::vector<Message> messages = messages_for(route, notice, store.cluster(), now);
    if (messages.empty())
      log::error("no mail is sent, because the account has no coordinator and {} has no 'to': {}",
                 route.key(), notice.subject);
    enqueue(store, {route.key(), name_of(notice.topic)}, messages);
  }
}

Strings nearest_coordinators(const slurm::Coordinators& all, const Strings& lineage) {
  for (const std::string& account : lineage) {
    if (const auto found = all.find(account); found != all.end()) return found->second;
  }
  return {};
}

}  // namespace steward::notify
