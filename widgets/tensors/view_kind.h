#pragma once

#include "widgets/tensors/tensor_facts.h"

namespace ty::ui {

enum class ViewKind : std::uint8_t { Maps, Image, HeatMap, Values, Histogram, Classes, Sound, Photo };

inline constexpr std::array viewKinds{ViewKind::Maps,   ViewKind::Image,     ViewKind::HeatMap,
                                      ViewKind::Values, ViewKind::Histogram, ViewKind::Classes,
                                      ViewKind::Sound,  ViewKind::Photo};

QString titleOf(ViewKind view, bool isWeight);

/// The default view for a tensor with these facts.
ViewKind suggestedView(const TensorFacts& facts);

/// Sound and Photo are offered only where they suit, and then in place of a view that does not.
bool isOffered(ViewKind view, const TensorFacts& facts);

/// Whether someone who chose this view for another tensor would want it for this one too.
bool suits(ViewKind view, const TensorFacts& facts);

} // namespace ty::ui
