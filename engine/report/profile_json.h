#pragma once

#include "engine/profile/profile_report.h"

namespace ty {

/// Returns the JSON format that docs/commands.md documents. Scripts depend on it.
std::string toJson(const ProfileReport& report);

} // namespace ty
