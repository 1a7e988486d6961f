#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace onnx {
class NodeProto;
}

namespace ty {

/// The rank of a named value, where that is known.
using RankOf = std::function<std::optional<int>(const std::string& value)>;

/// Rewrites a Scan as a Loop and helper nodes, whose new value names start with `prefix`. Empty for the
/// unsupported forms: per-sample sequence lengths, or a scan output of unknown rank whose scan axis is not 0.
/// Throws Error if the Scan is malformed.
std::vector<onnx::NodeProto> scanAsLoop(const onnx::NodeProto& scan, std::int64_t opset,
                                        const std::string& prefix, const RankOf& rankOf);

} // namespace ty
