#pragma once

#include "engine/debug/capture.h"

#include <QRect>

class QPainter;

namespace ty::ui {

inline constexpr int cardHeight = 56;
inline constexpr int cardCaptionHeight = 16;
inline constexpr int cardGap = 6;

/// Text needs a wider card than a picture does.
int widthOfCard(const SampleCard* card);

/// Draws a sample's picture or text, or else its place in the data. A null card is still on its way.
void drawCard(QPainter& painter, const QRect& box, const SampleCard* card);

} // namespace ty::ui
