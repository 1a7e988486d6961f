#include "widgets/tensors/heat_map_page.h"

#include "widgets/charts/tensor_image.h"
#include "widgets/common/theme.h"
#include "widgets/tensors/slice_bar.h"
#include "widgets/tensors/tensor_index.h"

#include <QAction>
#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace ty::ui {
namespace {

constexpr double uprightLegendWidth = 44;
constexpr double zoomStep = 1.5;

/// Returns the last two axes whose size is above 1. Where there are fewer, −1 fills the front.
std::vector<int> defaultPlaneAxes(const Extents& extents) {
    std::vector<int> axes{-1, -1};
    for (int axis = 0; axis < std::ssize(extents); ++axis) {
        if (extents[axis] > 1)
            axes = {axes[1], axis};
    }
    return axes;
}

/// The cells between the pixels `from` and `to`, plus a margin so that a short drag needs no new digest.
PlaneAxis cellsInView(const PlaneAxis& side, double from, double to, double elementPixels, double density) {
    constexpr std::int64_t stride = 32;
    PlaneAxis axis = PlaneAxis::whole(side.size, side.stride, blockFor(elementPixels * density));
    const auto cellAt = [&](double pixel) {
        return static_cast<std::int64_t>(pixel / elementPixels) / axis.block / stride * stride;
    };
    const std::int64_t end = std::min(axis.cellCount, cellAt(to) + 2 * stride);
    axis.firstCell = std::max<std::int64_t>(0, cellAt(from) - stride);
    axis.cellCount = end - axis.firstCell;
    return axis;
}

bool isSameSide(const PlaneAxis& a, const PlaneAxis& b) { return a.size == b.size && a.stride == b.stride; }

} // namespace

HeatMapPage::HeatMapPage()
    : TensorPage("Heat map"),
      slices_(new SliceBar(true)),
      localScale_(addOption("Scale to what is in view")) {
    setFocusPolicy(Qt::ClickFocus);
    setCursor(Qt::CrossCursor);
    addAction("Zoom in\t+", this, [this] { zoomBy(2, placement().frame.center()); });
    addAction("Zoom out\t−", this, [this] { zoomBy(0.5, placement().frame.center()); });
    addAction("Show the whole plane\t0", this, [this] { zoomBy(0, {}); });
    connect(slices_, &SliceBar::changed, this, [this] {
        const std::pair before(rows_, columns_);
        followAxes();
        if (before != std::pair(rows_, columns_)) {
            forget();
            viewport_.fit();
        }
        viewChanged();
    });
}

QWidget* HeatMapPage::controls() const { return slices_; }

bool HeatMapPage::needsControls() const { return slices_->offersChoice(); }

void HeatMapPage::applyFacts(bool keepsViewState) {
    slices_->setShape(facts().extents,
                      keepsViewState ? slices_->shownAxes() : defaultPlaneAxes(facts().extents));
    if (!keepsViewState) {
        slices_->moveTo(0);
        viewport_.fit();
        marked_.reset();
    }
    followAxes();
}

void HeatMapPage::followAxes() {
    const Extents strides = rowMajorStrides(facts().extents);
    const auto sideOf = [&](int axis) {
        return axis < 0 ? PlaneAxis() : PlaneAxis::whole(facts().extents[axis], strides[axis]);
    };
    rows_ = sideOf(slices_->shownAxes()[0]);
    columns_ = sideOf(slices_->shownAxes()[1]);
    viewport_.setPlane(rows_.size, columns_.size);
    arrange();
}

TickedAxis HeatMapPage::tickedAxis(int side) const {
    const std::vector<int>& axes = slices_->shownAxes();
    const bool hasTokens = side < std::ssize(axes) && facts().tokenAxes.contains(axes[side]);
    return {(side == 0 ? rows_ : columns_).size, hasTokens ? &facts().tokens : nullptr};
}

void HeatMapPage::arrange() {
    const double left = rows_.size > 1 ? widthOfTicks(tickedAxis(0)) : 0;
    viewport_.setArea(
        QRectF(rect()).adjusted(left, 1, -uprightLegendWidth - 6, -heightOfTicks(tickedAxis(1))));
}

void HeatMapPage::showPlane(std::int64_t start, int rowAxis, int columnAxis) {
    slices_->setShape(facts().extents, {rowAxis, columnAxis});
    slices_->moveTo(start);
    viewport_.fit();
    followAxes();
    forget();
    viewChanged();
}

void HeatMapPage::reveal(std::int64_t offset) {
    marked_ = offset;
    slices_->moveTo(offset);
    viewport_.zoomTo(offset / rows_.stride % rows_.size, offset / columns_.stride % columns_.size);
    viewChanged();
}

