import struct
import subprocess
import sys
import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps

from hamnet import load_folder, psnr, read_image
from hamnet.compare.own_images import check_folder
from hamnet.images.reading import decode, pixel_count
from hamnet.images.thumbnails import thumbnail


@pytest.mark.parametrize("suffix", ["bmp", "png", "tif", "gif", "pgm", "jpg", "webp", "heic"])
def test_formats(tmp_path, camera, suffix):
    Image.fromarray(camera).save(tmp_path / f"a.{suffix}", quality=95)
    misnamed = (tmp_path / f"a.{suffix}").rename(tmp_path / "a.txt")
    gray, color = read_image(misnamed), read_image(misnamed, color=True)
    assert (gray.dtype, color.shape) == (np.uint8, (128, 128, 3))
    assert psnr(gray, camera) > (35 if suffix in ("jpg", "webp", "heic") else 1000)


@pytest.mark.parametrize(
    ("suffix", "dtype"), [("png", "u2"), ("tif", ">u2"), ("pgm", "u2"), ("tif", "f4")]
)
def test_deep_gray_keeps_its_values(tmp_path, camera, suffix, dtype):
    deep = (camera.astype(int) * 251).astype(dtype)
    Image.fromarray(deep).save(tmp_path / f"a.{suffix}")
    np.testing.assert_array_equal(read_image(tmp_path / f"a.{suffix}"), deep)
    assert read_image(tmp_path / f"a.{suffix}").dtype == dtype[-2:]


@pytest.mark.parametrize(
    ("mode", "suffix"), [("1", "bmp"), ("P", "png"), ("CMYK", "jpg"), ("CMYK", "tif")]
)
def test_modes(tmp_path, mode, suffix):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, 16:] = 255 if mode == "1" else (255, 0, 0)
    Image.fromarray(pixels).convert(mode).save(tmp_path / f"a.{suffix}")
    np.testing.assert_allclose(read_image(tmp_path / f"a.{suffix}", color=True), pixels, atol=2)


def test_transparent_pixels_are_white(tmp_path):
    Image.fromarray(np.array([[[0, 0, 0, 0], [0, 0, 0, 128], [0, 0, 0, 255]]], np.uint8)).save(
        tmp_path / "a.png"
    )
    assert read_image(tmp_path / "a.png").tolist() == [[255, 127, 0]]
    Image.fromarray(np.array([[7, 9]], np.uint16)).save(tmp_path / "b.png", transparency=7)
    assert read_image(tmp_path / "b.png").tolist() == [[65535, 9]]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
def test_exif_rotation(tmp_path, camera, suffix):
    exif, upright = Image.Exif(), camera[:, :64]
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(upright)).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    assert psnr(read_image(tmp_path / f"a.{suffix}"), upright) > 28
    assert thumbnail(tmp_path / f"a.{suffix}").aspect == 0.5


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "gif", "tif", "pgm", "webp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
@pytest.mark.parametrize("read", [read_image, thumbnail])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_cut_file_is_named(tmp_path, camera, suffix, share, read):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(camera).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(OSError, match=f"cut.{suffix}"):
        read(path)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    (tmp_path / "huge.pgm").write_bytes(b"P5 50000 50000 255 ")
    with pytest.raises(OSError, match=r"huge\.pgm.*limit of 250,000,000 pixels"):
        read_image(tmp_path / "huge.pgm")


def test_tiff_over_the_pixel_limit_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "huge.tif", shape=(16_000, 16_000), dtype="u1")  # a sparse file
    with pytest.raises(OSError, match=r"huge\.tif.*limit of 250,000,000 pixels"):
        read_image(tmp_path / "huge.tif")


@pytest.mark.slow
def test_200_megapixel_jpeg_is_decoded_at_a_reduced_size_without_a_warning(tmp_path):
    path = tmp_path / "phone.jpg"
    Image.new("L", (16_320, 12_240), 90).save(path)
    model_path = Path(__file__).parent / "models" / "hybrid.npz"
    command = [sys.executable, "-m", "hamnet", "classify", model_path, path]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    assert "phone.jpg," in process.stdout
    with warnings.catch_warnings(action="ignore"):  # pytest resets the package's filter
        assert decode(path, least_side=384).shape == (1530, 2040)


