#pragma once

#include "widgets/profile/figure_table.h"
#include "widgets/run/study_run.h"

class QLabel;
class QPushButton;
class QStandardItemModel;

/// Widgets that the panels of the "What if" dock share.
namespace ty::ui {

/// Makes a progress bar with a Cancel button, which is shown only while a study is running.
QWidget* makeStudyBar(StudyRun& study);

QPushButton* makeStudyButton(const QString& text, const QString& objectName, const QString& toolTip);

/// Makes a label whose text wraps and can be copied. It is hidden until showText() gives it text.
QLabel* makeParagraph(const QString& objectName, const char* tone = "");

/// Sets the label's text, and hides the label if the text is empty.
void showText(QLabel& label, const QString& text);

struct StudyCell {
    QString text;
    CellTone tone = CellTone::Plain;
    QString tag;
};

/// A table of study results. The first column stretches, and the others hold figures. One row at a time can
/// be selected.
class StudyTable : public FigureTable {
public:
    explicit StudyTable(const QString& objectName);

    /// Sets the columns and removes every row. `figureWidth` is in pixels.
    void setColumns(const QStringList& titles, int figureWidth);
    void addRow(const std::vector<StudyCell>& cells, const QString& toolTip);
    std::optional<std::size_t> selectedRow() const;

private:
    QStandardItemModel* rows_;
};

} // namespace ty::ui
