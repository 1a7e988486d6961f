#pragma once

#include <filesystem>
#include <vector>

/// What the system lets this process use.
namespace ty {

/// The folders of this process's control group, such as a container's, and of each group above it. Both
/// versions of the hierarchy are listed; `controller` picks that of the first, as "cpu" does.
std::vector<std::filesystem::path> controlGroupFolders(std::string_view controller);

/// How many cores' time the strictest of these groups allows, rounded up. Zero if none has a quota.
int cpuQuotaIn(const std::vector<std::filesystem::path>& groups);

inline constexpr int maxThreads = 1024;

/// The cores that this process may run on, within its CPU quota.
int availableCores();

/// OMP_NUM_THREADS if that is set, and else one for each of those.
int defaultThreads();

} // namespace ty
