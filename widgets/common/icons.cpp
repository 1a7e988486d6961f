#include "widgets/common/icons.h"

#include "widgets/common/theme.h"

#include <QFile>
#include <QIconEngine>
#include <QPainter>
#include <QPixmapCache>
#include <QSvgRenderer>

namespace ty::ui {
namespace {

class TintedIcon : public QIconEngine {
public:
    TintedIcon(QString name, std::optional<QColor> colour) : name_(std::move(name)), colour_(colour) {}

    QIconEngine* clone() const override { return new TintedIcon(*this); }

    void paint(QPainter* painter, const QRect& box, QIcon::Mode mode, QIcon::State state) override {
        painter->drawPixmap(box, pixmap(box.size() * painter->device()->devicePixelRatio(), mode, state));
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State /*state*/) override {
        const QColor colour =
            mode == QIcon::Disabled ? theme().faintText : colour_.value_or(theme().mutedText);
        const QString key =
            QString("%1 %2 %3x%4").arg(name_, colour.name()).arg(size.width()).arg(size.height());
        QPixmap drawn;
        if (!QPixmapCache::find(key, &drawn))
            QPixmapCache::insert(key, drawn = draw(size, colour));
        return drawn;
    }

private:
    QPixmap draw(const QSize& size, const QColor& colour) const {
        QPixmap drawn(size);
        drawn.fill(Qt::transparent);
        if (QFile file(":/icons/" + name_ + ".svg"); file.open(QIODevice::ReadOnly)) {
            QPainter painter(&drawn);
            const int side = std::min(size.width(), size.height());
            QSvgRenderer(file.readAll().replace("currentColor", colour.name().toLatin1()))
                .render(&painter, QRect(0, 0, side, side));
        }
        return drawn;
    }

    QString name_;
    std::optional<QColor> colour_;
};

} // namespace

QIcon icon(const QString& name, std::optional<QColor> colour) { return QIcon(new TintedIcon(name, colour)); }

} // namespace ty::ui
