data:
  path: data/credit.csv         # a table, or a folder with train.EXT and test.EXT
  target: Status
  task: auto                    # auto, classification, regression
  positive: null                # null: yes/true/1 where the labels say so, else the rarer class
  id: null                      # a column that names each row
  drop: []                      # columns to leave out
  keep: []                      # columns to use although they look like ids or like the target
  encoding: auto                # auto, or a name such as cp1250
  kinds: {}                     # COLUMN: number, category, date or text
  formats: {}                   # COLUMN: {decimal: ",", date: "%d/%m/%Y", missing: [-200]}
  weight: null                  # a column of row weights; never a feature
  features: null                # such as estimators.features.add: a frame of typed columns in, a frame out
  segments: []                  # columns by whose values the test scores are broken down

split:
  test_size: 0.2
  folds: 5
  group: null                   # rows that share this column's value stay together
  time: null                    # always test on rows later than those trained on
  gap: 0                        # under split.time, days left out before each tested period
  random: false                 # true: rows to come are like these, so ask about no entity or date
  seed: 0                       # moves rows between the test rows and the folds

objective:
  metric: auto                  # auto: roc_auc for two classes, log_loss for more, else rmse
  threshold: 0.5                # or f_beta, kappa, youden, cost, recall:0.9, specificity:0.9, precision:0.9
  beta: 1                       # the weight of recall in f_beta
  quantile: 0.5                 # for the metric pinball
  costs:                        # of each kind of mistake, for the metric and the threshold `cost`
    false_positive: 1
    false_negative: 1

seed: 0                         # models and search; it never moves a row

train:
  model: forest                 # boosting, forest, mlp, kernel, linear
  blend: {}                     # models to average with; `tuneline adopt` fills this in
  boosting:
    n_estimators: 300           # rounds
    learning_rate: 0.03         # the share of each tree that is kept
    num_leaves: 16              # leaves in a tree
    min_child_samples: 20       # fewest rows in a leaf
    colsample_bytree: 0.6       # share of the columns that a tree sees
    subsample: 0.8              # share of the rows that a tree sees
    reg_lambda: 1.0             # L2 penalty on leaf values
    extra_trees: false          # random cut points: smoother
    linear_start: false         # trees correct a linear model
    log_scale: false            # for a skewed target that is never negative
    derived: false              # add features from pairs of columns
    class_weight: null          # null, or balanced to favour rare classes
  forest:
    n_estimators: 300           # trees
    max_features: 0.33          # share of the columns that a split sees
    min_samples_leaf: 3         # fewest rows in a leaf
    max_depth: 64               # most splits above a leaf
    max_samples: 1.0            # share of the rows that a tree draws
    splitter: best              # best, or random for extra trees
    sharpness: 1.0              # above 1, pushes probabilities apart
    linear_start: false         # also split on a linear model
    derived: false              # add features from pairs of columns
    class_weight: null          # null, or balanced to favour rare classes
  mlp:
    learning_rate: 0.001        # Adam's step size
    epochs: 30                  # passes over the rows
    layers: 2                   # hidden layers
    units: 64                   # width of each
    alpha: 1.0                  # L2 penalty
    dropout: 0.0                # share of the units left out
    waves: 0                    # also cosines of each number
    frequency: 1.0              # how fast the waves turn at first
    ramps: 0                    # also cut each number into pieces
    networks: 1                 # how many networks are averaged
    log_scale: false            # for a skewed target that is never negative
    derived: false              # add features from pairs of columns
    class_weight: null          # null, or balanced to favour rare classes
  kernel:
    detail: 12                  # higher follows the rows more closely
    width: 0.7                  # a kernel's reach
    scaling_steps: 20           # of learning how much each column counts
    centres: 500                # the most kernels
    ramps: 4                    # also cut each number into pieces
    derived: false              # add features from pairs of columns
    class_weight: null          # null, or balanced to favour rare classes
  linear:
    alpha: 1.0                  # L2 penalty (1/C)
    ramps: 0                    # also cut each number into pieces
    log_scale: false            # for a skewed target that is never negative
    derived: false              # add features from pairs of columns
    class_weight: null          # null, or balanced to favour rare classes

tune:
  models: [boosting, forest, mlp, kernel, linear]
  method: genetic               # genetic, annealing, tpe, random
  trials: 16
  in_flight: 4                  # candidates tried at once; raise it for many cores
  blend: null                   # most trials to average; null: 5, or fewer on a large table
  space:                        # a range, a list of choices, or one fixed value
    boosting:
      n_estimators: {low: 20, high: 3000, log: true}
      learning_rate: {low: 0.02, high: 0.06, log: true}
      num_leaves: {low: 3, high: 96, log: true}
      min_child_samples: {low: 2, high: 80, log: true}
      colsample_bytree: {low: 0.15, high: 1.0, log: false}
      subsample: {low: 0.5, high: 1.0, log: false}
      reg_lambda: {low: 0.01, high: 30.0, log: true}
      extra_trees: [false, true]
      linear_start: [false, true]
      log_scale: [false, true]
      derived: [false, true]
      class_weight: null
    forest:
      n_estimators: {low: 50, high: 320, log: false}
      max_features: {low: 0.1, high: 1.0, log: false}
      min_samples_leaf: {low: 1, high: 30, log: true}
      max_depth: 64
      max_samples: {low: 0.3, high: 1.0, log: false}
      splitter: [best, random]
      sharpness: {low: 0.8, high: 2.5, log: true}
      linear_start: [false, true]
      derived: [false, true]
      class_weight: null
    mlp:
      learning_rate: {low: 0.002, high: 0.02, log: true}
      epochs: {low: 2, high: 200, log: true}
      layers: {low: 1, high: 3, log: false}
      units: {low: 32, high: 128, log: true}
      alpha: {low: 0.01, high: 20.0, log: true}
      dropout: {low: 0.0, high: 0.3, log: false}
      waves: [0, 3, 6]
      frequency: {low: 0.5, high: 4.0, log: true}
      ramps: [0, 4, 12]
      networks: {low: 1, high: 5, log: false}
      log_scale: [false, true]
      derived: [false, true]
      class_weight: null
    kernel:
      detail: {low: 2, high: 2000, log: true}
      width: {low: 0.3, high: 2.0, log: true}
      scaling_steps: {low: 4, high: 40, log: true}
      centres: 500
      ramps: [0, 4]
      derived: [false, true]
      class_weight: null
    linear:
      alpha: {low: 0.01, high: 1000.0, log: true}
      ramps: [0, 4, 12]
      log_scale: [false, true]
      derived: [false, true]
      class_weight: null

evaluate:
  refits: 4                     # refits under other seeds, to measure the noise of retraining

refit:
  model: tuned                  # or trained: the one that is fitted on every row, for `predict`

review:
  guard: []                     # further metrics that `compare --check` protects
  accept: null                  # a reason: the change that writes a new one passes the check

custom: {}                      # your own models, as NAME: {estimator: sklearn.svm.SVC}
