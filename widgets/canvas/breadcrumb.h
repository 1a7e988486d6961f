#pragma once

#include "widgets/document/document.h"

#include <QFrame>

namespace ty::ui {

/// Shows the path from the model down to the body on the canvas, with a button for each enclosing level. It
/// is hidden at the top level.
class Breadcrumb : public QFrame {
public:
    Breadcrumb(Document& document, QWidget* parent);

private:
    void rebuild();
    void addLayerSteps(NodeId layer);

    Document& document_;
};

} // namespace ty::ui
