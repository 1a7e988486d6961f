#pragma once

#include "widgets/document/document.h"

/// What a user can do with Modules. Each is one undo step, and throws Error to say why it cannot be done.
namespace ty::ui {

/// Throws Error unless the selection is one Module.
NodeId selectedModule(const Document& document);

/// Selects the new Module.
void groupSelection(Document& document);

/// Each of these needs one selected Module.
void ungroupSelection(Document& document);
void addInstanceOfSelection(Document& document);

/// These lay out the top level afresh. Folding goes by the scopes in the nodes' names.
void collapseAll(Document& document);
void expandAllGroups(Document& document);

/// Gives the same node in the module's other instances this one's settings.
void applyToAllInstances(Document& document, NodeId id);

} // namespace ty::ui
