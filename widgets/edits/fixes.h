#pragma once

#include "widgets/document/document.h"

namespace ty::ui {

/// A quick fix: an operator that, inserted into one of a node's input wires, removes that node's error.
struct Fix {
    const Operator* definition = nullptr;
    InputRef wire;

    QString title() const;
};

/// Tries a Flatten and a Cast on each of the node's inputs, and returns the first that makes the node valid.
std::optional<Fix> findFix(const Document& document, NodeId id);
void applyFix(Document& document, const Fix& fix);

} // namespace ty::ui
