#include "widgets/study/study_controls.h"

#include "engine/study/comparison_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/text_field.h"
#include "widgets/samples/data_chooser.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QStandardItemModel>
#include <QToolButton>

namespace ty::ui {

QWidget* makeStudyBar(StudyRun& study) {
    auto* bar = new QWidget;
    QLabel* title = makeLabel({}, "muted");
    auto* progress = new QProgressBar;
    progress->setTextVisible(false);
    progress->setFixedHeight(6);
    QToolButton* cancel = makeSmallButton("Cancel", "Stops this job");
    cancel->setObjectName("cancelStudy");
    auto* row = new QHBoxLayout(bar);
    row->setContentsMargins({});
    row->addWidget(title);
    row->addWidget(progress, 1);
    row->addWidget(cancel);
    QObject::connect(cancel, &QToolButton::clicked, &study, &StudyRun::cancel);
    QObject::connect(&study, &StudyRun::updated, bar, [=, &study] {
        title->setText(study.describe());
        progress->setValue(qRound(100 * study.progress()));
        bar->setVisible(study.isBusy());
    });
    bar->hide();

    return bar;
}

QPushButton* makeStudyButton(const QString& text, const QString& objectName, const QString& toolTip) {
    auto* button = new QPushButton(text);
    button->setObjectName(objectName);
    button->setToolTip(toolTip);
    return button;
}

QLineEdit* makeNumberField(const QString& objectName, const QString& title, double value,
                           const QString& toolTip) {
    auto* field = new TextField;
    field->setObjectName(objectName);
    field->setAccessibleName(title);
    field->setToolTip(toolTip);
    field->setText(value == 0 ? QString() : QString::number(value));
    return field;
}

double numberIn(const QLineEdit& field, double least, double most) {
    const std::optional<double> number = parseNumber<double>(field.text().trimmed().toStdString());
    if (!number || !(*number >= least && *number <= most))
        fail("{} must be a number from {:g} to {:g}", field.accessibleName().toStdString(), least, most);
    return *number;
}

QLabel* makeParagraph(const QString& objectName, const char* tone) {
    QLabel* label = makeWrappingLabel(objectName, tone, 14);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->hide();
    return label;
}

void showText(QLabel& label, const QString& text) {
    label.setText(text);
    label.setVisible(!text.isEmpty());
}

NodeColouring colouringOfErrors(const std::map<NodeId, double>& errors) {
    double largest = 0;
    for (const double error : errors | std::views::values)
        largest = std::max(largest, error);
    NodeColouring colouring{{}, "0", largest > 0 ? formatPercent(largest) + " error" : ""};
    for (const auto& [id, error] : errors)
        colouring.shades[id] = {largest > 0 ? error / largest : 0, toQt(formatRelativeError(error))};
    return colouring;
}

CutJob cutJobFor(const Document& document, const LiveRun& live, const Graph& graph,
                 const std::vector<Cut>& cuts) {
    return {{graph, live.settings().run, {.dims = live.settings().dims}}, studiedDataOf(document), cuts};
}

StudyTable::StudyTable(const QString& objectName)
    : FigureTable(objectName, 24, 13), rows_(new QStandardItemModel(this)) {
    setModel(rows_);
    setSelectionMode(SingleSelection);
}

void StudyTable::setColumns(const QStringList& titles, int figureWidth) {
    clearSelection();
    rows_->setRowCount(0);
    rows_->setColumnCount(static_cast<int>(titles.size()));
    rows_->setHorizontalHeaderLabels(titles);
    horizontalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
    for (int column = 1; column < titles.size(); ++column) {
        setColumnWidth(column, figureWidth);
        rows_->setHeaderData(column, Qt::Horizontal, static_cast<int>(Qt::AlignRight | Qt::AlignVCenter),
                             Qt::TextAlignmentRole);
    }
}

void StudyTable::addRow(const std::vector<StudyCell>& cells, const QString& toolTip) {
    QList<QStandardItem*> items;
    for (const StudyCell& cell : cells) {
        auto* item = new QStandardItem(cell.text);
        item->setTextAlignment(items.isEmpty() ? Qt::AlignLeft : Qt::AlignRight);
        item->setToolTip(plainToolTip(toolTip));
        item->setData(static_cast<int>(cell.tone), ToneRole);
        item->setData(cell.tag, TagRole);
        items << item;
    }
    rows_->appendRow(items);
}

std::optional<std::size_t> StudyTable::selectedRow() const {
    const QModelIndexList rows = selectionModel()->selectedRows();
    return rows.isEmpty() ? std::nullopt : std::optional<std::size_t>(rows.first().row());
}

} // namespace ty::ui
