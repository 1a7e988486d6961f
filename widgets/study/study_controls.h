#pragma once

#include "widgets/profile/figure_table.h"
#include "widgets/run/study_run.h"

class QLabel;
class QLineEdit;
class QPushButton;
class QStandardItemModel;

/// Widgets that the panels of the "What if" dock share.
namespace ty::ui {

/// Makes a progress bar with a Cancel button, which is shown only while a study is running.
QWidget* makeStudyBar(StudyRun& study);

QPushButton* makeStudyButton(const QString& text, const QString& objectName, const QString& toolTip);

/// A value of zero leaves the field empty.
QLineEdit* makeNumberField(const QString& objectName, const QString& title, double value,
                           const QString& toolTip);

/// Throws Error, which names the field, unless it holds a number in this range.
double numberIn(const QLineEdit& field, double least, double most);

/// Makes a label whose text wraps and can be copied. It is hidden until showText() gives it text.
QLabel* makeParagraph(const QString& objectName, const char* tone = "");

/// Sets the label's text, and hides the label if the text is empty.
void showText(QLabel& label, const QString& text);

/// Each error is relative to the node's f32 result. The largest is hottest.
NodeColouring colouringOfErrors(const std::map<NodeId, double>& errors);

/// Its result has the Inputs of `graph`, whatever sizes the live run has given their open dimensions.
CutJob cutJobFor(const Document& document, const LiveRun& live, const Graph& graph,
                 const std::vector<Cut>& cuts);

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
