"""Decoding pictures, and a tiny random backbone."""

import io
import json
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageOps

from redistill.errors import InputError
from redistill.inputs import PICTURE, fit_encoder, images, load_encoder, open_picture, save_encoder
from redistill.inputs import picture_files as decoding
from redistill.inputs.image_networks import BuiltBackbone
from redistill.inputs.protocol import EncodeOptions, ModelChoice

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


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_turned_as_pillow_does_whatever_the_other_tags(orientation):
    exif = Image.Exif()
    exif[0x0112], exif[0x011A] = orientation, 72
    content = saved(
        Image.fromarray(GREY * np.arange(16, dtype=np.uint8)[:, None]), "JPEG", exif=exif
    )
    as_text = content.replace(b"\x01\x1a\x00\x05", b"\x01\x1a\x00\x02")  # The tag's type.

    assert as_text != content
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB")
    assert open_picture(as_text).tobytes() == expected.tobytes()


def test_too_many_pixels_are_refused_before_decoding(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match="limit of 100 pixels"):
        open_picture(saved(UPRIGHT)[:60])


SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}
SIZES |= {"image_size": 16, "patch_size": 8}
SQUARE = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
CROPPED = {
    "image_processor_type": "BitImageProcessor",
    "size": {"shortest_edge": 29},
    "crop_size": {"height": 24, "width": 24},
    "image_mean": [0.4, 0.5, 0.6],
    "image_std": [0.2, 0.3, 0.4],
}


@pytest.fixture
def backbone(tmp_path, randomised):
    def build(kind="Dinov2Model", processor=SQUARE, options=None, config=SIZES):
        network = randomised(kind, options, **config)
        network.save_pretrained(tmp_path / kind)
        (tmp_path / kind / "preprocessor_config.json").write_text(json.dumps(processor))
        return tmp_path / kind, network

    return build


@pytest.fixture
def noise():
    return np.random.default_rng(0).integers(256, size=(30, 16, 16, 3), dtype=np.uint8)


def fit(pictures, folder, **options):
    return fit_encoder({"image": pictures}, {"image": "image"}, name=folder, **options)


def files(arrays):
    return [saved(Image.fromarray(pixels)) for pixels in arrays]


def units(vectors):
    return (vectors / vectors.norm(dim=1, keepdim=True)).numpy()


def scaled(noise):
    import torch

    return torch.tensor(noise / 127.5 - 1, dtype=torch.float32).permute(0, 3, 1, 2)


@pytest.mark.parametrize(
    ("kind", "processor"),
    [("Dinov2Model", CROPPED), ("ViTModel", SQUARE), ("ViTForImageClassification", SQUARE)],
)
def test_the_built_graph_agrees_with_transformers(backbone, noise, kind, processor, monkeypatch):
    from transformers import AutoImageProcessor

    folder, network = backbone(kind, processor)
    pictures = [Image.fromarray(pixels[:, :11]) for pixels in noise]
    prepared = AutoImageProcessor.from_pretrained(folder)(pictures, return_tensors="pt")
    output = network.base_model(**prepared)
    expected = output.last_hidden_state[:, 0] if "For" in kind else output.pooler_output

    exact = BuiltBackbone(folder, [folder / "model.safetensors"], quantised=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    _, encoded = fit([saved(picture) for picture in pictures], folder, device="cpu")

    assert_allclose(exact.embed([exact.pixels(one) for one in pictures]), expected, atol=1e-4)
    assert (encoded.features * units(expected)).sum(axis=1).min() > 0.99


def test_an_encoder_of_format_1_keeps_its_vectors(backbone, noise):
    folder, network = backbone("ViTModel", options={"add_pooling_layer": False})
    state = fit(files(noise), folder)[0].blocks[0].model.state()

    encoded = PICTURE.load("image", state, ModelChoice()).encode([files(noise)], EncodeOptions())

    expected = units(network(scaled(noise)).last_hidden_state[:, 0])
    assert_allclose(encoded.features, expected, atol=1e-5)


def test_a_pooler_that_is_not_applied_is_refused(backbone, noise):
    folder, _ = backbone("ViTModel", config=SIZES | {"pooler_act": "relu"})

    with pytest.raises(InputError, match="pooler_act"):
        fit(files(noise), folder)


def test_a_masked_autoencoder_sees_the_whole_picture(backbone, noise):
    folder, network = backbone("ViTMAEModel")

    _, encoded = fit(files(noise), folder)

    network.config.mask_ratio = 0.0
    expected = units(network(scaled(noise)).last_hidden_state[:, 0])
    assert_allclose(encoded.features, expected, atol=1e-5)


def test_a_feature_map_is_averaged_over_its_positions(backbone, noise):
    stage = {"depths": [1], "sr_ratios": [1], "patch_sizes": [7], "strides": [4], "mlp_ratios": [1]}
    config = {"num_encoder_blocks": 1, "hidden_sizes": [6], "num_attention_heads": [1], **stage}
    folder, network = backbone("SegformerModel", config=config)

    _, encoded = fit(files(noise), folder)

    expected = units(network(scaled(noise)).last_hidden_state.mean(dim=(2, 3)))
    assert_allclose(encoded.features, expected, atol=1e-5)


def test_a_backbone_that_answers_at_random_is_refused(backbone, noise, monkeypatch):
    folder, network = backbone(config=SIZES | {"hidden_act": "relu", "hidden_dropout_prob": 0.5})
    monkeypatch.setattr(type(network), "eval", lambda self: self.train())

    with pytest.raises(InputError, match="same vector twice"):
        fit(files(noise), folder)


def test_unreadable_pictures_leave_the_other_rows_aligned(backbone, noise, tmp_path):
    good = [saved(Image.fromarray(pixels)) for pixels in noise[:2]]
    pictures = [b"", good[0], good[0][:200], b"words", tmp_path / "absent.png", good[1]]
    inputs = {"image": pictures, "c": ["x", "a", "a", "x", "b", "b"]}

    _, encoded = fit_encoder(inputs, {"image": "image", "c": "category"}, name=backbone()[0])

    reasons = {row: reason.split()[0] for row, reason in encoded.unreadable.items()}
    assert reasons == {0: "empty", 2: "damaged", 3: "not", 4: "cannot"}
    assert encoded.features[:, :2].tolist() == [[1, 0], [0, 1]]


def test_a_saved_encoder_answers_from_the_cache_without_its_network(
    backbone, tmp_path, monkeypatch
):
    encoder, encoded = fit([saved(UPRIGHT)], backbone()[0])
    save_encoder(encoder, tmp_path / "run")
    assert encoder.encode({"image": [b"words"]}).features.shape == (0, 16)
    monkeypatch.setattr(images, "BuiltBackbone", None)

    again = load_encoder(tmp_path / "run").encode({"image": [saved(UPRIGHT)]})

    assert np.array_equal(again.features, encoded.features)


def test_no_readable_picture_and_an_absent_device_are_errors(backbone):
    with pytest.raises(InputError, match="None of the pictures"):
        fit([b"words"], backbone()[0])
    with pytest.raises(InputError, match="'cuda:99' is not available"):
        fit([saved(UPRIGHT)], backbone()[0], device="cuda:99")
