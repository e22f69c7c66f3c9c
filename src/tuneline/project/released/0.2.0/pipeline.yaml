stages:
  prepare:
    cmd: python -m tuneline prepare
    params:
    - data
    - split
    deps:
    - ${data.path}
    - tuneline.version
    outs:
    - prepared/train.npz
    - prepared/test.npz
  train:
    cmd: python -m tuneline train
    params:
    - objective
    - seed
    - train
    - custom
    deps:
    - prepared/train.npz
    - estimators
    - tuneline.version
    outs:
    - models/trained.skops
    metrics:
    - metrics/train.json:
        cache: false
  tune:
    cmd: python -m tuneline tune
    params:
    - objective
    - seed
    - tune
    - custom
    deps:
    - prepared/train.npz
    - estimators
    - tuneline.version
    outs:
    - models/tuned.skops
    metrics:
    - metrics/tune.json:
        cache: false
    plots:
    - metrics/plots/trials.json:
        cache: false
        template: tuneline_trials
        x: trial
        y: score
  evaluate:
    cmd: python -m tuneline evaluate
    params:
    - objective
    - evaluate
    - custom
    deps:
    - prepared/train.npz
    - prepared/test.npz
    - models/trained.skops
    - models/tuned.skops
    - estimators
    - tuneline.version
    outs:
    - predictions/test.csv
    metrics:
    - metrics/test.json:
        cache: false
    - metrics/uncertainty.json:
        cache: false
    plots:
    - metrics/plots/roc.json:
        cache: false
        template: tuneline_roc
        x: fpr
        y: tpr
    - metrics/plots/precision_recall.json:
        cache: false
        template: tuneline_precision_recall
        x: recall
        y: precision
    - metrics/plots/thresholds.json:
        cache: false
        template: tuneline_thresholds
        x: threshold
        y: sensitivity
    - metrics/plots/calibration.json:
        cache: false
        template: tuneline_calibration
        x: predicted
        y: observed
    - metrics/plots/confusion.json:
        cache: false
        template: tuneline_confusion
        x: predicted
        y: actual
    - metrics/plots/predicted.json:
        cache: false
        template: tuneline_predicted
        x: predicted
        y: actual
    - metrics/plots/residuals.json:
        cache: false
        template: tuneline_residuals
        x: residual
        y: density
    - metrics/plots/importance.json:
        cache: false
        template: tuneline_importance
        x: importance
        y: column
