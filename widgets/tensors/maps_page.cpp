#include "widgets/tensors/maps_page.h"

#include "engine/core/text.h"
#include "widgets/charts/tensor_image.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/tensors/tensor_index.h"

#include <QAction>
#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <cmath>
#include <limits>

namespace ty::ui {
namespace {

constexpr double mapGap = 3;

} // namespace

std::int64_t MapsPage::MapLayout::startOf(std::int64_t plane) const {
    return plane / interleaved * height * width * interleaved + plane % interleaved;
}

MapsPage::MapsPage()
    : TensorPage("Maps"),
      channelsLast_(addOption("Channels last")),
      inColour_(addOption("Three input channels as colour")),
      ownScales_(addOption("Each map on its own scale")),
      scrollBar_(new QScrollBar(this)) {
    setCursor(Qt::PointingHandCursor);
    inColour_->setChecked(true);
    scrollBar_->setCursor(Qt::ArrowCursor);
    scrollBar_->setAccessibleName("Rows of maps");
    connect(scrollBar_, &QScrollBar::valueChanged, this, &MapsPage::viewChanged);
    for (const QAction* option : {channelsLast_, inColour_}) {
        connect(option, &QAction::toggled, this, [this] {
            forget();
            updateMapLayout();
        });
    }
}

void MapsPage::applyFacts(bool keepsViewState) {
    const Extents& extents = facts().extents;
    if (!keepsViewState) {
        // Maps are mostly square, which tells N×H×W×C from N×C×H×W.
        channelsLast_->setChecked(facts().rank() == 4 && !facts().isWeight && extents[1] == extents[2] &&
                                  extents[2] != extents[3]);
        scrollBar_->setValue(0);
    }
    channelsLast_->setEnabled(facts().rank() >= 3);
    updateMapLayout();
}

void MapsPage::updateMapLayout() {
    const Extents& extents = facts().extents;
    const auto sizeOf = [&](int axis) { return axis < 0 ? 1 : std::max<std::int64_t>(extents[axis], 1); };
    const bool isLast = channelsLast_->isChecked() && facts().rank() >= 3;
    const int rowAxis = facts().rank() - (isLast ? 3 : 2);
    inColour_->setEnabled(facts().isWeight && facts().rank() == 4 && extents[isLast ? 3 : 1] == 3);
    mapLayout_ = {rowAxis, sizeOf(rowAxis), sizeOf(rowAxis + 1), isLast ? sizeOf(rowAxis + 2) : 1,
                  inColour_->isEnabled() && inColour_->isChecked() ? 3 : 1};
    mapLayout_.mapCount =
        elementCount(extents) / (mapLayout_.height * mapLayout_.width * mapLayout_.channels);
    arrange();
}

QRectF MapsPage::area() const { return QRectF(rect()).adjusted(0, 0, 0, -captionHeight); }

/// Chooses the largest size at which all maps fit. If that is too small to read, the grid scrolls instead.
void MapsPage::arrange() {
    constexpr std::int64_t kernelSide = 7;
    constexpr int scrollBarWidth = 10;
    const std::int64_t count = mapLayout_.mapCount;
    const double leastWidth = std::max(mapLayout_.height, mapLayout_.width) <= kernelSide ? 24 : 44;
    const double aspect =
        std::clamp(static_cast<double>(mapLayout_.width) / static_cast<double>(mapLayout_.height), 0.25, 4.0);
    const auto share = [](double length, std::int64_t parts) {
        return (length + mapGap) / static_cast<double>(parts) - mapGap;
    };
    const auto rowsFor = [count](std::int64_t columns) { return (count + columns - 1) / columns; };

    double across = 0;
    for (std::int64_t columns = 1; columns <= count && share(width(), columns) > across; ++columns) {
        const double fits =
            std::min(share(width(), columns), share(area().height(), rowsFor(columns)) * aspect);
        if (fits > across) {
            across = fits;
            grid_.columns = columns;
        }
    }
    const bool scrolls = across < leastWidth && count > 1;
    const double room = width() - (scrolls ? scrollBarWidth : 0);
    if (scrolls) {
        grid_.columns = std::max(1, static_cast<int>((room + mapGap) / (leastWidth + mapGap)));
        across = share(room, grid_.columns);
    }
    grid_.map = {std::max(1.0, std::floor(across)), std::max(1.0, std::floor(across / aspect))};
    grid_.left =
        std::floor((room + mapGap - static_cast<double>(grid_.columns) * (grid_.map.width() + mapGap)) / 2);
    grid_.fullRows =
        std::max(1, static_cast<int>((area().height() + mapGap) / (grid_.map.height() + mapGap)));

    scrollBar_->setGeometry(width() - scrollBarWidth, 0, scrollBarWidth, static_cast<int>(area().height()));
    scrollBar_->setPageStep(static_cast<int>(grid_.fullRows));
    scrollBar_->setMaximum(static_cast<int>(std::clamp<std::int64_t>(rowsFor(grid_.columns) - grid_.fullRows,
                                                                     0, std::numeric_limits<int>::max())));
    scrollBar_->setVisible(scrollBar_->maximum() > 0);
}

std::int64_t MapsPage::firstMap() const { return scrollBar_->value() * grid_.columns; }

std::int64_t MapsPage::endOfMapsInView() const {
    return std::min(mapLayout_.mapCount, firstMap() + (grid_.fullRows + 1) * grid_.columns);
}

QRectF MapsPage::boxOf(std::int64_t map) const {
    const std::int64_t row = map / grid_.columns - scrollBar_->value();
    return {QPointF(grid_.left + static_cast<double>(map % grid_.columns) * (grid_.map.width() + mapGap),
                    static_cast<double>(row) * (grid_.map.height() + mapGap)),
            grid_.map};
}

std::optional<std::int64_t> MapsPage::mapAt(QPointF point) const {
    for (std::int64_t map = firstMap(); map < endOfMapsInView() && area().contains(point); ++map) {
        if (boxOf(map).contains(point))
            return map;
    }
    return std::nullopt;
}

DigestWindow MapsPage::wanted() const {
    constexpr std::int64_t rowsAhead = 3; // One notch of the mouse wheel.
    const auto sideOf = [this](std::int64_t size, std::int64_t stride, double pixels) {
        return PlaneAxis::whole(size, stride,
                                blockFor(pixels * devicePixelRatio() / static_cast<double>(size)));
    };
    PlaneWindow window{
        {},
        sideOf(mapLayout_.height, mapLayout_.width * mapLayout_.interleaved, grid_.map.height()),
        sideOf(mapLayout_.width, mapLayout_.interleaved, grid_.map.width()),
        mapLayout_.channels == 1};
    const std::int64_t first = std::max<std::int64_t>(0, firstMap() - rowsAhead * grid_.columns);
    const std::int64_t end = std::min(mapLayout_.mapCount, endOfMapsInView() + rowsAhead * grid_.columns);
    for (std::int64_t plane = first * mapLayout_.channels; plane < end * mapLayout_.channels; ++plane)
        window.starts.push_back(mapLayout_.startOf(plane));
    return {.page = {}, .planes = withinCellLimit(std::move(window))};
}

bool MapsPage::canUse(const TensorDigest& digest) const {
    if (!digest.planes)
        return false;
    const auto& [starts, rows, columns, keepsPeaks] = digest.planes->window;
    return keepsPeaks == (mapLayout_.channels == 1) && rows.size == mapLayout_.height &&
           columns.size == mapLayout_.width && columns.stride == mapLayout_.interleaved &&
           rows.stride == mapLayout_.width * mapLayout_.interleaved;
}

std::optional<std::int64_t> MapsPage::planeOf(std::int64_t map) const {
    if (!planes())
        return std::nullopt;
    const std::vector<std::int64_t>& starts = planes()->window.starts;
    const std::int64_t start = mapLayout_.startOf(map * mapLayout_.channels);
    const std::int64_t plane = std::ranges::lower_bound(starts, start) - starts.begin();
    const bool isThere = plane + mapLayout_.channels <= std::ssize(starts) && starts[plane] == start;
    return isThere ? std::optional(plane) : std::nullopt;
}

QString MapsPage::readingAt(QPointF point) const {
    const std::optional<std::int64_t> map = mapAt(point);
    const std::optional<std::int64_t> plane = map ? planeOf(*map) : std::nullopt;
    if (!map || !plane)
        return {};
    const PlaneWindow& window = planes()->window;
    const std::optional<std::int64_t> cell =
        PlanePlacement::filling(boxOf(*map), window).cellAt(window, point);
    const std::int64_t before = *plane * window.rows.cellCount * window.columns.cellCount;
    return cell ? describeCell(digest()->extents, *planes(), before + *cell, mapLayout_.channels) : QString();
}

void MapsPage::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    paintCaption(painter);
    painter.setClipRect(area());
    for (std::int64_t map = firstMap(); map < endOfMapsInView(); ++map) {
        const QRectF box = boxOf(map);
        if (const std::optional<std::int64_t> plane = planeOf(map))
            paintMap(painter, *planes(), *plane, box);
        if (!theme().isDark) {
            painter.setPen(theme().line);
            painter.drawRect(box.adjusted(0, 0, -1, -1)); // A map of zeros is as white as the panel.
        }
    }
}

