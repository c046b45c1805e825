#include "node/health/sockets.h"

#include <arpa/inet.h>

#include <array>
#include <filesystem>
#include <map>

#include "core/base/error.h"
#include "core/os/file.h"
#include "node/health/hardware.h"
#include "node/health/processes.h"

namespace steward::health {
namespace {

using Fields = std::vector<std::string_view>;

uint32_t from_hex(std::string_view digits) {
  return static_cast<uint32_t>(std::strtoul(std::string(digits).c_str(), nullptr, 16));
}

/// From `0100007F:0016`.
Strings spellings_of(std::string_view endpoint) {
  const size_t colon = endpoint.find(':');
  std::array<uint32_t, 4> words{};
  for (size_t i = 0; i < std::min(colon / 8, words.size()); ++i)
    words[i] = from_hex(endpoint.substr(i * 8, 8));
  std::array<char, INET6_ADDRSTRLEN> address{};
  inet_ntop(colon == 8 ? AF_INET : AF_INET6, words.data(), address.data(), address.size());
  const uint32_t number = from_hex(endpoint.substr(colon + 1));
  const std::string port = number == 0 ? "*" : std::to_string(number);
  Strings spellings{fmt::format("{}:{}", address.data(), port)};
  if (colon != 8) spellings.push_back(fmt::format("[{}]:{}", address.data(), port));
  if (words == decltype(words){}) spellings.push_back("*:" + port);
  return spellings;
}

Socket internet_socket(const std::string& protocol, const Fields& fields) {
  constexpr std::array<const char*, 12> kStates{
      "",          "ESTABLISHED", "SYN_SENT",   "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2",
      "TIME_WAIT", "CLOSE",       "CLOSE_WAIT", "LAST_ACK", "LISTEN",    "CLOSING"};
  const std::string state = kStates[from_hex(fields.at(3)) % kStates.size()];
  return {.protocol = {protocol, protocol.substr(0, 3)},
          .local = spellings_of(fields.at(1)),
          .remote = spellings_of(fields.at(2)),
          .state = state == "CLOSE" ? Strings{protocol[0] == 'u' ? "" : state, "UNCONN"}
                                    : Strings{state},
          .type = {""},
          .uid = static_cast<uid_t>(parse_number(fields.at(7)).value_or(0)),
          .inode = parse_number(fields.at(9)).value_or(0)};
}

Socket unix_socket(const Fields& fields) {
  constexpr std::array<const char*, 6> kTypes{"", "STREAM", "DGRAM", "RAW", "RDM", "SEQPACKET"};
  constexpr uint32_t kAccepts = 0x10000;
  Strings state{"", "UNCONN"};
  if (fields.at(5) == "03") state = {"CONNECTED", "ESTABLISHED"};
  if ((from_hex(fields.at(3)) & kAccepts) != 0) state = {"LISTENING", "LISTEN"};
  return {.protocol = {"unix"},
          .local = {std::string(fields.size() > 7 ? fields[7] : "")},
          .remote = {""},
          .state = state,
          .type = {kTypes[from_hex(fields.at(4)) % kTypes.size()]},
          .inode = parse_number(fields.at(6)).value_or(0)};
}

}  // namespace

std::vector<Socket> Socket::all() {
  std::vector<Socket> sockets;
  for (const std::string protocol : {"tcp", "tcp6", "udp", "udp6", "unix"}) {
    const std::string path = "/proc/net/" + protocol;
    if (protocol.ends_with('6') && !file_exists(path)) continue;
    const std::string table = read_system_file(path);
    for (const std::string_view line : lines_of(table)) {
      // Skips the heading, and the continuation of a name that contains a newline.
      const Fields fields = split(line, " ");
      if (fields.size() < 7 || !fields[0].ends_with(':')) continue;
      sockets.push_back(protocol == "unix" ? unix_socket(fields)
                                           : internet_socket(protocol, fields));
    }
  }
  return sockets;
}

Strings programs_with(const Socket& socket) {
  namespace fs = std::filesystem;
  // The scan stops at the process that holds this socket, and daemons come early in the list.
  static std::map<std::string, Process*> holders;
  static size_t seen = 0;
  const std::string link = fmt::format("socket:[{}]", socket.inode);
  for (; !holders.contains(link) && seen < processes().size(); ++seen) {
    Process& process = processes()[seen];
    std::error_code error;
    for (fs::directory_iterator file(fmt::format("/proc/{}/fd", process.pid()), error);
         file != fs::end(file); file.increment(error))
      holders.try_emplace(fs::read_symlink(file->path(), error), &process);
  }
  if (!holders.contains(link)) return {"unknown"};
  return {std::string(name_in(holders[link]->program())), holders[link]->state().name};
}

}  // namespace steward::health
