#pragma once

#include "engine/ir/graph.h"
#include "engine/model/metadata.h"

namespace ty {

/// A node's or note's top left corner on the canvas.
struct Position {
    int x = 0;
    int y = 0;
    bool operator==(const Position&) const = default;
};

using Positions = std::map<NodeId, Position>;

enum class NoteId : std::uint32_t {};

struct FrameSize {
    int width = 0;
    int height = 0;
    bool operator==(const FrameSize&) const = default;
};

/// Plain text on the canvas.
struct Note {
    std::string text;
    Position position;
    NodeId parent = topLevel;
    std::optional<FrameSize> frame; ///< With one, the text is the title of a frame that lies behind nodes.
    bool operator==(const Note&) const = default;
};

/// The points that wires are led through, in their order.
using Bends = std::map<InputRef, std::vector<Position>>;

/// What a file holds: the graph, and beside it how it is drawn. An import has no positions.
struct Model {
    Graph graph;
    Positions positions;
    std::map<NoteId, Note> notes;
    Metadata metadata;
    Bends bends;
    bool operator==(const Model&) const = default;
};

} // namespace ty
