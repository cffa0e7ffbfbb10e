"""Backbones, model files, and which features a model accepts."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import load_file
from samples import write_backbone, write_features

import dacli


def test_timm_and_the_documented_tensors_reproduce_the_logits(world):
    tensors, info = load_file(world.model), dacli.load_model(world.model).info.backbone
    network = timm.create_model(info.architecture, **info.arguments).eval()
    network.load_state_dict({k[9:]: v for k, v in tensors.items() if k.startswith("backbone.")})
    resample = Image.Resampling[info.preprocessing.interpolation.upper()]
    image = Image.open(world.target / "images/bike/000.png").resize((37, 37), resample)
    pixels = np.asarray(image)[3:35, 3:35] / 255
    inputs = torch.tensor((pixels - info.preprocessing.mean) / info.preprocessing.std).float()
    z = network(inputs.permute(2, 0, 1)[None])[0] @ tensors["head.bottleneck.weight"].T
    z = z + tensors["head.bottleneck.bias"]
    logits = tensors["head.classifier.weight"] @ (z / z.norm()) / 0.05
    ours = dacli.embed(world.target, model=world.model, precision="float32").logits[0]
    np.testing.assert_allclose(ours, logits.detach(), atol=1e-3)


@pytest.mark.parametrize("architecture", ["test_vit", "test_efficientnet", "mobilenetv3_small_050"])
def test_any_backbone_fine_tunes_at_any_size_and_outlives_its_folder(world, architecture):
    folder = write_backbone("net", architecture)
    keywords = {"recipe": world.recipe, "backbone": folder, "image_size": "32x48", "epochs": 1}
    model = dacli.pretrain(world.source, **keywords, output="m.safetensors")
    shutil.rmtree(folder)
    assert model.info.backbone.preprocessing.crop == (32, 48)
    assert len(dacli.predict(world.target, model="m.safetensors")) == 48


def test_a_local_folders_weights_are_loaded(world):
    model = dacli.pretrain(world.source, recipe=world.recipe, epochs=0)
    published = load_file(world.backbone / "model.safetensors")
    assert all(torch.equal(v, published[name]) for name, v in model.part("backbone").items())


def test_a_head_from_features_takes_images_until_its_backbone_changes(world):
    folder = write_backbone("net", "test_vit")
    source = dacli.embed(world.source, backbone=folder, image_size=32, output="s.h5")
    dacli.pretrain("s.h5", output="m.safetensors")
    assert Path("m.safetensors").stat().st_size < 100_000
    from_images = dacli.predict(world.source, model="m.safetensors")
    assert from_images == dacli.predict(source, model="m.safetensors")
    write_backbone("net", "test_vit", seed=1)
    with pytest.raises(dacli.InputError, match="have changed"):
        dacli.predict(world.source, model="m.safetensors")


def test_features_from_before_a_fine_tuning_are_refused(world):
    domains = {"source": world.source, "objective": "mme", "epochs": 0.25}
    head_only = dacli.adapt(world.model, target=world.feats, **domains)
    assert dacli.eval(world.feats, model=head_only) == dacli.eval(world.target, model=head_only)
    tuned = dacli.adapt(world.model, target=world.target, **domains)
    with pytest.raises(dacli.InputError, match="Embed the images again"):
        dacli.query(world.feats, model=tuned, budget=1)


def test_features_of_another_image_size_are_refused(world):
    small, large = (
        dacli.embed(world.source, backbone=world.backbone, image_size=s) for s in (32, 40)
    )
    with pytest.raises(dacli.InputError, match=r"40x40.*32x32"):
        dacli.eval(large, model=dacli.pretrain(small))


def test_a_model_of_own_features_checks_the_width_and_refuses_images(own, world):
    with pytest.raises(dacli.InputError, match=r"width 3.*takes 16"):
        dacli.predict(write_features("f.h5", features=np.eye(3)), model=own.model)
    with pytest.raises(dacli.InputError, match="cannot take images"):
        dacli.predict(world.target, model=own.model)


def test_a_bare_name_is_stored_with_its_tag(world, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **rest: create(name, **rest))
    features = dacli.embed(world.source, backbone="resnet18", image_size=32)
    assert features.backbone.name == "resnet18.a1_in1k"
