import numpy as np
import pytest
from benchmarks.plain_features import plain_features
from PIL import Image, ImageDraw
from skimage import measure
from skimage.filters import threshold_otsu

from hamnet import features, preprocessing, psnr
from hamnet.features import moments, outline, shape, texture
from hamnet.pixels import to_uint8
from hamnet.study.datasets import feature_rows, load

HARALICK = np.array([[[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]]])
POLYGONS = {
    "rectangle": [-2 - 1j, 2 - 1j, 2 + 1j, -2 + 1j],
    "triangle": [-2 - 1j, 2 - 1j, -1 + 2j],
    "ell": [-1 - 2j, -2j, 1j, 2 + 1j, 2 + 2j, -1 + 2j],
}


def drawn(name, scale=16, degrees=0, center=64 + 64j, dark=False):
    points = 4 * (center + scale * np.exp(1j * np.radians(degrees)) * np.array(POLYGONS[name]))
    image = Image.new("L", (512, 512), 220 if dark else 30)
    ImageDraw.Draw(image).polygon([(p.real, p.imag) for p in points], fill=30 if dark else 220)
    return np.array(image.reduce(4))


def test_haralicks_example():
    counts = texture.cooccurrence(HARALICK, 1, 0, 4)
    assert counts[0].tolist() == [[4, 2, 1, 0], [2, 4, 0, 0], [1, 0, 6, 1], [0, 0, 1, 2]]
    np.testing.assert_allclose(
        texture.haralick(counts)[0, :4], [0.145833, 0.58333, 0.719533, 0.808333], rtol=1e-5
    )
    contrasts = [
        texture.haralick(texture.cooccurrence(HARALICK, 1, a, 4))[0, 1] for a in (45, 90, 135)
    ]
    np.testing.assert_allclose(contrasts, [0.44444, 1, 1.77778], rtol=1e-4)


@pytest.mark.parametrize("name", ["textures", "waste", "shapes"])
def test_each_family_matches_scikit_image(name):
    images = load(name).train_images[::8]
    close = np.isclose(feature_rows(images), plain_features(images), rtol=0.02, atol=0.02)
    assert close.mean() > 0.98
    assert [
        n for n, column in zip(features.NAMES, close.T, strict=True) if column.mean() < 0.7
    ] == []


@pytest.mark.parametrize("name", POLYGONS)
def test_shape_holds_under_shift_scale_rotation_and_inversion(rng, name):
    poses = [
        drawn(
            name, rng.uniform(12, 19), rng.uniform(0, 360), complex(*rng.uniform(58, 70, 2)), n % 2
        )
        for n in range(40)
    ]
    errors = np.abs(shape.describe(np.array(poses)) - shape.describe(drawn(name)[None]))
    assert errors[:, [0, 1, *range(8, 15)]].max() < 0.04  # circularity, aspect ratio and Hu's
    assert errors.max() < 0.3  # a rounded corner can become two
    assert np.median(errors, axis=0).max() < 0.1


def test_shape_measures_mean_what_their_names_say():
    rectangle, triangle, ell = (
        dict(zip(shape.NAMES, shape.describe(drawn(n)[None])[0], strict=True)) for n in POLYGONS
    )
    assert rectangle["circularity"] == pytest.approx(4 * np.pi * 8 / 12**2, abs=0.02)
    assert rectangle["aspect ratio"] == pytest.approx(0.5, abs=0.01)
    assert rectangle["right-angleness"] > 0.95 > 0.05 > rectangle["sharpness"]
    assert triangle["sharpness"] > 0.4
    assert ell["complexity"] > 0.3 > 0.01 > rectangle["complexity"]


def test_a_stretched_image_is_measured_in_its_true_proportions():
    image = drawn("rectangle", degrees=30)
    stretched = shape.describe(image[None].repeat(2, axis=2), np.ones(1))
    np.testing.assert_allclose(stretched, shape.describe(image[None]), atol=0.1)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (2, 2), (5, 3), (30, 30)])
def test_blank_and_tiny_images_give_finite_values(rng, size):
    images = np.array(
        [np.zeros(size), np.full(size, 255), *rng.integers(256, size=(30, *size))], np.uint8
    )
    rows = feature_rows(list(images))
    assert rows.shape[1] == len(set(features.NAMES))
    assert np.isfinite(rows).all()


def test_normalisation_follows_the_papers_example():
    np.testing.assert_allclose(preprocessing.normalize([50, 60, 180]), [0, 10 * 255 / 130, 255])
    assert not preprocessing.normalize(np.full((2, 2), 7)).any()


def test_gray_has_matlabs_weights():
    assert preprocessing.to_gray(255 * np.eye(3, dtype=np.uint8)).tolist() == [76, 150, 29]


@pytest.mark.parametrize("repair", [preprocessing.sharpen, preprocessing.deblur])
def test_blur_is_repaired(camera, repair):
    blurred = preprocessing.smooth(camera)
    assert psnr(camera, repair(blurred)) > psnr(camera, blurred) + 1


