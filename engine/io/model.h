#pragma once

#include "engine/io/metadata.h"
#include "engine/ir/graph.h"

namespace ty {

/// A node's or note's top left corner on the canvas.
struct Position {
    int x = 0;
    int y = 0;
    bool operator==(const Position&) const = default;
};

using Positions = std::map<NodeId, Position>;

enum class NoteId : std::uint32_t {};

/// Plain text on the canvas.
struct Note {
    std::string text;
    Position position;
    NodeId parent = topLevel;
    bool operator==(const Note&) const = default;
};

/// What a file holds: the graph, and beside it how it is drawn. An import has no positions.
struct Model {
    Graph graph;
    Positions positions;
    std::map<NoteId, Note> notes;
    Metadata metadata;
    bool operator==(const Model&) const = default;
};

} // namespace ty
