#pragma once

#include <QRectF>
#include <QString>
#include <string_view>

class QColor;
class QFont;
class QLabel;
class QPainter;

/// Qt guesses whether a label or tooltip is markup. Names come from models, so here they never are.
namespace ty::ui {

inline QString toQt(std::string_view text) { return QString::fromUtf8(text); }

QString plainToolTip(const QString& text);

/// `tone` is "muted", "warning", "error" or "badge", or empty for the ordinary text colour.
QLabel* makeLabel(const QString& text = {}, const char* tone = "");

/// One line, centred vertically, and shortened to fit.
void drawLine(QPainter& painter, const QRectF& box, const QString& text, const QFont& font,
              const QColor& colour, Qt::Alignment alignment = Qt::AlignLeft,
              Qt::TextElideMode elide = Qt::ElideRight);

/// What an empty view says in place of its content.
void drawHint(QPainter& painter, const QRectF& box, const QString& text);

QString formatPercent(double fraction);

} // namespace ty::ui
