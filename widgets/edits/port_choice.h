#pragma once

#include "widgets/document/document.h"

/// Which ports a wire takes when the user names only the node, and which operators suit a wire.
namespace ty::ui {

/// False for a port that only some settings give a meaning, while the node lacks those.
bool isOffered(const Node& node, const InputPort& input);

/// The first input port that takes a data wire and is not bound to a constant. Empty for a source node.
std::optional<int> dataPortOf(const Node& node, const Operator& definition);

/// The input port for a new wire: a free predicate port for a bool or an index, and otherwise the first free
/// data port.
std::optional<int> freePortFor(const Node& node, const Operator& definition, const ValueFacts* carried);

/// The output port that a following node reads by default: a Switch's `true`, and otherwise the first.
std::optional<int> mainOutputOf(const Node& node);

bool canSplice(const Operator& definition);

/// Whether a new node of this operator could read such a value without an error. Its other required inputs
/// are assumed to have the same type. If `value` is null, the operator only needs a data input.
bool canRead(const Operator& definition, const ValueFacts* value);

/// Whether a new node of this operator is likely to produce a value that this port accepts.
bool canFeed(const Operator& definition, const Document& document, InputRef inputRef);

} // namespace ty::ui
