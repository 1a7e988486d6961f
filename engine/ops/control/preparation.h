#pragma once

#include "engine/ir/node_context.h"

/// The attributes by which an Input says how raw data becomes its tensor, and an Output how its tensor is
/// presented. docs/preparing-data.md describes them.
namespace ty::ops {

std::vector<AttributeSpec> pictureAttributes();
std::vector<AttributeSpec> textAttributes();
std::vector<AttributeSpec> soundAttributes();
std::vector<AttributeSpec> tableAttributes();
std::vector<AttributeSpec> presentationAttributes();

/// Throws Error for an attribute of an Input or Output that no data could be prepared with.
void checkPreparation(const NodeContext& context, const Shape& shape);

/// Whether an attribute of an Input or Output is one of these, and says nothing about the node as it is.
bool isIrrelevantPreparation(const Node& node, std::string_view attribute);

enum class Presentation : std::uint8_t {
    Values,
    Classes,
    IndependentClasses,
    Number,
    DetrBoxes,
    YoloBoxes,
    Boxes,
    Mask,
    Sound
};

/// The values of an Output's `presents`, indexed by Presentation.
inline constexpr std::array<std::string_view, 9> presentationNames{
    "values", "classes", "independent-classes", "number", "detr-boxes", "yolo-boxes", "boxes",
    "mask",   "sound"};

inline bool isDrawnOnPhoto(Presentation kind) {
    return kind >= Presentation::DetrBoxes && kind <= Presentation::Mask;
}

Presentation presentationOf(const Node& output);
void setPresentation(Node& output, Presentation presentation);

/// Whether an Input has a tokenizer or phonemes.
bool takesText(const Node& input);

/// Throws Error if the files beside the model say how to prepare this Input in a way that could not be
/// followed.
void requireKnownPreparation(const Node& input);

/// An attribute of an Input or Output, or `fallback`.
template <class T>
T settingOf(const Node& node, std::string_view name, const T& fallback = {}) {
    const T* value = attributeOf<T>(node, name);
    return value ? *value : fallback;
}

} // namespace ty::ops