def test_pixel_limit_of_the_application_is_kept():
    code = """
from PIL import Image
Image.MAX_IMAGE_PIXELS = 1000
import hamnet.images.reading
assert Image.MAX_IMAGE_PIXELS == 1000
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_large_jpeg_is_reduced_as_a_full_decode_would_be(tmp_path, camera):
    Image.fromarray(camera).resize((2000, 1600)).save(tmp_path / "a.jpg")
    quick, slow = thumbnail(tmp_path / "a.jpg"), thumbnail(read_image(tmp_path / "a.jpg"))
    assert psnr(quick.pixels, slow.pixels) > 38
    assert quick.aspect == slow.aspect


def test_a_folder_as_people_keep_it(tmp_path, write_folder):
    write_folder(tmp_path, ["cafe\u0301 noir", "猫"], each=1)
    picture = (tmp_path / "猫" / "0.png").read_bytes()
    wanted = ["猫/A.JPG", "猫/no extension", "猫/deep/er/b.dat"]
    clutter = ["猫/._0.png", "__MACOSX/猫/0.png", "猫/Thumbs.db", "猫/.ipynb_checkpoints/0.png"]
    for name in [*wanted, *clutter, "loose.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(picture)
    (tmp_path / "猫" / "notes.txt").write_text("BM is not a bitmap")
    (tmp_path / "猫" / "damaged.jpg").touch()
    (tmp_path / "猫" / "loop").symlink_to(tmp_path)
    folder = load_folder(tmp_path)
    found = {path.relative_to(tmp_path).as_posix() for path in folder.paths}
    assert found == {*wanted, "猫/0.png", "猫/damaged.jpg", "cafe\u0301 noir/0.png"}
    assert set(folder.labels) == {"café noir", "猫"}
    assert [path.name for path in folder.ignored] == ["loose.png", "notes.txt"]


def test_given_splits_are_not_classes(tmp_path, write_folder):
    for split in ("Train", "valid"):
        write_folder(tmp_path / split, ["a", "b"], each=1)
    folder = load_folder(tmp_path)
    assert (folder.labels, folder.splits) == (["a", "b"] * 2, ["train", "train", "val", "val"])


def test_a_flat_folder_gets_advice(tmp_path, write_folder):
    with pytest.raises(ValueError, match="subfolder named after"):
        load_folder(write_folder(tmp_path, ["a"]) / "a")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "f2", "f4", "f8"])
@pytest.mark.parametrize("color", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">", "compression": "zlib"},
        {"compression": "lzw", "predictor": True, "rowsperstrip": 8},
        {"planarconfig": "separate", "tile": (16, 16), "bigtiff": True},
    ],
)
def test_tiff_files_keep_their_values(tmp_path, rng, dtype, color, options):
    pixels = rng.integers(-100, 2000, size=(40, 30, 3) if color else (40, 30)).astype(dtype)
    stored = np.moveaxis(pixels, 2, 0) if color and "planarconfig" in options else pixels
    tifffile.imwrite(
        tmp_path / "a.tif", stored, photometric="rgb" if color else "minisblack", **options
    )
    read = read_image(tmp_path / "a.tif", color=color)
    assert read.dtype == dtype
    np.testing.assert_array_equal(read, pixels)


@pytest.mark.parametrize("alpha", ["unassalpha", "assocalpha"])
def test_deep_files_with_opacity(tmp_path, alpha):
    red = 40_000 if alpha == "unassalpha" else 8000
    pixels = np.array([[[red, 0, 0, 13_107], [1, 2, 3, 65535]]], np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=[alpha])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    for name in ["a.tif", "a.png"][: 1 + (alpha == "unassalpha")]:
        assert read_image(tmp_path / name, color=True).tolist() == [
            [[60_428, 52_428, 52_428], [1, 2, 3]]
        ]


@pytest.mark.parametrize(
    ("bands", "photometric", "cause"),
    [(4, "rgb", "4 bands"), (5, "minisblack", "5 bands"), (4, "separated", "SEPARATED")],
)
def test_tiff_files_that_are_no_picture_are_refused_by_name(tmp_path, bands, photometric, cause):
    extra = {"rgb": 1, "minisblack": 4, "separated": 0}[photometric] * ["unspecified"]
    pixels = np.ones((8, 8, bands), np.uint16)
    tifffile.imwrite(
        tmp_path / "a.tif",
        pixels,
        photometric=photometric,
        planarconfig="contig",
        extrasamples=extra,
    )
    with pytest.raises(OSError, match=rf"a\.tif.*{cause}"):
        read_image(tmp_path / "a.tif")


def test_cielab_opens_in_gray_too(tmp_path, camera):
    Image.fromarray(camera).convert("RGB").convert("LAB").save(tmp_path / "a.tif")
    assert psnr(read_image(tmp_path / "a.tif"), camera) > 40


def test_a_deep_negative_is_turned_positive(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.array([[0, 535]], np.uint16), photometric="miniswhite")
    assert read_image(tmp_path / "a.tif").tolist() == [[65535, 65000]]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_every_orientation_is_pillows(tmp_path, camera, orientation, suffix):
    image = Image.fromarray(camera[:, :50])
    image.getexif()[ExifTags.Base.Orientation] = orientation
    image.save(tmp_path / f"a.{suffix}", exif=image.getexif().tobytes())
    np.testing.assert_array_equal(
        read_image(tmp_path / f"a.{suffix}"), ImageOps.exif_transpose(image)
    )


def exif_with(tag, kind, count, value):
    """Turned a quarter, with one more entry; a fraction of -1/0 follows at offset 38."""
    entries = struct.pack("<HHII", 274, 3, 1, 6) + struct.pack("<HHI4s", tag, kind, count, value)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + entries + struct.pack("<Iii", 0, -1, 0)


@pytest.mark.parametrize(
    ("suffix", "extras", "turns"),
    [
        ("jpg", {"exif": exif_with(282, 10, 1, b"\x26")}, 1),
        ("jpg", {"exif": exif_with(296, 2, 4, b"two")}, 1),
        ("png", {"exif": b"Exif\0\0" + bytes(30)}, 0),
        ("webp", {"exif": b"Exif\0\0" + bytes(30)}, 0),
        ("png", {"icc_profile": bytes(3_000_000)}, 0),
    ],
    ids=range(5),
)
def test_odd_metadata_does_not_hide_the_picture(tmp_path, camera, suffix, extras, turns):
    Image.fromarray(np.rot90(camera, turns)).save(tmp_path / f"a.{suffix}", quality=95, **extras)
    assert psnr(read_image(tmp_path / f"a.{suffix}"), camera) > 35


@pytest.mark.parametrize(
    "sides",
    [
        ("seg_train", "seg_test"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("Training Set", "Test Set"),
        ("TrainImages", "test"),
        ("train2017/images", "test2017/images"),
    ],
)
def test_splits_by_their_usual_names(tmp_path, write_folder, sides):
    for side in sides:
        write_folder(tmp_path / side, ["a", "b"], each=1)
    folder = load_folder(tmp_path)
    assert sorted(zip(folder.splits, folder.labels, strict=True)) == [
        (split, label) for split in ("test", "train") for label in "ab"
    ]


def test_classes_that_only_sound_like_splits(tmp_path, write_folder):
    names = ["freight train", "test tube", "valve"]
    assert load_folder(write_folder(tmp_path, names, each=1)).labels == names


def test_an_unsorted_side_is_no_class(tmp_path, write_folder):
    write_folder(tmp_path / "train", ["a", "b"])
    write_folder(tmp_path / "val", ["images"], start=9)
    folder = load_folder(tmp_path)
    assert (set(folder.labels), len(folder.ignored)) == ({"a", "b"}, 4)
    with pytest.raises(ValueError, match="Sort them"):
        check_folder(folder, least=2)


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize(
    ("flavour", "axes"),
    [("imagej", "CYX"), ("imagej", "ZCYX"), ("ome", "CYX"), ("ome", "CZYX"), ("ome", "TCZYX")],
)
def test_three_channels_of_a_microscope_are_colour(tmp_path, rng, flavour, axes, dtype):
    def write(channels):
        sizes = {"T": 2, "Z": 2, "C": channels, "Y": 12, "X": 10}
        stack = rng.integers(256, size=[sizes[axis] for axis in axes]).astype(dtype)
        options = {flavour: True, "metadata": {"axes": axes}, "photometric": "minisblack"}
        tifffile.imwrite(tmp_path / "a.tif", stack, **options)
        return stack[tuple(0 if axis in "TZ" else slice(None) for axis in axes)]

    expected = np.moveaxis(write(3), 0, 2)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif", color=True), expected)
    expected = write(1)[0]
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), expected)
    for channels in (2, 4):
        write(channels)
        with pytest.raises(OSError, match=rf"a\.tif.*{channels} bands or channels"):
            read_image(tmp_path / "a.tif")


def test_each_file_of_an_ome_set_is_its_own_image(tmp_path):
    planes = "".join(
        f'<TiffData FirstT="{t}" PlaneCount="1"><UUID FileName="{t}.tif">u{t}</UUID></TiffData>'
        for t in range(2)
    )
    sizes = 'SizeX="6" SizeY="5" SizeC="1" SizeZ="1" SizeT="2" DimensionOrder="XYCZT"'
    for t in range(2):
        xml = f'<OME UUID="u{t}"><Image><Pixels {sizes}>{planes}</Pixels></Image></OME>'
        pixels = np.full((5, 6), t, np.uint8)
        tifffile.imwrite(tmp_path / f"{t}.tif", pixels, description=xml, metadata=None)
    assert read_image(tmp_path / "1.tif").tolist() == [[1] * 6] * 5


@pytest.mark.parametrize("palette", [None, np.tile(np.arange(256, dtype="u2") * 257, (3, 1))])
def test_a_preview_is_passed_over(tmp_path, camera, palette):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(camera[::8, ::8], subfiletype=1)
        tiff.write(camera, colormap=palette)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), camera)
    assert pixel_count(tmp_path / "a.tif") == camera.size


def test_a_gray_file_three_pixels_wide_is_no_list_of_colours(tmp_path, camera):
    Image.fromarray(camera[:10, :3]).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), camera[:10, :3])
