"""What the audit knows of libraries, by their own names for things (never the user's)."""

from __future__ import annotations

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What a module is taken to be when its import is missing, or hidden by `import *`.
MODULES = {
    "pd": "pandas", "np": "numpy", "pl": "polars", "sm": "statsmodels.api", "sns": "seaborn",
    "smf": "statsmodels.formula.api", "plt": "matplotlib.pyplot", "xgb": "xgboost",
    "lgb": "lightgbm", "tf": "tensorflow", "nn": "torch.nn", "stats": "scipy.stats",
    "Image": "PIL.Image",
}  # fmt: skip
MODULES |= {
    name: name
    for name in _words("""
        pandas numpy scipy sklearn xgboost lightgbm keras torch gensim nltk cv2 os re math random
        pickle joblib json glob librosa
    """)
}
MODULES |= {
    name: f"sklearn.{name}"
    for name in _words("""
        preprocessing metrics model_selection cross_validation datasets decomposition ensemble
        linear_model svm neighbors naive_bayes feature_selection feature_extraction impute
    """)
}

STATISTICS = _words("""
    mean median mode std var min max quantile percentile sum average ptp mad sem skew describe
    nanmean nanmedian nanstd nanvar nanmin nanmax nanpercentile nanquantile amin amax stdev iqr
    value_counts agg aggregate pivot_table cov Counter boxcox_normmax
""")
GROUP_STATISTICS = _words("count size nunique")
# These relate features to the target.
ASSOCIATIONS = _words("""
    corr corrwith corrcoef chi2 f_classif f_regression mutual_info_classif mutual_info_regression
    pearsonr spearmanr
""")
# Functions that return each row changed by a statistic of all the rows.
RESCALERS = _words("""
    scale minmax_scale maxabs_scale robust_scale quantile_transform power_transform zscore qcut
    winsorize minmax_scaling standardize whiten rank
""")
WINDOWS = _words("rolling ewm expanding resample")
SUBSETS = _words("head tail query get_group nlargest nsmallest xs truncate limit skip between_time")
REARRANGEMENTS = _words("reshape astype set_index sort_values select_dtypes rename")
APPLICATIONS = _words("transform inverse_transform encode predict predict_proba")
# Functions whose other arguments give only a size.
SHAPERS = _words("pad_sequences to_categorical reshape resize one_hot")
STACKERS = _words("concat concatenate vstack row_stack append union")
LISTS = _words("list fetch_20newsgroups")  # what these return is stacked by `+`
ROUNDERS = _words("int round floor ceil")
BLANKS = _words("zeros ones empty full zeros_like ones_like empty_like full_like")
# Facts about a table that hold none of its rows.
DESCRIPTORS = _words("columns dtypes dtype ndim size name names feature_names target_names unique")
# Readers of one image or recording, which is one row of the table that it goes into.
SAMPLE_READERS = re.compile(r"(imread|load_img|dcmread|Image\.open|librosa\.load|wavfile\.read)$")
AUGMENTERS = re.compile(r"flip|rotat|rot90|mirror|shift|zoom|warp|augment|noise", re.IGNORECASE)
# Methods of a workbook, a database or an archive, whose text names different data each time.
QUERIES = _words("parse execute sql table open flow_from_directory")
WRITERS = _words("to_csv to_pickle to_parquet to_feather to_excel")
DATA_KEYWORDS = _words("data value other lower upper bins right left X x a arg to_replace values")
SEEDERS = _words("seed set_seed set_random_seed seed_everything")
FOLDS = re.compile(r"KFold$|ShuffleSplit$|^TimeSeriesSplit$|^Leave\w+Out$|^PredefinedSplit$")
CROSS_VALIDATORS = _words("""
    cross_val_score cross_validate cross_val_predict learning_curve validation_curve
    permutation_test_score
""")
FITS = _words("fit partial_fit fit_generator fit_on_texts adapt train_on_batch")
TRANSFORMS = _words("transform flow texts_to_sequences texts_to_matrix")
PREDICTIONS = _words("""
    predict predict_proba predict_log_proba predict_classes decision_function predict_generator
""")
SCORES = _words("score evaluate evaluate_generator")
METRICS = re.compile(
    r"_(score|error|loss|curve|support|corrcoef)$"
    r"|^(confusion_matrix|classification_report|crosstab|from_predictions)$"
)
# These take a model and rows, and show a score.
DISPLAYS = re.compile(r"^from_estimator$|^plot_(confusion_matrix|\w+_curve)$")
CLUSTERERS = re.compile(r"Mixture$|Clustering$|^(DBSCAN|Birch|MeanShift|NearestNeighbors)$")
DETECTORS = _words("IsolationForest OneClassSVM LocalOutlierFactor EllipticEnvelope")
NETWORKS = re.compile(r"^(Sequential|Model|KerasClassifier|KerasRegressor)$")
# These need targets, so a lone argument to `fit` holds them too.
PREDICTORS = re.compile(r"Classifier$|Regress|^Sequential$")
MODELS = re.compile(r"Classifier|Regress|SV[CR]$|NB$|^(Ridge|Lasso|ElasticNet|Perceptron)")
MODULE = re.compile(r"^torch\.nn\.(Sequential|Linear)$")
EMBEDDERS = _words("Word2Vec Doc2Vec FastText")
LEARNING_OPTIONS = _words("featurewise_center featurewise_std_normalization zca_whitening")
RESAMPLES = _words("fit_resample fit_sample")
OVERSAMPLERS = re.compile(r"SMOTE|ADASYN|OverSampl")
FORMULA_MODELS = _words("ols wls glm logit probit poisson mnlogit rlm from_formula")
ARRAY_MODELS = _words("OLS WLS GLS GLM Logit Probit Poisson MNLogit RLM")

# Transformers that learn from the rows that they are fitted on. Those that only list the
# categories (LabelEncoder, OneHotEncoder) or treat each row alone (Normalizer) are left out.
LEARNERS = re.compile(
    r"(Scaler|Imputer|PCA|SVD|ICA|Discretizer|Discretiser|Winsorizer|KMeans)$"
    r"|^(Count|Tfidf|Text)Vectoriz|^(Tfidf|Quantile|Power)Transformer$"
    r"|^(NMF|LatentDirichletAllocation|FactorAnalysis|TSNE|UMAP|Isomap|LocallyLinearEmbedding"
    r"|FeatureAgglomeration|VarianceThreshold|Tokenizer|Normalization|CountEncoder|KNN|MICE)$"
)
SUPERVISED_LEARNERS = re.compile(
    r"^Select(KBest|Percentile|FromModel|Fpr|Fdr|Fwe)$|^RFE(CV)?$|FeatureSelector$|^Boruta"
    r"|^(Target|CatBoost|LeaveOneOut|WOE|WoE|JamesStein|MEstimate|Mean|GLMM)Encoder$"
    r"|^(GenericUnivariateSelect|LinearDiscriminantAnalysis|NeighborhoodComponentsAnalysis)$"
)
# What a fitted model says about its features, which people use to choose among them.
IMPORTANCES = _words(
    "feature_importances_ coef_ support_ ranking_ scores_ pvalues_ pvalues get_support"
)
