#include "server/billing/ledger/requests.h"

namespace steward::billing {

std::optional<HandledRequest> find_request(Store& store, const std::string& id) {
  const Store::Rows row =
      store.query("SELECT content, receipt, cluster FROM requests WHERE request_id = ?", {id});
  if (!row->next()) return std::nullopt;
  return HandledRequest{row->text(0), row->text(1), row->text(2)};
}

void save_request(Store& store, const std::string& id, const HandledRequest& request) {
  store.run("INSERT INTO requests VALUES (?, ?, ?, ?)",
            {id, store.cluster(), request.content, request.receipt});
}

}  // namespace steward::billing
