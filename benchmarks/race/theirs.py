"""The peers and the plain baselines, in float32."""

import h5py
import numpy as np

from race import BUDGET, EMBEDDING_BACKBONES, NEIGHBOURS, timed


def _read(path):
    with h5py.File(path) as file:
        return file["embeddings"][()], file["logits"][()]


def ndns(_, path, device, precision):
    """EFTL's equations 1 to 4 and Algorithm 2, on n x n matrices."""
    import torch

    points, logits = (torch.from_numpy(each).to(device) for each in _read(path))
    m1 = len(points) // (3 * logits.shape[1])

    def call():
        unit = torch.nn.functional.normalize(points)
        nearest = (unit @ unit.T).fill_diagonal_(-torch.inf).topk(m1).indices
        edges, accepted = (
            unit.new_zeros(len(unit), len(unit), dtype=torch.bool).scatter_(1, nearest[:, :m], True)
            for m in (m1, m1 // 5)
        )
        edges &= accepted.T
        degree = edges.gather(1, nearest).sum(1).double()
        best, second = logits.double().softmax(1).topk(2).values.T
        score, picks = 0.1 * degree / degree.max() + 1 - (best - second), []
        for _ in range(BUDGET):
            picks.append(pick := int(score.argmax()))
            score[edges[pick] | edges[edges[pick]].any(0)] = score[pick] = -1
        return picks

    return timed(call)


def neighbours(_, path, device, precision):
    import faiss

    points = _read(path)[0]

    def call():
        faiss.normalize_L2(points)
        index = faiss.IndexFlatIP(points.shape[1])
        index.add(points)
        return index.search(points, NEIGHBOURS + 1)[1][:, 1:]  # each row finds itself first

    return timed(call)


def query(strategy, path, device, precision):
    from skactiveml import pool
    from stored import Stored

    points, logits = _read(path)
    answers, embedded = np.full(len(points), np.nan), {"embeddings": True}
    scored = np.hstack([logits, points]), answers, Stored(classes=[*range(logits.shape[1])])
    kernel = {"gamma": 1 / (0.5 * float(points.var(0).sum()))}
    peer, inputs = {
        "coreset": (pool.CoreSet(), (points, answers)),
        "clue": (pool.Clue(embedded, "entropy"), scored),
        "badge": (pool.Badge(embedded), scored),
        "herding": (pool.MaxHerding(False, metric_dict=kernel), (points, answers)),
    }[strategy]
    return timed(lambda: peer.query(*inputs, batch_size=BUDGET))


def embed(backbone, folder, device, precision):
    import timm
    import torch
    from torchvision import datasets, transforms

    def call():
        size = {"img_size": 224} if "DINO" in backbone else {}
        model = timm.create_model(EMBEDDING_BACKBONES[backbone], True, num_classes=0, **size)
        config = model.to(device).eval().pretrained_cfg
        resize = transforms.Resize(
            (256, 256), transforms.InterpolationMode(config["interpolation"])
        )
        scale = transforms.ToTensor(), transforms.Normalize(config["mean"], config["std"])
        steps = transforms.Compose([resize, transforms.CenterCrop(224), *scale])
        images = datasets.ImageFolder(folder, steps)
        loader = torch.utils.data.DataLoader(images, 32, num_workers=torch.get_num_threads())
        with torch.no_grad():
            features = torch.cat([model(batch.to(device)).cpu() for batch, _ in loader]).numpy()
        with h5py.File("theirs.h5", "w") as file:
            file["features"] = features
        return features

    return timed(call)


def fixmme(_, folder, device, precision):
    """One step, on batches that are ready: the labelled rows, the entropy, then both views."""
    import timm
    import torch
    from torch.nn.functional import cross_entropy, normalize

    backbone = timm.create_model("resnet34.tv_in1k", True, num_classes=256).to(device)
    classifier = torch.nn.Linear(256, 31, bias=False, device=device)
    parameters = [*backbone.parameters(), *classifier.parameters()]
    optimiser = torch.optim.SGD(parameters, 1e-3, 0.9, weight_decay=5e-4, nesterov=True)
    labelled, weak, strong = torch.randn(3, 48, 3, 224, 224, device=device)
    labels = torch.randint(31, (48,), device=device)

    def logits(images):
        return classifier(normalize(backbone(images))) / 0.05

    def call():
        optimiser.zero_grad()
        cross_entropy(logits(labelled), labels).backward()
        log_p = logits(weak).log_softmax(1)
        (0.1 * (log_p.exp() * log_p).sum(1).mean()).backward()
        of_weak, of_strong = logits(torch.cat([weak, strong])).chunk(2)
        top, guesses = of_weak.detach().softmax(1).max(1)
        loss = (cross_entropy(of_strong, guesses, reduction="none") * (top > 0.85)).mean()
        loss.backward()
        optimiser.step()
        return loss.item()

    return timed(call)
