#pragma once

#include "widgets/document/document.h"

class QWidget;

/// Changes to the user's library of modules. They cannot be undone, so they ask before they lose anything.
/// Each throws Error.
namespace ty::app {

void saveToMyModules(QWidget& window, ui::Document& document);
void removeFromMyModules(QWidget& window, const Operator& entry);

} // namespace ty::app
