#pragma once

#include "engine/ir/node_context.h"

namespace ty {

/// The attribute's value as derived from the node's weights. Empty if it cannot be derived.
std::optional<Attribute> measuredAttribute(const NodeContext& context, const AttributeSpec& spec);

/// Sets an attribute, or resets it to its default if `value` is empty. `context` describes the node before
/// the edit. Setting an attribute that determines parameter shapes also turns on the node's
/// `sizesParameters`.
void setAttribute(Node& node, const NodeContext& context, const std::string& name,
                  const std::optional<Attribute>& value);

} // namespace ty
