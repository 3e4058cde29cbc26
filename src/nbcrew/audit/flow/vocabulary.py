"""What the audit knows of libraries, by their own names for things (never the user's)."""

from __future__ import annotations

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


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
STACKERS = _words("concat concatenate vstack row_stack append union")
BLANKS = _words("zeros ones empty full zeros_like ones_like empty_like full_like")
# Facts about a table that hold none of its rows.
DESCRIPTORS = _words("columns dtypes dtype ndim size name names feature_names target_names unique")
# Keyword arguments whose contents end up in the result.
DATA_KEYWORDS = _words("data value other lower upper bins right left X x a arg to_replace")
SEEDERS = _words("seed set_seed set_random_seed seed_everything")
FOLDS = re.compile(r"KFold$|ShuffleSplit$|^TimeSeriesSplit$|^Leave\w+Out$|^PredefinedSplit$")
CROSS_VALIDATORS = _words("""
    cross_val_score cross_validate cross_val_predict learning_curve validation_curve
    permutation_test_score
""")
FITS = _words("fit partial_fit fit_generator fit_on_texts adapt train_on_batch")
TRANSFORMS = _words("transform texts_to_sequences texts_to_matrix")
PREDICTIONS = _words("""
    predict predict_proba predict_log_proba predict_classes decision_function predict_generator
""")
SCORES = _words("score evaluate evaluate_generator")
METRICS = re.compile(r"_(score|error|loss|curve)$|^(confusion_matrix|classification_report)$")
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
IMPORTANCES = _words("feature_importances_ coef_ support_ ranking_ scores_ pvalues_ get_support")
