#include "server/billing/ledger/usage_factors.h"

namespace steward::billing {

FactorHistory::FactorHistory(Store& store) {
  Store::Rows rows = store.query(
      "SELECT qos, id, factor, first_seen, last_seen FROM usage_factors WHERE cluster = ? ORDER BY "
      "id",
      {store.cluster()});
  while (rows->next())
    spans_[rows->text(0)].push_back(
        {rows->integer(1), {rows->integer(2)}, rows->integer(3), rows->integer(4)});
}

void FactorHistory::observe(Store& store, const slurm::UsageFactors& factors, UnixTime now,
                            bool is_continuous) {
  constexpr std::string_view kSetEnd = "UPDATE usage_factors SET last_seen = ? WHERE id = ?";
  FactorHistory known(store);
  for (const auto& [qos, factor] : factors) {
    const std::vector<Span>& spans = known.spans_[qos];
    const bool is_the_same = !spans.empty() && spans.back().factor == factor;
    if (is_the_same && (is_continuous || spans.back().last + 1 >= now)) {
      store.run(kSetEnd, {std::max(now, spans.back().last), spans.back().id});
      continue;
    }
    // The factor may have changed within the second in which it was last seen.
    if (!is_the_same && !spans.empty())
      store.run(kSetEnd, {std::max(spans.back().first, spans.back().last - 1), spans.back().id});
    store.run(
        "INSERT INTO usage_factors (qos, factor, first_seen, last_seen, cluster) VALUES (?, ?, ?, "
        "?, ?)",
        {qos, factor.units, now, now, store.cluster()});
  }
}

void FactorHistory::limit_to(Store& store, UnixTime now) {
  store.run(
      R"(UPDATE usage_factors SET last_seen = ?1,
           first_seen = CASE WHEN first_seen > ?1 THEN ?1 ELSE first_seen END
         WHERE last_seen > ?1 AND cluster = ?2)",
      {now, store.cluster()});
}

Terms FactorHistory::at(const std::string& qos, UnixTime time) const {
  const auto found = spans_.find(qos);
  if (found == spans_.end()) return {kNeutralFactor, !qos.empty()};
  const auto distance = [&](const Span& span) {
    return std::max({span.first - time, time - span.last, UnixTime{0}});
  };
  // Backwards, so that the newer wins a tie.
  const auto nearest =
      std::ranges::min_element(found->second.rbegin(), found->second.rend(), {}, distance);
  return {nearest->factor, distance(*nearest) > 0};
}

slurm::UsageFactors FactorHistory::latest() const {
  slurm::UsageFactors factors;
  for (const auto& [qos, spans] : spans_) factors[qos] = spans.back().factor;
  return factors;
}

}  // namespace steward::billing
