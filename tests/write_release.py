"""Writes a sample of every format, to be committed as tests/released/VERSION and never changed.

    python tests/write_release.py /data/sample

Run it when a format gets a new version. The files record the folder, so choose a neutral one.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import timm
from samples import blobs, write_domain, write_features
from test_checkpoints import crashing
from timm.models._hub import save_for_hf

import dacli

Path(sys.argv[1]).mkdir(parents=True)
os.chdir(sys.argv[1])
write_domain(Path("source"), per_class=1, haze=0, seed=1)
write_domain(Path("target"), per_class=2, haze=90, seed=2)
small = {"embed_dim": 8, "depth": 1, "img_size": 16, "patch_size": 4}
save_for_hf(
    timm.create_model("test_vit", **small), "net", model_args=small, safe_serialization=True
)

settings = {"head.bottleneck": 4, "augment.cutout": 4, "adapt.unlabelled_batch": 2}
settings |= {"train.head_rate": 3e-4, "train.backbone_rate": 1e-4}  # or every chance rounds to 1
model = dacli.pretrain("source", recipe="rasc", backbone="net", image_size=16, settings=settings)
shutil.rmtree("net")
every_row = {"method": "confidence", "settings": {"threshold": 0}}
pseudo = dacli.pseudolabel("target", model=model, **every_row, output="pseudo.json")
dacli.query("target", model=model, source="source", budget=3, output="picks.json")
said = dacli.label("picks.json", truth="target")
said.items[1].label, said.items[1].refused = None, ["pen"]
said.items[2].label, said.items[2].skipped = None, True
said.save("answers.json")
domains = {"source": "source", "target": "target", "precision": "float32"}
dacli.adapt(model, **domains, labels=[pseudo, said], output="model.safetensors")
dacli.embed("target", model="model.safetensors", precision="float32", output="features.h5")
dacli.predict("features.h5", output="predictions.csv")
with crashing(dacli.inspect("model.safetensors")["step"] + 1):
    dacli.adapt("model.safetensors", **domains, output="next.safetensors")

for seed, name in enumerate(("source.h5", "target.h5")):
    points, labels = blobs(12, seed, classes=3, width=4, shift=seed)
    write_features(name, features=points, labels=labels, classes=["ant", "bee", "cat"])
domains = {"source": "source.h5", "target": "target.h5", "truth": "target.h5"}
dacli.run(**domains, budget=2, rounds=1, settings={"head.bottleneck": 4}, output="run")

names = ["pseudo.json", "picks.json", "answers.json", "model.safetensors", "features.h5", "run"]
described = {name: dacli.inspect(name) for name in [*names, "run/model.safetensors"]}
Path("inspected.json").write_text(json.dumps(described))
