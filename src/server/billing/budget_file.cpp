#include "server/billing/budget_file.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

#include "core/base/error.h"
#include "core/model/budget.h"
#include "core/os/file.h"

namespace steward::billing {
namespace {

posix_acl_xattr_entry acl_entry(uint16_t tag, uint16_t rights,
                                uint32_t id = static_cast<uint32_t>(ACL_UNDEFINED_ID)) {
  return {htole16(tag), htole16(rights), htole32(id)};
}

/// Uses an access control list, because only root could change the file's owner.
void allow_reading(const std::string& path, uid_t reader) {
  const struct {
    posix_acl_xattr_header header;
    std::array<posix_acl_xattr_entry, 5> entries;
  } acl{{htole32(POSIX_ACL_XATTR_VERSION)},
        {acl_entry(ACL_USER_OBJ, ACL_READ | ACL_WRITE), acl_entry(ACL_USER, ACL_READ, reader),
         acl_entry(ACL_GROUP_OBJ, 0), acl_entry(ACL_MASK, ACL_READ), acl_entry(ACL_OTHER, 0)}};
  const Fd file = open_file(path, O_RDONLY | O_NOFOLLOW);
  checked(fsetxattr(file.get(), "system.posix_acl_access", &acl, sizeof acl, 0),
          "stewardd does not run as SlurmUser, and cannot let that user read", path);
}

}  // namespace

std::string shared_with_controllers(const std::string& slurm_state, std::string_view name) {
  return fmt::format("{}/steward/{}/{}", slurm_state, Budget::kSharedDirectory, name);
}

void replace_private_file(const std::string& path, std::string_view text, uid_t reader) {
  if (reader == 0 || reader == geteuid()) {
    replace_file(path, text, 0600);
    return;
  }
  const std::string draft = path + ".next";
  replace_file(draft, text, 0600);
  allow_reading(draft, reader);
  checked(rename(draft.c_str(), path.c_str()), "cannot replace", path);
}

}  // namespace steward::billing
