#pragma once

#include "widgets/profile/figure_table.h"
#include "widgets/run/study_run.h"

class QLabel;
class QPushButton;
class QStandardItemModel;

/// What the panels of What if share.
namespace ty::ui {

/// The progress of whatever study is running, and a way to cancel it. It is hidden while none is.
QWidget* makeStudyBar(StudyRun& study);

QPushButton* makeStudyButton(const QString& text, const QString& objectName, const QString& toolTip);

/// Plain text that wraps and can be copied.
QLabel* makeParagraph(const QString& objectName, const char* tone = "");

/// Hides the label while the text is empty.
void showText(QLabel& label, const QString& text);

struct StudyCell {
    QString text;
    CellTone tone = CellTone::Plain;
    QString tag;
};

/// The first column stretches, and the others hold figures. One row at a time can be selected.
class StudyTable : public FigureTable {
public:
    explicit StudyTable(const QString& objectName);

    /// Removes every row.
    void setColumns(const QStringList& titles, int figureWidth);
    void addRow(const std::vector<StudyCell>& cells, const QString& toolTip);
    std::optional<std::size_t> selectedRow() const;

private:
    QStandardItemModel* rows_;
};

} // namespace ty::ui
