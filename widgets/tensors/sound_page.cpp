#include "widgets/tensors/sound_page.h"

#include "engine/media/spectrogram.h"
#include "widgets/charts/plot_axis.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"
#include "widgets/tensors/view_kind.h"

#include <QBoxLayout>
#include <QPainter>
#include <QPointer>
#include <QToolButton>
#include <cmath>

namespace ty::ui {
namespace {

constexpr std::int64_t mostSpectrogramSide = 1'024;

/// The first row is at the bottom. `levelAt` gives a row and a column their level.
QImage imageOfLevels(std::int64_t rows, std::int64_t columns,
                     const std::function<double(std::int64_t, std::int64_t)>& levelAt) {
    QImage image(static_cast<int>(std::min(columns, mostSpectrogramSide)),
                 static_cast<int>(std::min(rows, mostSpectrogramSide)), QImage::Format_RGB32);
    std::vector<double> levels;
    for (int y = image.height() - 1; y >= 0; --y) {
        for (int x = 0; x < image.width(); ++x) {
            const double level = levelAt(y * rows / image.height(), x * columns / image.width());
            levels.push_back(std::isfinite(level) ? level : 0);
        }
    }
    const auto [low, high] = std::ranges::minmax(levels);
    for (int at = 0; const double level : levels) {
        const double share = high > low ? (level - low) / (high - low) : 0;
        image.setPixelColor(at % image.width(), at / image.width(),
                            share < 0.7 ? mix(theme().field, theme().heat, share * share / 0.49)
                                        : mix(theme().heat, theme().text, (share - 0.7) / 0.3));
        ++at;
    }
    return image;
}

} // namespace

SoundPage::SoundPage(LiveRun& live)
    : TensorPage("Sound"),
      live_(live),
      controls_(new QWidget),
      showsSpectrogram_(makeSmallButton("Spectrogram", "Show the strength of each frequency over time")),
      play_(makeSmallButton("▶ Play", "Play this sound")) {
    showsSpectrogram_->setObjectName("showSpectrogram");
    showsSpectrogram_->setCheckable(true);
    play_->setObjectName("playSound");
    auto* row = new QHBoxLayout(controls_);
    row->setContentsMargins({});
    row->addWidget(play_);
    row->addWidget(showsSpectrogram_);
    row->addStretch();
    connect(showsSpectrogram_, &QToolButton::toggled, this, &SoundPage::makeSpectrogram);
    connect(play_, &QToolButton::clicked, this, &SoundPage::togglePlaying);
    connect(&player_, &SoundPlayer::ended, this, [this](const QString& problem) {
        isPlaying_ = false;
        play_->setText("▶ Play");
        emit refused(problem);
    });
}

QString SoundPage::whyNotShown() const {
    return suits(ViewKind::Sound, facts()) ? ""
                                           : "Sound needs floats along one long axis, and at most one other.";
}

void SoundPage::applyFacts(bool /*keepsViewState*/) {
    Extents sides(facts().extents.begin() + (facts().rank() > 1 ? 1 : 0), facts().extents.end());
    std::erase(sides, 1);
    sides.insert(sides.begin(), 2 - std::min<std::size_t>(sides.size(), 2), 1);
    isTimeFirst_ = sides[0] > sides[1] && !facts().isMel;
    const Extents before{std::exchange(rows_, sides[isTimeFirst_ ? 1 : 0]),
                         std::exchange(columns_, sides[isTimeFirst_ ? 0 : 1])};
    if (before != Extents{rows_, columns_}) {
        values_.clear();
        fetchedFor_.reset();
    }
    play_->setEnabled(facts().sampleRate > 0);
}

/// A digest holds too little of a sound, so the whole tensor is fetched whenever its values have changed.
void SoundPage::digestChanged() {
    if (!digest()) {
        values_.clear();
        fetchedFor_.reset();
        return update();
    }
    const TensorStatistics& now = digest()->statistics;
    if (isFetching_ ||
        (fetchedFor_ && fetchedFor_->largestAt == now.largestAt && fetchedFor_->deviation == now.deviation))
        return;
    isFetching_ = true;
    fetchedFor_ = now;
    live_.tensorRequests().fetch({facts().tensorRef},
                                 [page = QPointer(this)](const std::vector<std::optional<Tensor>>& tensors) {
                                     if (!page)
                                         return;
                                     page->isFetching_ = false;
                                     if (const std::optional<Tensor>& tensor = tensors.front();
                                         tensor && tensor->extents() == page->facts().extents)
                                         page->adopt(*tensor);
                                     else
                                         page->fetchedFor_.reset();
                                 });
}

void SoundPage::adopt(const Tensor& tensor) {
    const Tensor floats = tensor.convertedTo(ElementType::F32);
    values_.assign(floats.values<float>().begin(), floats.values<float>().begin() + rows_ * columns_);
    makeSpectrogram();
}

void SoundPage::makeSpectrogram() {
    constexpr std::int64_t fftSize = 512;
    constexpr double faintest = 1e-8;
    spectrogram_ = {};
    if (!values_.empty() && !isWaveform()) {
        spectrogram_ = imageOfLevels(rows_, columns_, [this](std::int64_t row, std::int64_t column) {
            return values_[isTimeFirst_ ? column * rows_ + row : row * columns_ + column];
        });
    } else if (!values_.empty() && showsSpectrogram_->isChecked()) {
        const Tensor powers =
            powerSpectrogram(values_, fftSize, std::max<std::int64_t>(columns_ / mostSpectrogramSide, 1));
        const double least = faintest * std::ranges::max(powers.values<float>());
        spectrogram_ = imageOfLevels(
            powers.extents()[0], powers.extents()[1], [&](std::int64_t row, std::int64_t column) {
                return std::log10(std::max(powers.at(row * powers.extents()[1] + column), least));
            });
    }
    update();
}

void SoundPage::togglePlaying() {
    if (isPlaying_)
        return player_.stop();
    if (values_.empty())
        return;
    isPlaying_ = true;
    play_->setText("■ Stop");
    player_.play(values_, facts().sampleRate);
}

QRectF SoundPage::area() const { return QRectF(rect()).adjusted(44, 6, -12, -18); }

/// In seconds where the rate is known, and otherwise in samples or frames.
double SoundPage::length() const {
    return static_cast<double>(columns_) / static_cast<double>(std::max<std::int64_t>(facts().sampleRate, 1));
}

QString SoundPage::readingAt(QPointF point) const {
    if (values_.empty() || !area().contains(point))
        return {};
    const double time = (point.x() - area().left()) / area().width() * length();
    return facts().sampleRate > 0
               ? QString("%1 s").arg(time, 0, 'f', 3)
               : QString(isWaveform() ? "sample %1" : "frame %1").arg(static_cast<std::int64_t>(time));
}

/// Each column of pixels spans the lowest and the highest of its samples.
void SoundPage::drawWaveform(QPainter& painter) const {
    const QRectF box = area();
    const double peak = digest() ? std::max({-digest()->statistics.min, digest()->statistics.max, 1e-30}) : 1;
    const PlotAxis levels{-peak, peak, box.bottom(), box.top()};
    drawLeftAxis(painter, box, levels, [](double level) { return QString::number(level, 'g', 3); });
    const auto pixels = static_cast<std::int64_t>(box.width());
    for (std::int64_t x = 0; x < pixels; ++x) {
        const std::int64_t first = x * columns_ / pixels;
        const std::int64_t end = std::min((x + 1) * columns_ / pixels + 1, columns_);
        const auto [low, high] = std::ranges::minmax(std::span(values_).subspan(first, end - first));
        if (std::isfinite(high - low))
            painter.fillRect(QRectF(box.left() + static_cast<double>(x), levels.pixelOf(high), 1,
                                    levels.pixelOf(low) - levels.pixelOf(high) + 1),
                             theme().accent);
    }
}

void SoundPage::paintEvent(QPaintEvent* /*event*/) {
    if (values_.empty())
        return;
    QPainter painter(this);
    const QRectF box = area();
    const auto rate = static_cast<double>(facts().sampleRate);
    const auto plain = [](double value) { return QString::number(value); };
    drawBottomAxis(painter, box, {0, length(), box.left(), box.right()},
                   [&](double time) { return plain(time) + (rate > 0 ? " s" : ""); });
    if (spectrogram_.isNull())
        return drawWaveform(painter);
    const double top = !isWaveform() ? static_cast<double>(rows_) : rate > 0 ? rate / 2 : 0.5;
    drawLeftAxis(painter, box, {0, top, box.bottom(), box.top()}, [&](double place) {
        return rate > 0 && isWaveform() ? formatTick(place, "Hz") : plain(place);
    });
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(box, spectrogram_);
}

} // namespace ty::ui
