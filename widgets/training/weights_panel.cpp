#include "widgets/training/weights_panel.h"

#include "engine/core/text.h"
#include "engine/io/pytorch/fused_norms.h"
#include "engine/ir/weights.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"
#include "widgets/edits/placement.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QScrollBar>
#include <QToolButton>
#include <QTreeWidget>

namespace ty::ui {
namespace {

constexpr int weightNameRole = Qt::UserRole;
constexpr int weightRowHeight = 24;

QString stateOf(const Weight& weight, bool lacksGradient) {
    if (!weight.doubt.empty())
        return "in doubt";
    if (weight.role == WeightRole::Trainable)
        return lacksGradient ? "no gradient" : "trained";
    return weight.role == WeightRole::Frozen ? "frozen" : "constant";
}

std::string weightOf(const QTreeWidgetItem& item) {
    return item.data(0, weightNameRole).toString().toStdString();
}

} // namespace

WeightsPanel::WeightsPanel(Document& document, const TrainingRun& training)
    : document_(document),
      training_(training),
      summary_(makeSmallLabel("weightsSummary")),
      doubts_(makeWrappingLabel("weightDoubts", "warning", 13)),
      remedies_(new QWidget),
      freshNorms_(makeSmallButton("Restore fresh norms",
                                  "Puts back the batch norms that the exporter fused away, "
                                  "which is right only if they had never been trained")),
      list_(new QTreeWidget) {
    auto* row = new QHBoxLayout(remedies_);
    row->setContentsMargins({});
    for (const bool trains : {true, false}) {
        QToolButton* button = makeSmallButton(trains ? "Train them all" : "Freeze them all",
                                              trains ? "Train every weight that is in doubt"
                                                     : "Freeze every weight that is in doubt");
        button->setObjectName(trains ? "trainDoubted" : "freezeDoubted");
        connect(button, &QToolButton::clicked, this, [this, trains] { setTrained(Texts(doubted_), trains); });
        row->addWidget(button);
    }
    freshNorms_->setObjectName("freshNorms");
    row->addWidget(freshNorms_);
    row->addStretch();
    list_->setObjectName("weightList");
    list_->setAccessibleName("Weights");
    list_->setHeaderLabels({"Weight", "Shape", "In training"});
    list_->setRootIsDecorated(false);
    list_->setUniformRowHeights(true);
    list_->setFrameShape(QFrame::NoFrame);
    list_->setTextElideMode(Qt::ElideMiddle);
    list_->setFont(uiFont(13));
    list_->header()->setStretchLastSection(false);
    list_->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(14, 8, 14, 8);
    for (QWidget* part : std::initializer_list<QWidget*>{summary_, doubts_, remedies_})
        column->addWidget(part);
    column->addWidget(list_, 1);

    connect(freshNorms_, &QToolButton::clicked, this, [this] {
        document_.attempt([this] {
            document_.edit("restore batch norms", [](Model& model) {
                restoreFreshNorms(model);
                placeUnderSources(model);
            });
        });
    });
    // The edit is queued because it rebuilds the list, which would delete the item during its own signal.
    connect(list_, &QTreeWidget::itemChanged, this, [this](const QTreeWidgetItem* item) {
        QMetaObject::invokeMethod(
            this,
            [this, name = weightOf(*item), trains = item->checkState(0) == Qt::Checked] {
                setTrained({name}, trains);
            },
            Qt::QueuedConnection);
    });
    connect(list_, &QTreeWidget::itemClicked, this, &WeightsPanel::selectReadersOf);
    connect(&document, &Document::changed, this, [this](Change change) {
        if (change != Change::Moved)
            follow();
    });
    connect(&document, &Document::lockChanged, this, [this] { setEnabled(!document_.isLocked()); });
    connect(&training.store(), &ResultStore::trainingUpdated, this, [this] {
        if (std::exchange(withoutGradient_, training_.store().training().weightsWithoutGradient) !=
            withoutGradient_)
            follow();
    });
}

void WeightsPanel::follow() {
    doubted_.clear();
    for (const auto& [name, weight] : document_.graph().weights()) {
        if (!weight.doubt.empty())
            doubted_.push_back(name);
    }
    emit doubtsCounted(static_cast<int>(doubted_.size()));
    isOutdated_ = true;
    if (isVisible())
        refresh();
}

void WeightsPanel::showEvent(QShowEvent* /*event*/) {
    if (isOutdated_)
        refresh();
}

void WeightsPanel::refresh() {
    isOutdated_ = false;
    const Graph& graph = document_.graph();
    const std::set<std::string> withoutGradient(withoutGradient_.begin(), withoutGradient_.end());
    QList<QTreeWidgetItem*> items;
    std::set<std::string> reasons;
    std::int64_t trained = 0;
    for (const auto& [name, weight] : graph.weights()) {
        // Leaves out running statistics, and integer or scalar constants such as shapes, which are never
        // trained.
        if (!mayBeTrained(weight) && (weight.role == WeightRole::State || !isFloat(weight.tensor.element()) ||
                                      weight.tensor.size() < 2))
            continue;
        auto* item = new QTreeWidgetItem({toQt(weight.parameter.empty() ? name : weight.parameter),
                                          toQt(toString(weight.tensor.extents())),
                                          stateOf(weight, withoutGradient.contains(name))});
        const bool isInDoubt = !weight.doubt.empty();
        const bool trains = !isInDoubt && weight.role == WeightRole::Trainable;
        item->setData(0, weightNameRole, toQt(name));
        item->setSizeHint(0, {0, weightRowHeight});
        item->setCheckState(0, trains ? Qt::Checked : Qt::Unchecked);
        item->setForeground(1, theme().mutedText);
        item->setForeground(2,
                            isInDoubt || withoutGradient.contains(name) ? theme().heat : theme().mutedText);
        for (int column = 0; column < item->columnCount(); ++column)
            item->setToolTip(column, plainToolTip(toQt(isInDoubt ? name + ": " + weight.doubt : name)));
        items << item;
        trained += trains ? weight.tensor.size() : 0;
        if (isInDoubt)
            reasons.insert(weight.doubt);
    }
    const int scrolled = list_->verticalScrollBar()->value();
    const int current = list_->currentIndex().row();
    list_->clear();
    list_->addTopLevelItems(items);
    list_->setCurrentItem(list_->topLevelItem(current));
    list_->verticalScrollBar()->setValue(scrolled);
    summary_->setText(toQt(items.isEmpty() ? "The model has no weights yet."
                                           : formatCount(trained, "parameter") +
                                                 " will be trained. Untick a weight to freeze it."));
    doubts_->setText(toQt("Training waits for the weights in doubt: " + join(reasons, ". Also, ") + "."));
    doubts_->setVisible(!reasons.empty());
    remedies_->setVisible(!reasons.empty());
    freshNorms_->setVisible(hasFusedNorms(graph));
}

void WeightsPanel::setTrained(const Texts& names, bool isTrained) {
    document_.attempt([&] {
        document_.edit(isTrained ? "unfreeze" : "freeze", [&](Model& model) {
            for (const std::string& name : names) {
                if (model.graph.weights().contains(name))
                    setWeightRole(model.graph, name, isTrained ? WeightRole::Trainable : WeightRole::Frozen);
            }
        });
    });
}

void WeightsPanel::selectReadersOf(const QTreeWidgetItem* item) {
    const Source weight = Binding{weightOf(*item)};
    Selection selection;
    for (const NodeId id : document_.graph().childrenOf(document_.scope())) {
        if (std::ranges::count(document_.graph().node(id).inputs, weight) > 0)
            selection.nodes.insert(id);
    }
    document_.select(selection);
}

} // namespace ty::ui