@pytest.mark.parametrize(
    ("corners", "spreads", "expected"),
    [
        # Worked by hand from the definitions in notebook 04, in the order of `outline.NAMES`.
        ([0, 1, 1 + 1j, 1j], (1, 1), [np.pi / 4, 1, 0, 0, 0, 1, 0, 0]),
        ([0, 3, 3 + 1j, 1j], (1, 9), [3 * np.pi / 16, 1 / 3, 0, 1 / 2, 0, 1, 0, 1 / 2]),
        ([0, 1, np.exp(1j * np.pi / 3)], (1, 1), [np.pi / 27**0.5, 1, 0, 0, 0, 81 / 256, 0.5, 0]),
        # A cross of five squares: eight of its twelve turns differ from the next by half a circle.
        (
            [z * 1j**n for n in range(4) for z in (3 - 1j, 3 + 1j, 1 + 1j)],
            (1, 1),
            [5 * np.pi / 36, 1, 1 / 3, 0, 2 / 3, 1, 0, 0],
        ),
    ],
    ids=["square", "rectangle", "triangle", "cross"],
)
def test_outline_measures_of_known_shapes(corners, spreads, expected):
    moments = np.zeros((4, 4))
    moments[2, 0], moments[0, 2] = spreads
    measures = outline.outline_measures(np.array(corners, complex), moments)
    assert measures == pytest.approx(dict(zip(outline.NAMES, expected, strict=True)), abs=1e-9)


def test_hus_moments_are_scikit_images(rng):
    central = measure.moments_central(rng.random((7, 9)) ** 9)
    hu = moments.hu_moments(central[None])[0]
    expected = measure.moments_hu(measure.moments_normalized(central))
    np.testing.assert_allclose(np.sign(hu) * np.abs(hu) ** moments.HU_DEGREES, expected)


def test_the_silhouette_is_otsus_side_of_the_largest_object(rng):
    image = rng.integers(0, 120, (20, 30), dtype=np.uint8)
    image[4:12, 5:20] += 120
    regions = measure.label(image > threshold_otsu(image), connectivity=1)
    largest = regions == 1 + np.bincount(regions.ravel())[1:].argmax()
    np.testing.assert_array_equal(shape.silhouettes(image[None])[0], np.pad(largest, 1))


@pytest.mark.parametrize("seed", range(30))
def test_resizing_is_pillows(seed):
    rng = np.random.default_rng(seed)
    old, new = (tuple(rng.integers(1, 90, 2).tolist()) for _ in range(2))
    colors = rng.integers(256, size=(*old, 3), dtype=np.uint8)
    for image, tolerance in [
        (colors, 0),
        (colors[..., 0], 0),
        (colors[..., 1] / np.float32(7), 1e-6),
    ]:
        expected = Image.fromarray(image)
        for size in [(new[1], old[0]), new[::-1]]:  # left alone, Pillow may take either axis first
            expected = expected.resize(size, Image.Resampling.BILINEAR)
        np.testing.assert_allclose(
            preprocessing.resize(image, new), np.array(expected), tolerance, strict=True
        )


@pytest.mark.parametrize("channels", [(), (3,)])
def test_floats_are_resized_as_bytes_are(rng, channels):
    image = rng.integers(256, size=(20, 30, *channels), dtype=np.uint8)
    assert preprocessing.resize(image, (20, 30)) is image
    small = [preprocessing.resize(x, (9, 14)) for x in (image, image.astype(float))]
    np.testing.assert_allclose(*small, atol=1.01)


def test_bytes_are_rounded_and_clipped_at_both_ends():
    assert to_uint8(np.array([-3, 0.4, 0.6, 300])).tolist() == [0, 0, 1, 255]
    sharp = preprocessing.sharpen(255 * np.eye(5, dtype=np.uint8))
    assert (sharp.min(), sharp.max()) == (0, 255)


@pytest.mark.parametrize("level", [-1, 4])
def test_a_level_out_of_range_is_refused(level):
    with pytest.raises(ValueError, match="0 to 3"):
        texture.cooccurrence(np.array([[[0, level]]]), 1, 0, 4)


def test_gray_is_pillows(rng):
    image = rng.integers(256, size=(300, 301, 3), dtype=np.uint8)[:, ::-1]
    np.testing.assert_array_equal(preprocessing.to_gray(image), Image.fromarray(image).convert("L"))


def test_feature_rows_takes_images_in_any_form():
    images = load("waste").train_images[:3]
    expected = feature_rows(images)
    assert expected.shape == (3, len(features.NAMES))
    opaque = np.concatenate([images, np.full_like(images[..., :1], 255)], axis=3)
    for form in (opaque, list(images), images / 255, images.astype(float)):
        np.testing.assert_array_equal(feature_rows(form), expected)
