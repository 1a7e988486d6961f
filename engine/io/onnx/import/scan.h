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

/// The nodes that do a Scan's work with a Loop, whose new values start with `prefix`. Empty for the forms
/// that this cannot express: lengths for each sample, or a result of unknown rank that is not along its first
/// axis. Throws Error when the node is wrong.
std::vector<onnx::NodeProto> scanAsLoop(const onnx::NodeProto& scan, std::int64_t opset,
                                        const std::string& prefix, const RankOf& rankOf);

} // namespace ty
