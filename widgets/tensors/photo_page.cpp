#include "widgets/tensors/photo_page.h"

#include "engine/answers/overlay.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QPainter>

namespace ty::ui {
namespace {

constexpr double tagHeight = 16;

QColor inkOfClass(std::int64_t number) {
    const Colour colour = colourOfClass(number);
    return {colour[0], colour[1], colour[2]};
}

QString titleOfFinding(const Finding& found) { return toQt(found.name + " " + formatScore(found.score)); }

/// Draws a name on its class's colour, as near to `corner` as the frame allows.
void drawTag(QPainter& painter, QPointF corner, const Finding& found, const QRectF& frame,
             const QColor& colour) {
    const QFont font = uiFont(11, QFont::Medium);
    const double width =
        std::min(QFontMetricsF(font).horizontalAdvance(titleOfFinding(found)) + 10, frame.width());
    const QRectF tag(std::min(corner.x(), frame.right() - width), std::max(corner.y(), frame.top()), width,
                     tagHeight);
    painter.fillRect(tag, colour);
    drawLine(painter, tag, titleOfFinding(found), font, Qt::black, Qt::AlignHCenter);
}

} // namespace

PhotoPage::PhotoPage(const ResultStore& store) : TensorPage("Photo"), store_(store) {}

QString PhotoPage::whyNotShown() const {
    return facts().hasPhoto ? "" : "Photo shows an Output that presents boxes or a mask.";
}

void PhotoPage::digestChanged() {
    const std::optional<Capture>& capture = store_.live().capture;
    photo_ = {};
    if (digest() && capture && capture->photo) {
        const auto found = std::ranges::find_if(capture->answers, ops::isDrawnOnPhoto, &Answer::kind);
        answer_ = found == capture->answers.end() ? Answer() : *found;
        const Sides sides{capture->photo->extents()[0], capture->photo->extents()[1]};
        const Tensor pixels = answer_.mask
                                  ? withMask(*capture->photo, *answer_.mask, PhotoFrame::whole(sides))
                                  : *capture->photo;
        photo_ = QImage(pixels.values<std::uint8_t>().data(), static_cast<int>(sides[1]),
                        static_cast<int>(sides[0]), 3 * sides[1], QImage::Format_RGB888)
                     .copy();
    }
    update();
}

QRectF PhotoPage::frame() const {
    QRectF box({}, QSizeF(photo_.size()).scaled(size(), Qt::KeepAspectRatio));
    box.moveCenter(QRectF(rect()).center());
    return box;
}

QRectF PhotoPage::rectOf(const Box& box) const {
    const QRectF whole = frame();
    const auto pointAt = [&](double x, double y) {
        return whole.topLeft() + QPointF(x * whole.width(), y * whole.height());
    };
    return QRectF(pointAt(box.left, box.top), pointAt(box.right, box.bottom)).intersected(whole);
}

QString PhotoPage::readingAt(QPointF point) const {
    QStringList under;
    for (const Finding& found : answer_.findings) {
        if (found.box && rectOf(*found.box).contains(point))
            under << titleOfFinding(found);
    }
    return under.join(" · ");
}

void PhotoPage::paintEvent(QPaintEvent* /*event*/) {
    if (photo_.isNull())
        return;
    QPainter painter(this);
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(frame(), photo_);
    for (const Finding& found : answer_.findings | std::views::reverse) {
        painter.setPen(QPen(inkOfClass(found.number), 2));
        if (found.box)
            painter.drawRect(rectOf(*found.box));
    }
    // A mask's classes are listed down the photo's edge. Its background has no tint.
    QPointF next = frame().topLeft() + QPointF(0, tagHeight * static_cast<double>(answer_.findings.size()));
    for (const Finding& found : answer_.findings | std::views::reverse) {
        next.ry() -= tagHeight;
        const QPointF corner = found.box ? rectOf(*found.box).topLeft() - QPointF(1, tagHeight) : next;
        drawTag(painter, corner, found, frame(),
                !found.box && found.number == 0 ? Qt::white : inkOfClass(found.number));
    }
}

} // namespace ty::ui
