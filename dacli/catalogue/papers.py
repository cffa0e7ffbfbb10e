# ruff: noqa: E501
"""Where the methods come from."""

AADA = "Su et al., Active Adversarial Domain Adaptation, WACV 2020"
BADGE = (
    "Ash et al., Deep Batch Active Learning by Diverse, Uncertain Gradient Lower Bounds, ICLR 2020"
)
CDAC = (
    "Li et al., Cross-Domain Adaptive Clustering for Semi-Supervised Domain Adaptation, CVPR 2021"
)
CLUE = "Prabhu et al., Active Domain Adaptation via Clustering Uncertainty-weighted Embeddings, ICCV 2021"
CORESET = "Sener and Savarese, Active Learning for Convolutional Neural Networks: A Core-Set Approach, ICLR 2018"
DANN = "Ganin and Lempitsky, Unsupervised Domain Adaptation by Backpropagation, ICML 2015"
DBAL = "de Mathelin et al., Discrepancy-Based Active Learning for Domain Adaptation, ICLR 2022"
DIANA = (
    "Huang et al., Divide and Adapt: Active Domain Adaptation via Customized Learning, CVPR 2023"
)
EADA = "Xie et al., Active Learning for Domain Adaptation: An Energy-Based Approach, AAAI 2022"
EFTL = "He, Liu and Yin, Enhancing Semi-supervised Domain Adaptation via Effective Target Labeling, AAAI 2024"
LADA = "Sun et al., Local Context-Aware Active Domain Adaptation, ICCV 2023"
MCL = (
    "Yan et al., Multi-level Consistency Learning for Semi-supervised Domain Adaptation, IJCAI 2022"
)
MME = "Saito et al., Semi-supervised Domain Adaptation via Minimax Entropy, ICCV 2019"
RASC = "Zhang, Shen, Lü and Zhang, Reconfigurability-Aware Selection for Contrastive Active Domain Adaptation, IJCAI 2024"
SDM = "Xie et al., Learning Distinctive Margin toward Active Domain Adaptation, CVPR 2022"
SLA = "Yu and Lin, Semi-Supervised Domain Adaptation with Source Label Adaptation, CVPR 2023"
TQS = "Fu et al., Transferable Query Selection for Active Domain Adaptation, CVPR 2021"
UHERDING = "Bae, Oliveira and Sutherland, Uncertainty Herding, ICLR 2025"
