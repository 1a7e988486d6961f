#pragma once

#include "widgets/document/document.h"

/// Which ports a wire takes when the user names only the node, and which operators suit a wire.
namespace ty::ui {

/// The first that takes a wire of data and has no constant. Empty for a node that only gives.
std::optional<int> dataPortOf(const Node& node, const Operator& definition);

/// For a new wire: a free predicate port for a bool, and else the first free one for data.
std::optional<int> freePortFor(const Node& node, const Operator& definition, const ValueFacts* carried);

/// The one that a chain goes on from: a Switch's `true`, and else the first.
std::optional<int> mainOutputOf(const Node& node);

bool canSplice(const Operator& definition);

/// Whether a new node of this operator has no error when it reads such a value. Its other inputs are taken
/// to be alike. With a value of unknown type, it only has to have an input.
bool canRead(const Operator& definition, const ValueFacts* value);

/// Whether a new node of this operator is likely to give what this port takes.
bool canFeed(const Operator& definition, const Document& document, InputRef inputRef);

} // namespace ty::ui
