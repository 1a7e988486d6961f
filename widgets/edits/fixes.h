#pragma once

#include "widgets/document/document.h"

namespace ty::ui {

/// A node that would mend another's error, on one of its wires.
struct Fix {
    const Operator* definition = nullptr;
    InputRef wire;

    QString title() const;
};

/// Found by trying them out.
std::optional<Fix> findFix(const Document& document, NodeId id);
void applyFix(Document& document, const Fix& fix);

} // namespace ty::ui
