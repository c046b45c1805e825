#pragma once

#include "core/model/tariff.h"

namespace steward::slurm {

/// Asks the controller, and throws if that fails. The prices, the currency and the usage factors
/// are left empty.
Tariff load_tariff();

}  // namespace steward::slurm
