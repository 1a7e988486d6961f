#pragma once

#include "widgets/edits/wiring_edits.h"

#include <QPointF>

/// The searchable lists that pop up over the canvas. Those that need a selection throw Error without one.
namespace ty::ui {

class CanvasView;

/// The operators that suit the attachment come first. The chosen one is added with its top left at
/// `position`.
void offerNewNodes(CanvasView& view, Position position, const Attachment& attachment = {});

/// After the selected node, in the selected wire, or else in the middle of the view.
void offerNewNodesAtSelection(CanvasView& view);

void offerReplacements(CanvasView& view);

/// The free ports that the selected node's outputs can be wired to.
void offerWireEnds(CanvasView& view);

} // namespace ty::ui
