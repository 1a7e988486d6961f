#pragma once

#include "engine/ir/graph.h"

/// The ports of a Switch, and of the nodes that divideRows() turns a Switch and a Merge into.
namespace ty {

inline constexpr int predicatePort = 1;
inline constexpr int switchWeightsPort = 2;
inline constexpr int maxSwitchPorts = 256;

/// Whether an index chooses among numbered ports. Otherwise a bool chooses between false and true.
inline bool choosesByIndex(const Node& switchNode) { return switchNode.attributes.contains("ports"); }

/// "false" or "true", or the port's number.
inline std::string switchPortName(bool isIndex, int port) {
    return isIndex ? std::to_string(port) : port == 0 ? "false" : "true";
}

/// Whether training takes one port whatever the predicate says.
inline bool isFixedInTraining(const Node& switchNode) {
    const auto* port = attributeOf<std::string>(switchNode, "in_training");
    return port && *port != "by predicate";
}

/// A TakeRows reads its data, and a JoinRows each of its parts, on three ports: the values, a list of
/// positions in a predicate, and that predicate, of which only the shape matters.
inline constexpr int rowListPort = 1;
inline constexpr int rowSpacePort = 2;
inline constexpr int portsOfRowPart = 3;

} // namespace ty