void MapsPage::paintMap(QPainter& painter, const Planes& shown, std::int64_t plane, const QRectF& box) const {
    const TensorStatistics& statistics = digest()->statistics;
    const bool inColour = mapLayout_.channels == 3;
    const double magnitude =
        (ownScales_->isChecked() || inColour ? ColourRange::ofPlanes(shown, plane, mapLayout_.channels)
                                             : ColourRange::of(statistics))
            .magnitude();
    const PlanePlacement placement = PlanePlacement::filling(box, shown.window);
    drawCells(painter,
              inColour ? pictureImage(shown.values, plane, 3, -magnitude, magnitude)
                       : signedImage(shown.values, plane, magnitude),
              shown.window, placement);
    for (int channel = 0; channel < mapLayout_.channels && statistics.finiteCount() < statistics.count;
         ++channel)
        ringNonFinite(painter, shown, plane + channel, placement);
}

void MapsPage::paintCaption(QPainter& painter) const {
    constexpr double legendWidth = 130;
    const QRectF line(0, height() - captionHeight + 3, width(), captionHeight - 3);
    const std::string all = formatCount(mapLayout_.mapCount, facts().isWeight ? "filter" : "map");
    const std::int64_t last = std::min(mapLayout_.mapCount, firstMap() + grid_.fullRows * grid_.columns) - 1;
    const std::string range =
        scrollBar_->maximum() > 0 ? std::format("{} to {} of {}", firstMap(), last, all) : all;
    drawLine(painter, line.adjusted(0, 0, -legendWidth, 0), toQt(range), uiFont(11), theme().mutedText);
    if (mapLayout_.channels == 3 || ownScales_->isChecked())
        drawLine(painter, line, "each on its own scale", uiFont(11), theme().mutedText, Qt::AlignRight);
    else if (digest())
        drawLegend(painter, line.adjusted(width() - legendWidth, 0, 0, 0),
                   ColourRange::of(digest()->statistics));
}

void MapsPage::mouseReleaseEvent(QMouseEvent* event) {
    if (const std::optional<std::int64_t> map = mapAt(event->position());
        map && event->button() == Qt::LeftButton)
        emit planeChosen(mapLayout_.startOf(*map * mapLayout_.channels), mapLayout_.rowAxis,
                         mapLayout_.rowAxis + 1);
}

void MapsPage::wheelEvent(QWheelEvent* event) { scrollBar_->event(event); }

void MapsPage::resizeEvent(QResizeEvent* event) {
    arrange();
    TensorPage::resizeEvent(event);
}

} // namespace ty::ui