DigestWindow HeatMapPage::wanted() const {
    const auto [origin, element, frame] = placement();
    const QRectF inView = frame.translated(-origin);
    // A bar needs a gap beside it.
    const double density = rows_.size == 1 ? 1 / 3.0 : devicePixelRatio();
    return {.page = {},
            .planes = withinCellLimit(
                {{slices_->start()},
                 cellsInView(rows_, inView.top(), inView.bottom(), element.height(), density),
                 cellsInView(columns_, inView.left(), inView.right(), element.width(), density)})};
}

bool HeatMapPage::canUse(const TensorDigest& digest) const {
    if (!digest.planes)
        return false;
    const auto& [starts, rows, columns, keepsPeaks] = digest.planes->window;
    return starts.size() == 1 && keepsPeaks && isSameSide(rows, rows_) && isSameSide(columns, columns_);
}

std::optional<std::int64_t> HeatMapPage::cellAt(QPointF point) const {
    return planes() ? placement().cellAt(planes()->window, point) : std::nullopt;
}

QString HeatMapPage::readingAt(QPointF point) const {
    const std::optional<std::int64_t> cell = cellAt(point);
    if (!cell)
        return {};
    QString text = describeCell(digest()->extents, *planes(), *cell);
    if (digest()->extents != facts().extents)
        return text;
    for (int axis = 0;
         const std::int64_t position : indexAtOffset(facts().extents, planes()->indexOf(*cell))) {
        if (const Texts* names = facts().namesAlong(axis++))
            text += " · " + QString::fromStdString((*names)[position]);
    }
    return text;
}

void HeatMapPage::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const PlanePlacement place = placement();
    drawTicks(painter, place, tickedAxis(0), tickedAxis(1));
    if (!planes())
        return;
    const Planes& shown = *planes();
    const TensorStatistics& statistics = digest()->statistics;
    const ColourRange range =
        localScale_->isChecked() ? rangeInView(shown, place) : ColourRange::of(statistics);
    const double legendHeight = std::max(place.frame.height(), uprightLegendWidth + 1);
    drawLegend(painter, {place.frame.right() + 6, place.frame.top(), uprightLegendWidth, legendHeight},
               range);

    painter.setClipRect(place.frame);
    if (rows_.size == 1) {
        drawBars(painter, shown, place, range);
    } else {
        drawCells(painter, signedImage(shown.values, 0, range.magnitude()), shown.window, place);
        if (!drawCellValues(painter, shown, place, range) && statistics.finiteCount() < statistics.count)
            ringNonFinite(painter, shown, 0, place);
        painter.setPen(theme().line);
        painter.drawRect(place.frame.adjusted(0, 0, -1, -1));
    }
    if (marked_)
        outlineElement(painter, shown, place, *marked_);
}

void HeatMapPage::resizeEvent(QResizeEvent* event) {
    arrange();
    TensorPage::resizeEvent(event);
}

void HeatMapPage::zoomBy(double factor, QPointF anchor) {
    viewport_.zoomBy(factor, anchor);
    viewChanged();
}

void HeatMapPage::wheelEvent(QWheelEvent* event) {
    zoomBy(std::pow(zoomStep, event->angleDelta().y() / double{QWheelEvent::DefaultDeltasPerStep}),
           event->position());
}

void HeatMapPage::keyPressEvent(QKeyEvent* event) {
    constexpr double step = 52;
    switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal: viewport_.zoomBy(2, placement().frame.center()); break;
    case Qt::Key_Minus: viewport_.zoomBy(0.5, placement().frame.center()); break;
    case Qt::Key_0: viewport_.fit(); break;
    case Qt::Key_Left: viewport_.panBy({step, 0}); break;
    case Qt::Key_Right: viewport_.panBy({-step, 0}); break;
    case Qt::Key_Up: viewport_.panBy({0, step}); break;
    case Qt::Key_Down: viewport_.panBy({0, -step}); break;
    default: event->ignore(); return;
    }
    viewChanged();
}

void HeatMapPage::mousePressEvent(QMouseEvent* event) { dragFrom_ = event->position(); }

void HeatMapPage::mouseMoveEvent(QMouseEvent* event) {
    if (event->buttons().testFlag(Qt::LeftButton) && viewport_.isZoomed()) {
        viewport_.panBy(event->position() - std::exchange(dragFrom_, event->position()));
        viewChanged();
    }
    TensorPage::mouseMoveEvent(event);
}

void HeatMapPage::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const std::optional<std::int64_t> cell = cellAt(event->position()))
        emit valueWanted(planes()->indexOf(*cell));
}

} // namespace ty::ui
