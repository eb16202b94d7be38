"""Decoding pictures, and a tiny random backbone."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from redistill.errors import InputError
from redistill.inputs import fit_encoder, images, load_encoder, open_picture, save_encoder
from redistill.inputs import picture_files as decoding

GREY = np.tile(np.linspace(0, 255, 24).astype(np.uint8), (16, 1))
UPRIGHT = Image.fromarray(GREY).convert("RGB")


def saved(picture, form="PNG", **options):
    file = io.BytesIO()
    picture.save(file, form, **options)
    return file.getvalue()


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(UPRIGHT.rotate(90, expand=True), "JPEG", exif=exif, quality=98)


def ink_on_nothing():
    return saved(Image.fromarray(np.dstack([0 * GREY] * 3 + [255 - GREY])))


@pytest.mark.parametrize(
    "content",
    [
        turned(),
        ink_on_nothing(),
        saved(Image.fromarray(GREY.astype(np.uint16) * 257)),
        saved(Image.fromarray(GREY.astype(np.float32) / 255), "TIFF"),
        saved(UPRIGHT.convert("CMYK"), "JPEG", quality=98),
        saved(UPRIGHT.quantize(), "GIF"),
        saved(UPRIGHT, "WEBP", lossless=True),
    ],
    ids=["exif", "transparent", "16-bit", "float", "cmyk", "palette", "webp"],
)
def test_a_picture_looks_the_same_however_it_was_saved(content):
    assert_allclose(np.asarray(open_picture(content), dtype=int), np.asarray(UPRIGHT), atol=4)


def test_too_many_pixels_are_refused_before_decoding(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match="limit of 100 pixels"):
        open_picture(saved(UPRIGHT)[:60])


@pytest.fixture(scope="module")
def backbones(tmp_path_factory):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
    sizes |= {"image_size": 16, "patch_size": 8}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        networks = {
            "dino": transformers.Dinov2Model(transformers.Dinov2Config(**sizes)),
            "vit": transformers.ViTModel(transformers.ViTConfig(**sizes), add_pooling_layer=False),
        }
    built = {}
    for name, network in networks.items():
        folder = tmp_path_factory.mktemp(name)
        network.eval().save_pretrained(folder)
        (folder / "preprocessor_config.json").write_text(
            '{"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}'
        )
        built[name] = folder, network
    return built


@pytest.fixture
def noise():
    return np.random.default_rng(0).integers(256, size=(30, 16, 16, 3), dtype=np.uint8)


def fit(pictures, folder, **options):
    return fit_encoder({"image": pictures}, {"image": "image"}, name=folder, **options)


@pytest.mark.parametrize("name", ["dino", "vit"])
def test_features_are_those_of_a_plain_loop(backbones, noise, name):
    import torch

    folder, network = backbones[name]

    _, encoded = fit([saved(Image.fromarray(pixels)) for pixels in noise], folder)

    pixels = torch.tensor(noise / 127.5 - 1, dtype=torch.float32).permute(0, 3, 1, 2)
    expected = network(pixels).last_hidden_state[:, 0].detach()
    assert_allclose(encoded.features, expected / expected.norm(dim=1, keepdim=True), atol=1e-5)


def test_unreadable_pictures_leave_the_other_rows_aligned(backbones, noise, tmp_path):
    good = [saved(Image.fromarray(pixels)) for pixels in noise[:2]]
    pictures = [b"", good[0], good[0][:200], b"words", tmp_path / "absent.png", good[1]]
    inputs = {"image": pictures, "c": ["x", "a", "a", "x", "b", "b"]}

    _, encoded = fit_encoder(inputs, {"image": "image", "c": "category"}, name=backbones["dino"][0])

    reasons = {row: reason.split()[0] for row, reason in encoded.unreadable.items()}
    assert reasons == {0: "empty", 2: "damaged", 3: "not", 4: "cannot"}
    assert encoded.features[:, :2].tolist() == [[1, 0], [0, 1]]


def test_a_saved_encoder_answers_from_the_cache_without_its_network(
    backbones, tmp_path, monkeypatch
):
    encoder, encoded = fit([saved(UPRIGHT)], backbones["dino"][0])
    save_encoder(encoder, tmp_path / "run")
    assert encoder.encode({"image": [b"words"]}).features.shape == (0, 8)
    monkeypatch.setattr(images, "Backbone", None)

    again = load_encoder(tmp_path / "run").encode({"image": [saved(UPRIGHT)]})

    assert np.array_equal(again.features, encoded.features)


def test_no_readable_picture_and_an_absent_device_are_errors(backbones):
    with pytest.raises(InputError, match="None of the pictures"):
        fit([b"words"], backbones["dino"][0])
    with pytest.raises(InputError, match="'cuda:99' is not available"):
        fit([saved(UPRIGHT)], backbones["dino"][0], device="cuda:99")
