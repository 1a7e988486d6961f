#include "widgets/tensors/classes_page.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/tensors/plane_drawing.h"
#include "widgets/tensors/slice_bar.h"
#include "widgets/tensors/tensor_index.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <cmath>

namespace ty::ui {

ClassesPage::ClassesPage()
    : TensorPage("Top classes"), slices_(new SliceBar(false)), scrollBar_(new QScrollBar(this)) {
    scrollBar_->setAccessibleName("Places");
    connect(slices_, &SliceBar::changed, this, &ClassesPage::viewChanged);
    connect(scrollBar_, &QScrollBar::valueChanged, this, &ClassesPage::viewChanged);
}

QWidget* ClassesPage::controls() const { return slices_; }

bool ClassesPage::needsControls() const { return slices_->offersChoice(); }

void ClassesPage::applyFacts(bool keepsViewState) {
    slices_->setShape(facts().extents, {facts().classAxis()});
    if (!keepsViewState) {
        slices_->moveTo(0);
        scrollBar_->setValue(0);
    }
}

DigestWindow ClassesPage::wanted() const {
    const std::int64_t count = facts().rank() == 0 ? 1 : facts().extents[facts().classAxis()];
    return {.page = {}, .ranked = ScoreRow{slices_->start(), count}};
}

const Ranking* ClassesPage::ranking() const {
    const TensorDigest* shown = digest();
    return shown && shown->ranking ? &*shown->ranking : nullptr;
}

int ClassesPage::placeCount() const { return ranking() ? static_cast<int>(ranking()->classes.size()) : 0; }

int ClassesPage::rowHeight() const { return std::clamp(height() / std::max(placeCount(), 1), 18, 24); }

void ClassesPage::digestChanged() {
    if (ranking())
        arrange();
    update();
}

void ClassesPage::arrange() {
    scrollBar_->setGeometry(rect().adjusted(width() - 10, 0, 0, 0));
    scrollBar_->setPageStep(height() / rowHeight());
    scrollBar_->setMaximum(std::max(0, placeCount() - height() / rowHeight()));
    scrollBar_->setVisible(scrollBar_->maximum() > 0);
}

std::optional<int> ClassesPage::placeAt(QPointF point) const {
    const int place = scrollBar_->value() + static_cast<int>(point.y()) / rowHeight();
    return point.y() >= 0 && place < placeCount() ? std::optional(place) : std::nullopt;
}

QString ClassesPage::nameOf(std::int64_t index) const {
    return index < std::ssize(facts().classes) ? toQt(facts().classes[index]) : QString();
}

QString ClassesPage::readingAt(QPointF point) const {
    const std::optional<int> place = placeAt(point);
    if (!place)
        return {};
    const std::int64_t index = ranking()->classes[*place];
    const QString text = formatIndex(digest()->extents, ranking()->row.start + index) + " = " +
                         toQt(formatElement(ranking()->scores, *place));
    return (nameOf(index).isEmpty() ? text : text + " · " + nameOf(index)) +
           (ranking()->areProbabilities ? "" : " · a raw score, not a probability");
}

void ClassesPage::paintEvent(QPaintEvent* /*event*/) {
    constexpr double gap = 8;
    constexpr double scoreWidth = 62;
    if (!ranking())
        return;
    const auto& [row, classes, scores, areProbabilities] = *ranking();
    QPainter painter(this);
    if (classes.empty())
        drawHint(painter, rect(), "Every score in this row is NaN, so no class comes first.");

    const QFontMetricsF metrics(uiFont(12));
    const double right = width() - (scrollBar_->isVisible() ? scrollBar_->width() + 4 : 0);
    const double indexWidth = metrics.horizontalAdvance(QString::number(row.count - 1)) + 2;
    const double nameWidth = facts().classes.empty() ? 0 : right * 0.3;
    const double barsLeft = indexWidth + gap + nameWidth;
    const TensorStatistics statistics = statisticsOf(scores);
    // Only the differences between raw scores mean anything, so they are dots on a line, and not bars.
    const double low = areProbabilities ? 0 : statistics.min;
    const double high = areProbabilities ? 1 : statistics.max;
    const auto xOf = [&](double score) {
        const double span = high / 2 - low / 2;
        const double fraction = span > 0 ? std::clamp((score / 2 - low / 2) / span, 0.0, 1.0) : 0;
        return std::lerp(barsLeft, right - scoreWidth - gap, fraction);
    };
    const int end = std::min(placeCount(), scrollBar_->value() + height() / rowHeight());
    for (int place = scrollBar_->value(); place < end; ++place) {
        const QRectF line(0, (place - scrollBar_->value()) * rowHeight(), right, rowHeight());
        const double score = scores.at(place);
        const QFont font = uiFont(12, place == 0 ? QFont::Medium : QFont::Normal);
        const QColor ink = place == 0 ? theme().text : theme().mutedText;
        drawLine(painter, {0, line.top(), indexWidth, line.height()}, QString::number(classes[place]), font,
                 nameWidth > 0 ? theme().faintText : ink, Qt::AlignRight);
        drawLine(painter, {indexWidth + gap, line.top(), nameWidth - gap, line.height()},
                 nameOf(classes[place]), font, ink);
        const double middle = line.center().y();
        if (areProbabilities) {
            painter.fillRect(QRectF(QPointF(xOf(0), middle - 5), QPointF(xOf(score) + 1, middle + 5)),
                             theme().heat);
        } else {
            painter.fillRect(QRectF(barsLeft, middle - 0.5, right - scoreWidth - gap - barsLeft, 1),
                             theme().line);
            painter.setRenderHint(QPainter::Antialiasing);
            painter.setPen(Qt::NoPen);
            painter.setBrush(theme().accent);
            painter.drawEllipse(QPointF(xOf(score), middle), 4, 4);
        }
        drawLine(painter, line,
                 areProbabilities            ? QString::number(100 * score, 'f', 1) + "%"
                 : isFloat(scores.element()) ? QString::number(score, 'g', 4)
                                             : toQt(formatElement(scores, place)),
                 font, ink, Qt::AlignRight);
    }
}

void ClassesPage::resizeEvent(QResizeEvent* /*event*/) { arrange(); }

void ClassesPage::wheelEvent(QWheelEvent* event) { scrollBar_->event(event); }

void ClassesPage::mouseDoubleClickEvent(QMouseEvent* event) {
    if (const std::optional<int> place = placeAt(event->position()))
        emit valueWanted(ranking()->row.start + ranking()->classes[*place]);
}

} // namespace ty::ui
