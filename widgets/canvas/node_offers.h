#pragma once

#include "widgets/edits/wiring_edits.h"

#include <QPointF>

/// The searchable lists that pop up over the canvas. Those that need a selection throw Error without one.
namespace ty::ui {

class CanvasView;

/// Lists the operators that suit the attachment; a search also finds those that do not fit its type or shape.
/// The chosen one is added with its top left corner at `position`.
void offerNewNodes(CanvasView& view, Position position, const Attachment& attachment = {});

/// Offers to add a node after the selected node, in the selected wire, or else in the middle of the view.
void offerNewNodesAtSelection(CanvasView& view);

void offerReplacements(CanvasView& view);

/// Lists the input ports that the selected node's outputs can be wired to. A search also finds occupied ones.
void offerWireEnds(CanvasView& view);

} // namespace ty::ui
