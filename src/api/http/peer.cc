#include "api/http/peer.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>

#include "api/http/message.h"
#include "api/http/transport.h"

namespace tarn::api::http {
namespace {

// An address and port in network order. An IPv4 address is the first word, even on an IPv6 socket.
struct Endpoint {
  int family = AF_UNSPEC;
  std::array<uint32_t, 4> address{};
  uint16_t port = 0;
};

Endpoint EndpointOf(int socket, decltype(&getpeername) ask) {
  sockaddr_in6 six{};
  socklen_t size = sizeof six;
  if (ask(socket, reinterpret_cast<sockaddr*>(&six), &size) != 0) return {};
  if (six.sin6_family == AF_INET) {
    sockaddr_in four{};
    std::memcpy(&four, &six, sizeof four);
    return {AF_INET, {four.sin_addr.s_addr}, four.sin_port};
  }
  Endpoint endpoint{.family = AF_INET6, .port = six.sin6_port};
  std::memcpy(endpoint.address.data(), &six.sin6_addr, sizeof six.sin6_addr);
  if (!IN6_IS_ADDR_V4MAPPED(&six.sin6_addr)) return endpoint;
  return {AF_INET, {endpoint.address[3]}, endpoint.port};
}

// A socket that its process has closed has no inode, and reads as root's whoever made it.
struct Ownership {
  uid_t user = 0;
  unsigned long inode = 0;
};

// The owner of the socket at `from` that is connected to `to`, by one question to the kernel.
std::optional<Ownership> AskKernel(const Endpoint& from, const Endpoint& to) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{};
  question.header = {sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST};
  question.body = {static_cast<uint8_t>(from.family), IPPROTO_TCP, 0, 0, ~0U};
  inet_diag_sockid& id = question.body.id;
  id = {from.port, to.port, {}, {}, 0, {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  std::memcpy(id.idiag_src, from.address.data(), sizeof id.idiag_src);
  std::memcpy(id.idiag_dst, to.address.data(), sizeof id.idiag_dst);
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!kernel.valid() || send(kernel.get(), &question, sizeof question, 0) < 0 ||
      recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer ||
      answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  // Where no connected socket matches, the kernel answers with one that listens on that port.
  if (answer.body.id.idiag_dport != to.port) return std::nullopt;
  return Ownership{answer.body.idiag_uid, answer.body.idiag_inode};
}

// As /proc/net/tcp or, with `wide`, tcp6 spells it.
std::string Spell(const Endpoint& endpoint, bool wide) {
  const auto& words = endpoint.address;
  const uint16_t port = ntohs(endpoint.port);
  if (endpoint.family == AF_INET) {
    return Format("{}{:08X}:{:04X}", wide ? "0000000000000000FFFF0000" : "", words[0], port);
  }
  return Format("{:08X}{:08X}{:08X}{:08X}:{:04X}", words[0], words[1], words[2], words[3], port);
}

// The same as AskKernel, slowly, for kernels that do not answer the question.
std::optional<Ownership> SearchProc(const Endpoint& from, const Endpoint& to, bool wide) {
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> table(
      std::fopen(wide ? "/proc/net/tcp6" : "/proc/net/tcp", "re"));
  const std::string wanted = Format(": {} {} ", Spell(from, wide), Spell(to, wide));
  std::array<char, 512> line{};
  while (table != nullptr && std::fgets(line.data(), line.size(), table.get()) != nullptr) {
    if (std::strstr(line.data(), wanted.c_str()) == nullptr) continue;
    std::vector<std::string_view> columns = Split(line.data(), ' ');
    std::erase(columns, "");
    constexpr size_t kUser = 7;
    constexpr size_t kInode = 9;
    if (columns.size() <= kInode) break;
    return Ownership{static_cast<uid_t>(ParseInteger(columns[kUser]).value_or(-1)),
                     static_cast<unsigned long>(ParseInteger(columns[kInode]).value_or(0))};
  }
  return std::nullopt;
}

}  // namespace

Peer::Peer(int socket) : socket_(socket) {
  const Endpoint remote = EndpointOf(socket, &getpeername);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(remote.family, remote.address.data(), text.data(), text.size());
  address_ = text.data();
  port_ = ntohs(remote.port);
}

bool Peer::IsOwnUser() {
  if (!IsLoopbackHost(address_)) return false;
  if (!own_user_) {
    const Endpoint from = EndpointOf(socket_, &getpeername);
    const Endpoint to = EndpointOf(socket_, &getsockname);
    std::optional<Ownership> owner = AskKernel(from, to);
    if (!owner) owner = SearchProc(from, to, false);
    if (!owner) owner = SearchProc(from, to, true);
    own_user_ = owner && owner->inode != 0 && owner->user == geteuid();
  }
  return *own_user_;
}

}  // namespace tarn::api::http
