#pragma once

#include "widgets/document/document.h"

/// What the inspector changes. Each is one undo step. Those that take text throw Error for bad text.
namespace ty::ui {

/// `name` is the local name, without the parent's path.
void renameNode(Document& document, NodeId id, const std::string& name);

/// The value that the inspector shows: the node's own, the one implied by its weights, or the default.
std::optional<Attribute> effectiveAttribute(const Document& document, NodeId id, const AttributeSpec& spec);

/// An empty `value` restores the default. Setting an attribute that determines parameter shapes makes an
/// imported node resize its parameters from then on. Each node's operator must have an attribute of this name
/// and kind.
void changeAttribute(Document& document, const std::vector<NodeId>& ids, const AttributeSpec& spec,
                     const std::optional<Attribute>& value);

/// Where the attribute takes one, the text may be an expression of the named settings. The settings in
/// `added` are added first, in the same undo step. A number that lowers a trained layer's width prunes it.
bool takesExpression(const Node& node, const AttributeSpec& spec);
void typeAttribute(Document& document, const std::vector<NodeId>& ids, const AttributeSpec& spec,
                   std::string_view text, const SettingValues& added = {});

/// The settings that an expression mentions and the graph lacks. Where it can, each gets a value with which
/// the expression gives the field's `present` number, so that the layer keeps its weights.
SettingValues settingsToAddFor(const Graph& graph, NodeId id, const std::string& expression,
                               const std::string& present);

/// These read and write the constant on a port as text. Blank text unbinds the port. A number may be an
/// expression, as for an attribute.
std::string literalAt(const Document& document, InputRef inputRef);
void typeLiteral(Document& document, InputRef inputRef, std::string_view text,
                 const SettingValues& added = {});

/// These read and write a weight as text. All its readers see the change. It keeps its element type and role.
std::string weightText(const Document& document, const std::string& name);
void typeWeight(Document& document, const std::string& name, std::string_view text);

/// Freezes the parameters of the selected nodes and modules, or unfreezes them if any node is wholly frozen.
void toggleFrozen(Document& document);

} // namespace ty::ui
