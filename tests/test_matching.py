"""Paper 1's program, and its three readings."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

from hamnet import ImageClassifier, cli, kmeans_gray, load_model, match
from hamnet.coding import kmeans_levels
from hamnet.compare import pictures
from hamnet.compare.own_images import read_own_images
from hamnet.compare.paper_measures import paper_measures
from hamnet.exemplars import choose_exemplars
from hamnet.pixels import to_uint8
from hamnet.study.datasets import DATA, photographs

EXEMPLARS = DATA / "exemplars"
HEADER = "input,method,winner,kmeans_iterations,maxnet_iterations,psnr_coded,correlation_coded,"
HEADER += "psnr_original,correlation_original"


def test_the_table_has_the_papers_measures_at_the_exemplars_size(rng, camera):
    noisy = to_uint8(camera + rng.normal(0, 10, camera.shape))
    table = match(EXEMPLARS, noisy).set_index("method")
    assert table["winner"].tolist() == ["camera.bmp"] * 2
    assert table["kmeans_iterations"].tolist() == [0, kmeans_gray(noisy, 2).n_iter]
    np.testing.assert_allclose(table["psnr_original"], peak_signal_noise_ratio(camera, noisy))
    a, b = (camera > 127).ravel(), (noisy > 127).ravel()
    assert table.loc["hamming", "psnr_coded"] == pytest.approx(-10 * np.log10(np.mean(a != b)))
    assert table.loc["hamming", "correlation_coded"] == pytest.approx(np.corrcoef(a, b)[0, 1])


def test_the_command_takes_any_size_and_colour_and_names_what_it_cannot_read(tmp_path, capsys):
    (inputs := tmp_path / "in").mkdir()
    for name, file, size in [("cat", "=猫.jpg", (900, 500)), ("rocket", "b.png", (40, 70))]:
        Image.fromarray(photographs()[name]).convert("RGB").resize(size).save(inputs / file)
    (inputs / "cut.jpg").write_bytes(b"\xff\xd8")
    assert cli.match(EXEMPLARS, [inputs], 3, tmp_path / "out") == 1
    out, err = capsys.readouterr()
    assert out.splitlines()[0] == HEADER and "cut.jpg" in err
    (inputs / "cut.jpg").unlink()
    table = pd.read_csv(io.StringIO(out))
    assert table["winner"].tolist() == ["cat.bmp"] * 2 + ["rocket.bmp"] * 2
    pd.testing.assert_frame_equal(table, match(EXEMPLARS, inputs, k=3), check_dtype=False)
    out = tmp_path / "out"
    assert sorted(p.name for p in out.iterdir()) == ["1_=猫.png", "2_b.png", "matches.csv"]
    assert pd.read_csv(out / "matches.csv")["winner"].equals(table["winner"])
    (out / "3_mine.png").write_bytes(b"")
    cli.match(EXEMPLARS, [inputs / "b.png"], 2, out)
    assert sorted(p.name for p in out.iterdir()) == ["1_b.png", "3_mine.png", "matches.csv"]


def test_what_match_refuses(tmp_path, camera, monkeypatch):
    for arguments, error, message in [
        ((tmp_path, [camera]), OSError, "no images"),
        ((EXEMPLARS / "cat.bmp", [camera]), OSError, "not a folder"),
        ((EXEMPLARS, []), ValueError, "no inputs"),
        ((EXEMPLARS, [camera], 1), ValueError, "2 to 16"),
    ]:
        with pytest.raises(error, match=message):
            match(*arguments)
    with pytest.raises(ValueError, match="outside"):
        cli.match(EXEMPLARS, [tmp_path], 2, tmp_path / "out")
    monkeypatch.setattr(pictures, "MAX_BITS", 100_000)
    with pytest.raises(ValueError, match="fewer or smaller"):
        match(EXEMPLARS, [camera])


def test_compare_measures_the_files_and_not_their_thumbnails(tmp_path, rng):
    for name in ("cat", "camera"):
        (tmp_path / name).mkdir()
        large = np.kron(photographs()[name] // 2 + 60, np.ones((3, 3)))
        for number in range(2):
            Image.fromarray(to_uint8(large + rng.normal(0, 7, large.shape))).save(
                tmp_path / name / f"{number}.png"
            )
    data = read_own_images(tmp_path)
    table = paper_measures(data, [(np.array([0, 2]), np.array([1, 3]))])
    np.testing.assert_allclose(table["PSNR, original"], 10 * np.log10(255**2 / 98), atol=0.1)


def test_each_reading_stores_the_central_images():
    tones = np.array([0, 10, 20, 200, 210, 220, 90, 100, 130])
    images, labels = np.tile(tones[:, None, None], (1, 2, 2)), np.array([0] * 6 + [1] * 3)
    assert choose_exemplars(images, labels, "all", 2).tolist() == list(range(9))
    assert choose_exemplars(images, labels, "one", 2).tolist() == [2, 7]
    assert choose_exemplars(images, labels, "clusters", 2).tolist() == [1, 4, 6, 8]


@pytest.mark.parametrize("method", ["hamming", "hybrid"])
@pytest.mark.parametrize(("store", "count"), [("all", 200), ("one", 10), ("clusters", 30)])
def test_the_readings_are_options_of_the_classifier(fashion, tmp_path, method, store, count):
    data = fashion.first(200).sample(200)
    ImageClassifier(method, k=3, store=store).fit(data.train_images, data.train_labels).save(
        tmp_path / "m"
    )
    model = load_model(tmp_path / "m")
    assert (model.store, len(model.model_.head.network.words)) == (store, count)
    assert model.score(data.test_images, data.test_labels) > 0.45


def test_searching_more_clusters_ends_at_the_full_search_and_is_saved(fashion, tmp_path):
    data = fashion.first(200).sample(200)

    def answers(**options):
        model = ImageClassifier("hybrid", **options).fit(data.train_images, data.train_labels)
        model.save(tmp_path / "m")
        return load_model(tmp_path / "m").predict(data.test_images)

    agree = [np.mean(answers(store="clusters", n_probe=n) == answers()) for n in (0, 3, 40)]
    assert agree[0] < agree[1] < agree[2] == 1
    for options in [{"n_probe": 2}, {"store": "clusters", "n_probe": -1}]:
        with pytest.raises(ValueError, match="n_probe"):
            answers(**options)


def test_normalising_first_stands_a_loss_of_contrast(fashion, tmp_path):
    data, scores = fashion.first(200).sample(200), []
    for first in (False, True):
        model = ImageClassifier("mlp", normalize_first=first)
        model.fit(data.train_images, data.train_labels).save(tmp_path / "m")
        scores.append(
            load_model(tmp_path / "m").score(data.test_images // 8 + 90, data.test_labels)
        )
    assert scores[1] > 0.55 > 0.35 > scores[0]


def test_an_image_with_few_grays_spreads_them_over_the_levels():
    coded = kmeans_levels(np.array([[[40, 100]]], np.uint8), 4)
    assert (coded.levels.tolist(), coded.tones.tolist()) == ([[[0, 3]]], [[40, 60, 80, 100]])
