#include "widgets/tensors/image_page.h"

#include "engine/ops/common/picture_axes.h"
#include "widgets/charts/tensor_image.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/tensors/slice_bar.h"
#include "widgets/tensors/tensor_index.h"

#include <QAction>
#include <QMouseEvent>
#include <QPainter>

namespace ty::ui {
namespace {

/// Whether the tensor holds a square image flattened into one axis, as in N×784.
bool isFlatPicture(const Extents& extents) {
    const std::optional<ops::PictureAxes> axes = ops::pictureAxesOf(toShape(extents));
    return axes && axes->height == axes->width;
}

} // namespace

ImagePage::ImagePage()
    : TensorPage("Image"), channelsLast_(addOption("Channels last")), slices_(new SliceBar(false)) {
    connect(slices_, &SliceBar::changed, this, &ImagePage::viewChanged);
    connect(channelsLast_, &QAction::toggled, this, &ImagePage::findAxes);
}

QWidget* ImagePage::controls() const { return slices_; }

bool ImagePage::needsControls() const { return slices_->offersChoice(); }

QString ImagePage::whyNotShown() const {
    if (isNumber(facts().element) && facts().rank() < 2 && !isFlatPicture(facts().extents))
        return "An image needs two axes. Heat map shows a vector as bars.";
    return TensorPage::whyNotShown();
}

void ImagePage::applyFacts(bool keepsViewState) {
    const int rank = facts().rank();
    if (!keepsViewState) {
        const std::optional<ops::PictureAxes> axes = ops::pictureAxesOf(toShape(facts().extents));
        channelsLast_->setChecked(axes && axes->channels == rank - 1);
        slices_->moveTo(0);
    }
    channelsLast_->setEnabled(rank >= 3);
    findAxes();
}

void ImagePage::findAxes() {
    const Extents& extents = facts().extents;
    const Extents strides = rowMajorStrides(extents);
    const int rank = facts().rank();
    const auto sideOf = [&](int axis) {
        return axis < 0 ? PlaneAxis() : PlaneAxis::whole(extents[axis], strides[axis]);
    };
    if (isFlatPicture(extents)) {
        const std::int64_t side = ops::PictureAxes{.height = rank - 1, .width = rank - 1}.sizesIn(extents)[0];
        rows_ = PlaneAxis::whole(side, side);
        columns_ = PlaneAxis::whole(side, 1);
        channels_ = {};
        slices_->setShape(extents, {rank - 1});
        return;
    }
    const bool isLast = channelsLast_->isChecked() && rank >= 3;
    const int rowAxis = rank - (isLast ? 3 : 2);
    const int channelAxis = isLast ? rank - 1 : rank - 3;
    rows_ = sideOf(rowAxis);
    columns_ = sideOf(rowAxis + 1);
    channels_ = sideOf(channelAxis);
    // Three or four channels are shown as RGB, ignoring alpha. Otherwise the user picks one to show in grey.
    const bool inColour = channels_.size == 3 || channels_.size == 4;
    channels_.cellCount = inColour ? 3 : 1;
    slices_->setShape(extents, {rowAxis, rowAxis + 1, inColour ? channelAxis : -1});
}

QRectF ImagePage::frame() const {
    const QRectF area = QRectF(rect()).adjusted(0, 0, 0, -captionHeight);
    const double aspect =
        std::clamp(static_cast<double>(columns_.size) / static_cast<double>(rows_.size), 0.125, 8.0);
    QRectF box({}, QSizeF(aspect, 1).scaled(area.size(), Qt::KeepAspectRatio));
    box.moveCenter(area.center());
    return box.toRect();
}

DigestWindow ImagePage::wanted() const {
    // The picture is scaled smoothly, so up to two cells to a pixel still add detail.
    const auto shrunk = [this](const PlaneAxis& side, double pixels) {
        return PlaneAxis::whole(side.size, side.stride,
                                blockFor(2 * pixels * devicePixelRatio() / static_cast<double>(side.size)));
    };
    PlaneWindow window{{}, shrunk(rows_, frame().height()), shrunk(columns_, frame().width()), false};
    for (std::int64_t channel = 0; channel < channels_.cellCount; ++channel)
        window.starts.push_back(slices_->start() + channel * channels_.stride);
    return {.page = {}, .planes = withinCellLimit(std::move(window))};
}

bool ImagePage::canUse(const TensorDigest& digest) const {
    return digest.planes && !digest.planes->window.keepsPeaks &&
           std::ssize(digest.planes->window.starts) == channels_.cellCount &&
           digest.planes->window.columns.stride == columns_.stride;
}

std::optional<std::int64_t> ImagePage::cellAt(QPointF point) const {
    return planes() ? PlanePlacement::filling(frame(), planes()->window).cellAt(planes()->window, point)
                    : std::nullopt;
}

QString ImagePage::readingAt(QPointF point) const {
    const std::optional<std::int64_t> cell = cellAt(point);
    return cell ? describeCell(digest()->extents, *planes(), *cell,
                               static_cast<int>(planes()->window.starts.size()))
                : QString();
}

void ImagePage::paintEvent(QPaintEvent* /*event*/) {
    if (!planes())
        return;
    const Planes& shown = *planes();
    const auto channels = static_cast<int>(shown.window.starts.size());
    const TensorStatistics range = statisticsOf(shown.values);
    const PlanePlacement placement = PlanePlacement::filling(frame(), shown.window);
    QPainter painter(this);
    painter.setRenderHint(QPainter::SmoothPixmapTransform, placement.element.width() < 2);
    drawCells(painter, pictureImage(shown.values, 0, channels, range.min, range.max), shown.window,
              placement);
    for (int channel = 0; channel < channels && range.finiteCount() < range.count; ++channel)
        ringNonFinite(painter, shown, channel, placement);
    const char* kind = channels == 1 ? "grey" : channelsLast_->isChecked() ? "RGB, channels last" : "RGB";
    drawLine(painter, QRectF(0, height() - captionHeight + 3, width(), captionHeight - 3),
             toQt(std::format("{} · black is {:.3g}, white is {:.3g}", kind, range.min, range.max)),
             uiFont(11), theme().mutedText, Qt::AlignHCenter);
}

void ImagePage::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const std::optional<std::int64_t> cell = cellAt(event->position()))
        emit valueWanted(planes()->indexOf(*cell));
}

} // namespace ty::ui
