#pragma once

#include <filesystem>
#include <vector>

/// What the system lets this process use.
namespace ty {

/// The folders of this process's control group, such as a container's, and of each group above it. Both
/// cgroup v1 and v2 are listed; `controller`, such as "cpu", selects the v1 hierarchy.
std::vector<std::filesystem::path> controlGroupFolders(std::string_view controller);

/// The strictest CPU quota among these groups, in cores, rounded up. Zero if none has a quota.
int cpuQuotaIn(const std::vector<std::filesystem::path>& groups);

inline constexpr int maxThreads = 1024;

/// The cores that this process may run on, within its CPU quota.
int availableCores();

/// OMP_NUM_THREADS if that is set, or else availableCores().
int defaultThreads();

} // namespace ty
