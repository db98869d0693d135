"""Pixels of any type and range give the answer that 8-bit ones would, or a refusal."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from hamnet import ImageClassifier, cli, correlation, kmeans_gray, load_model, preprocessing, psnr
from hamnet.compare.own_images import read_own_images
from hamnet.images.scale import Scale
from hamnet.images.thumbnails import thumbnail, thumbnails
from hamnet.pixels import to_uint8
from hamnet.study.datasets import load

DATA = load("fashion").first(100).sample(200)


def seen(train, asked):
    """`asked` as a model sees it that was trained on `train`."""
    scale, images = Scale.of(thumbnails(list(train))), thumbnails(list(asked))
    scale.check_batch(images)
    return np.array([scale.to_uint8(image) for image in images], float)


def glyphs(x, tone):
    return np.stack([np.full_like(x, tone)] * 3 + [x], axis=3)


def with_hot_pixels(x, images):
    deep = x.astype(np.uint16)
    deep[images, 3, 3] = 65535
    return deep


CHANGES = {
    "thermal": lambda x: 29_000 + x.astype(np.uint16) // 2,
    "10 bits": lambda x: x * np.uint16(4),
    "14 bits": lambda x: x * np.uint16(64),
    "16 bits": lambda x: x * np.uint16(257),
    "small floats": lambda x: x / 135_000,
    "kelvin": lambda x: 293 + x / 200,
    "standardised": lambda x: (x - 73.0) / 90,
    "signed": lambda x: x.astype(np.int16) * 8 - 1024,
    "large counts": lambda x: 4 * 10**9 + x.astype(np.int64),
    "0 to 1": lambda x: (x / 255).astype(np.float16),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_any_linear_scale_is_undone(change):
    images = seen(change(DATA.train_images), change(DATA.test_images))
    assert np.ptp(images) >= 170
    np.testing.assert_allclose(preprocessing.normalize(images), DATA.test_images, atol=2)


@pytest.mark.slow
def test_the_scale_is_saved_with_the_model(tmp_path):
    thermal = CHANGES["thermal"]
    ImageClassifier().fit(thermal(DATA.train_images), DATA.train_labels).save(tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert model.score(thermal(DATA.test_images), DATA.test_labels) > 0.72
    assert model.score(thermal(DATA.test_images).astype(float), DATA.test_labels) > 0.72


@pytest.mark.parametrize("images", [0, slice(None)], ids=["one image", "every image"])
def test_hot_pixels_darken_nothing(images):
    asked = seen(with_hot_pixels(DATA.train_images, images), with_hot_pixels(DATA.test_images, 0))
    np.testing.assert_array_equal(asked[1:], DATA.test_images[1:])
    assert np.count_nonzero(asked[0] != DATA.test_images[0]) == 1


@pytest.mark.parametrize("method", ["hamming", "mlp", "patch-hamming", "patch-mlp"])
@pytest.mark.parametrize("unit", [np.uint16(1), 0.01], ids=["counts", "floats"])
@pytest.mark.parametrize("each", [2, 15])
@pytest.mark.slow
def test_a_brighter_image_stays_bright(rng, method, unit, each):
    def around(*levels):
        return [rng.normal(level, 12, (24, 24)).astype(np.uint16) * unit for level in levels]

    model = ImageClassifier(method).fit(around(*[250, 950] * each), ["dim", "bright"] * each)
    assert model.predict(around(200, 1100, 1150)).tolist() == ["dim", "bright", "bright"]


@pytest.mark.parametrize("trained", [np.uint8(1), np.uint16(257), 1 / 255])
@pytest.mark.parametrize("asked", [np.uint8(1), np.int64(1), np.uint16(257), 1 / 255])
def test_the_usual_scales_convert(trained, asked):
    images = seen(DATA.train_images * trained, DATA.test_images * asked)
    np.testing.assert_array_equal(images, DATA.test_images)


@pytest.mark.parametrize(
    ("trained", "asked"),
    [
        (lambda x: x, CHANGES["10 bits"]),
        (CHANGES["10 bits"], lambda x: x),
        (CHANGES["10 bits"], CHANGES["16 bits"]),
        (CHANGES["thermal"], lambda x: x),
        (lambda x: x / 1, lambda x: x / 255),
        (lambda x: x / 255, lambda x: x / 1),
        (lambda x: x, CHANGES["standardised"]),
    ],
)
def test_an_unclear_scale_is_refused(trained, asked):
    with pytest.raises(ValueError, match="same type and scale"):
        seen(trained(DATA.train_images), asked(DATA.test_images[:5]))


def test_classify_names_a_file_on_another_scale_and_goes_on(tmp_path, capsys):
    ImageClassifier("hamming").fit(DATA.train_images, DATA.train_labels).save(tmp_path / "m")
    files = [tmp_path / "deep.png", tmp_path / "plain.png"]
    for file, factor in zip(files, [np.uint16(16), np.uint8(1)], strict=True):
        Image.fromarray(DATA.test_images[0] * factor).save(file)
    assert cli.classify(tmp_path / "m", files) == 1
    out, err = capsys.readouterr()
    assert "plain.png" in out and "deep.png has uint16" in err


@pytest.mark.parametrize("method", ["hamming", "hybrid", "patch-hamming", "patch-mlp"])
@pytest.mark.parametrize("ink", [np.uint8(1), np.uint8(255), True, 1.0, np.int64(3)])
@pytest.mark.slow
def test_thin_strokes_in_large_masks(method, ink):
    strokes = [np.eye(512, dtype=bool) * ink, np.eye(512, dtype=bool)[::-1] * ink]
    assert ImageClassifier(method).fit(strokes, [0, 1]).predict(strokes).tolist() == [0, 1]


@pytest.mark.parametrize(("tone", "background"), [(255, 0), (240, 0), (0, 255), (120, 255)])
def test_glyphs_lie_on_a_background_that_shows_them(tone, background):
    images = seen(glyphs(DATA.train_images, tone), glyphs(DATA.test_images, tone))[..., 0]
    np.testing.assert_allclose(
        images, background + DATA.test_images / 255 * (tone - background), atol=1
    )


def test_black_and_white_glyphs_both_show():
    both = [*glyphs(DATA.train_images[:2], 0), *glyphs(DATA.train_images[:2], 255)]
    assert np.ptp(seen(both, both), axis=(1, 2, 3)).min() > 120


def test_compare_takes_no_masks_or_glyphs_for_repeats(tmp_path):
    for kind in ("masks", "glyphs"):
        for label, offset in [("a", 0), ("a", 90), ("b", 180), ("b", 270)]:
            stroke = np.eye(512, k=offset, dtype=np.uint8)
            pixels = stroke if kind == "masks" else glyphs(255 * stroke[None], 255)[0]
            (tmp_path / kind / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / kind / label / f"{offset}.png")
        assert read_own_images(tmp_path / kind).skipped.empty


def test_fit_says_when_images_come_out_alike(rng):
    fine = np.pad(np.tile(np.eye(2, dtype=np.uint8) * 255, (8, 8)), 1528)
    with pytest.raises(ValueError, match=r"blank or the same.*Crop"):
        ImageClassifier("hamming").fit([fine, fine[::-1]], [0, 1])
    with pytest.warns(UserWarning, match=r"same bits.*raise k"):
        ImageClassifier("hamming", k=2).fit(
            rng.integers(120, size=(4, 9, 9), dtype=np.uint8), [0, 1] * 2
        )


def test_large_values_keep_their_small_differences():
    image = thumbnail(1e9 + np.tile([0.0, 1.0], (200, 1)))
    assert np.ptp(image.values()) == pytest.approx(1)


@pytest.mark.parametrize(("white", "dtype"), [(1, np.uint8), (4095, np.uint16), (65535, np.uint16)])
def test_format_1_keeps_the_white_that_it_saved(tmp_path, white, dtype):
    saved = Path(__file__).parent / "models" / "hamming.npz"
    with np.load(saved) as file:
        arrays, header = dict(file), json.loads(str(file["header"]))
    header["layout"]["white"] = white
    np.savez(tmp_path / "m.npz", **arrays | {"header": json.dumps(header)})
    images = np.load(saved.with_name("inputs.npz"))["images"]
    images = images if white > 1 else (images > 99) * np.uint8(255)
    deep, expected = (
        np.rint(images / 255 * white).astype(dtype),
        load_model(saved).class_scores(images),
    )
    for asked in (deep, images):
        np.testing.assert_array_equal(load_model(tmp_path / "m.npz").class_scores(asked), expected)


def test_psnr_is_right_or_asks_for_the_peak(camera, rng):
    noisy = to_uint8(camera + rng.normal(0, 10, camera.shape))
    right, deep = psnr(camera, noisy), np.uint16(257)
    assert psnr(camera, noisy.astype(float)) == pytest.approx(right)
    assert psnr(camera / 255, noisy / 255, peak=1) == pytest.approx(right)
    assert psnr(camera * deep, noisy * deep, peak=65535) == pytest.approx(right)
    for factors in [(1 / 255, 1 / 255), (deep, deep), (1, 1 / 255), (16.0, 16.0)]:
        with pytest.raises(ValueError, match="peak"):
            psnr(camera * factors[0], noisy * factors[1])


@pytest.mark.parametrize("repair", [preprocessing.sharpen, preprocessing.deblur])
@pytest.mark.parametrize("factor", [np.uint16(257), 257.0, 1 / 255])
def test_filters_keep_the_scale(camera, repair, factor):
    np.testing.assert_allclose(repair(camera * factor) / factor, repair(camera), atol=1e-6)


def test_pillow_images_and_single_channels_are_images_too(camera):
    palette = Image.fromarray(255 - camera)
    palette.putpalette([255 - level for level in range(256) for _ in "rgb"])
    np.testing.assert_array_equal(preprocessing.to_gray(palette), camera)
    np.testing.assert_array_equal(preprocessing.to_gray(camera[..., None]), camera)
    small = preprocessing.resize(camera, (9, 7))
    np.testing.assert_array_equal(preprocessing.resize(camera[..., None], (9, 7)), small[..., None])
    np.testing.assert_array_equal(preprocessing.resize(palette, (9, 7))[..., 0], small)
    assert correlation(palette, np.dstack([camera] * 3)) == 1
    assert kmeans_gray(Image.fromarray(camera), 3).inertia == kmeans_gray(camera, 3).inertia


@pytest.mark.parametrize("hot", [3, 200, 1e6])
def test_a_hot_pixel_among_floats(hot):
    floats = DATA.train_images / 255
    floats[0, 0, 0] = hot
    np.testing.assert_array_equal(seen(floats, floats)[:, 1:], DATA.train_images[:, 1:])


@pytest.mark.parametrize(
    ("field", "noise", "spots", "dtype"),
    [(15, 3, (100, 230), "u1"), (240, 48, (1600, 3680), "u2"), (22, 0.5, (40, 90), "f4")],
)
@pytest.mark.slow
def test_a_small_bright_spot_is_no_hot_pixel(rng, field, noise, spots, dtype):
    images, labels = rng.normal(field, noise, (100, 64, 64)).clip(0), np.arange(100) % 2
    for image, label, (y, x) in zip(images, labels, rng.integers(4, 56, (100, 2)), strict=True):
        image[y : y + 4, x : x + 4] = spots[label]
    images = images.astype(dtype)
    assert ImageClassifier().fit(images[:40], labels[:40]).score(images[40:], labels[40:]) > 0.95


def test_no_8_bit_level_is_clipped():
    ramp = np.arange(256, dtype=np.uint8).reshape(1, 16, 16)
    np.testing.assert_array_equal(seen(DATA.train_images // 8, ramp), ramp)


def test_a_hot_pixel_in_a_large_image_darkens_nothing(camera):
    large = preprocessing.resize(camera, (400, 400)) * np.uint16(16)
    hot = with_hot_pixels(large[None], 0)
    np.testing.assert_allclose(seen(hot, [large]), seen([large], [large]), atol=8)


@pytest.mark.parametrize("count", [1, 5, 1024])
def test_one_dark_frame_among_floats_is_dark_and_unfamiliar(rng, count):
    model = ImageClassifier("hybrid").fit(DATA.train_images / 1, DATA.train_labels)
    images = [*np.resize(DATA.test_images / 1, (count, 28, 28)), rng.random((28, 28))]
    assert not model.familiar(images)[-1]
    with pytest.raises(ValueError, match="same type and scale"):
        model.predict(DATA.test_images[:count] / 255)
