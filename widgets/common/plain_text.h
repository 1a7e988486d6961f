#pragma once

#include <QRectF>
#include <QString>
#include <string_view>

class QColor;
class QFont;
class QLabel;
class QPainter;

/// Qt guesses whether a label or tooltip is markup. Names come from model files, so these helpers always show
/// them as plain text.
namespace ty::ui {

inline QString toQt(std::string_view text) { return QString::fromUtf8(text); }

QString plainToolTip(const QString& text);

/// `tone` is "muted", "warning", "error" or "badge", or empty for the ordinary text colour.
QLabel* makeLabel(const QString& text = {}, const char* tone = "");

/// Draws one line of text, centred vertically and elided to fit.
void drawLine(QPainter& painter, const QRectF& box, const QString& text, const QFont& font,
              const QColor& colour, Qt::Alignment alignment = Qt::AlignLeft,
              Qt::TextElideMode elide = Qt::ElideRight);

/// Draws a step's title. Where that is too long, it keeps the number of the step's layer.
void drawStepTitle(QPainter& painter, const QRectF& box, const QString& title, const QFont& font,
                   const QColor& colour, Qt::Alignment alignment = Qt::AlignLeft);

/// Draws the hint that an empty view shows in place of its content.
void drawHint(QPainter& painter, const QRectF& box, const QString& text);

/// A short form of a size's name: batch for batch_size, and seq for sequence_length.
QString abridgedSymbol(const QString& whole);

QString formatPercent(double fraction);

} // namespace ty::ui
