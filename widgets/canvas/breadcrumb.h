#pragma once

#include "widgets/document/document.h"

#include <QFrame>

namespace ty::ui {

/// The way from the model down to the body on the canvas, with a button for each level above it.
/// At the top level it is hidden.
class Breadcrumb : public QFrame {
public:
    Breadcrumb(Document& document, QWidget* parent);

private:
    void rebuild();

    Document& document_;
};

} // namespace ty::ui
