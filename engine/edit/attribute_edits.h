#pragma once

#include "engine/ir/node_context.h"

namespace ty {

/// What a node's weights say that the attribute is, if they do.
std::optional<Attribute> measuredAttribute(const NodeContext& context, const AttributeSpec& spec);

/// `context` is of the node as it was. No value goes back to the fallback. Setting one that sizes parameters
/// makes an imported node size its own.
void setAttribute(Node& node, const NodeContext& context, const std::string& name,
                  const std::optional<Attribute>& value);

} // namespace ty
