"""The built-in plugins. They arrive through the same entry point as anyone else's."""

from glandwise import Plugin, hookimpl
from glandwise_plugins.analyses.classification.analysis import Classification
from glandwise_plugins.analyses.compare_segmenters.analysis import CompareSegmenters
from glandwise_plugins.analyses.confounding.analysis import Confounding
from glandwise_plugins.analyses.discriminability.analysis import Discriminability
from glandwise_plugins.analyses.pictures.analysis import Pictures
from glandwise_plugins.analyses.robustness.analysis import Robustness
from glandwise_plugins.analyses.stability.analysis import Stability
from glandwise_plugins.analyses.survival.analysis import Survival
from glandwise_plugins.analyses.survival_model.analysis import Cox, SurvivalModel
from glandwise_plugins.annotations.asap import Asap
from glandwise_plugins.annotations.imagescope import ImageScope
from glandwise_plugins.annotations.mask import Mask
from glandwise_plugins.annotations.ndpa import Ndpa
from glandwise_plugins.annotations.qupath import QuPath
from glandwise_plugins.classifiers.lda import Lda
from glandwise_plugins.classifiers.logistic import Logistic
from glandwise_plugins.classifiers.qda import Qda
from glandwise_plugins.classifiers.random_forest import RandomForest
from glandwise_plugins.classifiers.ridge import Ridge
from glandwise_plugins.classifiers.svm import Svm
from glandwise_plugins.features.alignment import Alignment
from glandwise_plugins.features.cga import Cga
from glandwise_plugins.features.epithelium import Epithelium
from glandwise_plugins.features.graph import Graph
from glandwise_plugins.features.haralick import Haralick
from glandwise_plugins.features.lbp import Lbp
from glandwise_plugins.features.nuclei.family import Nuclei
from glandwise_plugins.features.shape import GlandShape
from glandwise_plugins.features.size import Size
from glandwise_plugins.features.subgraph import Subgraph
from glandwise_plugins.normalizers.macenko import Macenko
from glandwise_plugins.normalizers.none import NoNormalizer
from glandwise_plugins.normalizers.reinhard import Reinhard
from glandwise_plugins.perturbations.blur import Blur
from glandwise_plugins.perturbations.drop_glands import DropGlands
from glandwise_plugins.perturbations.jpeg import Jpeg
from glandwise_plugins.perturbations.rotate import Rotate
from glandwise_plugins.perturbations.stain_shift import StainShift
from glandwise_plugins.risk_scores.capra import Capra
from glandwise_plugins.risk_scores.capra_s import CapraS
from glandwise_plugins.risk_scores.kattan import Kattan
from glandwise_plugins.risk_scores.mskcc import Mskcc
from glandwise_plugins.risk_scores.stephenson import Stephenson
from glandwise_plugins.segmenters.blobs import Blobs
from glandwise_plugins.segmenters.epithelial import Epithelial
from glandwise_plugins.segmenters.imported import Imported
from glandwise_plugins.segmenters.kmeans import KMeans
from glandwise_plugins.segmenters.learned import Learned
from glandwise_plugins.segmenters.pretrained import Pretrained
from glandwise_plugins.segmenters.region_growing import RegionGrowing
from glandwise_plugins.selectors.mrmr import Mrmr
from glandwise_plugins.selectors.pymrmr import PyMrmr
from glandwise_plugins.selectors.roc import Roc
from glandwise_plugins.selectors.sfs import ForwardSelection
from glandwise_plugins.selectors.wilcoxon import Wilcoxon
from glandwise_plugins.stability.li import LatentInstability
from glandwise_plugins.stability.pi import PreparationInstability
from glandwise_plugins.stability.site_effect import SiteEffect


@hookimpl
def glandwise_plugins() -> list[type[Plugin]]:
    return [
        Blobs,
        Epithelial,
        Imported,
        KMeans,
        Learned,
        Pretrained,
        RegionGrowing,
        Alignment,
        Cga,
        Epithelium,
        Graph,
        Haralick,
        Lbp,
        Nuclei,
        GlandShape,
        Size,
        Subgraph,
        LatentInstability,
        PreparationInstability,
        SiteEffect,
        Mrmr,
        PyMrmr,
        Roc,
        ForwardSelection,
        Wilcoxon,
        Lda,
        Logistic,
        Qda,
        RandomForest,
        Ridge,
        Svm,
        Cox,
        NoNormalizer,
        Macenko,
        Reinhard,
        Asap,
        ImageScope,
        Mask,
        Ndpa,
        QuPath,
        Capra,
        CapraS,
        Kattan,
        Mskcc,
        Stephenson,
        Blur,
        DropGlands,
        Jpeg,
        Rotate,
        StainShift,
        Classification,
        CompareSegmenters,
        Confounding,
        Discriminability,
        Pictures,
        Robustness,
        Stability,
        Survival,
        SurvivalModel,
    ]
