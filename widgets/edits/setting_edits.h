#pragma once

#include "widgets/document/document.h"

/// What the inspector changes. Each is one undo step. Those that take text throw Error for bad text.
namespace ty::ui {

/// `name` is without its parent's.
void renameNode(Document& document, NodeId id, const std::string& name);

/// What the inspector shows: the node's own value, what its weights say, or the fallback.
std::optional<Attribute> effectiveAttribute(const Document& document, NodeId id, const AttributeSpec& spec);

/// No value goes back to the fallback. Setting one that sizes parameters makes an imported node size its own.
/// Each node's operator must have an attribute of this name and kind.
void changeAttribute(Document& document, const std::vector<NodeId>& ids, const AttributeSpec& spec,
                     const std::optional<Attribute>& value);
void typeAttribute(Document& document, const std::vector<NodeId>& ids, const AttributeSpec& spec,
                   std::string_view text);

/// The constant on a port as text, and back. Blank text unbinds the port.
std::string literalAt(const Document& document, InputRef inputRef);
void typeLiteral(Document& document, InputRef inputRef, std::string_view text);

/// The same for a weight. All that read it see the change, and it keeps its type and role.
std::string weightText(const Document& document, const std::string& name);
void typeWeight(Document& document, const std::string& name, std::string_view text);

/// Freezes the parameters of the selected nodes and modules, or unfreezes them if any is frozen whole.
void toggleFrozen(Document& document);

} // namespace ty::ui
