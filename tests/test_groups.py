"""What must stay on one side of a split, and the folds that keep it so."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hamnet.classifier.training_set import TrainingSet
from hamnet.compare.folds import NEVER, assign_folds
from hamnet.images import groups
from hamnet.images.near_duplicates import find_near_duplicates
from hamnet.pixels import to_uint8
from hamnet.preprocessing import resize
from hamnet.study.datasets import as_batch, load


def test_other_exposures_and_crops_are_near_duplicates_and_other_objects_are_not(rng):
    photos = [resize(photo, (256, 192)) for photo in load("waste").gray().train_images[:12]]
    shots = [
        to_uint8(rng.normal(gain * photo[top : top + 250], 1))
        for photo in photos
        for top, gain in [(0, 1), (0, 0.6), (1, 0.8)]
    ]
    found = find_near_duplicates(as_batch(np.array(shots)), np.arange(36) // 18)
    assert found.tolist() == np.arange(0, 36, 3).repeat(3).tolist()


@pytest.mark.parametrize("name", ["fashion", "digits", "textures", "shapes", "waste"])
@pytest.mark.parametrize("frames", [[12], [40, 40], [80] * 4, [14, 6], [600]])
def test_a_burst_is_one_group_however_long(burst, name, frames):
    shots = burst(load(name).train_images[: len(frames)], frames)
    found = find_near_duplicates(as_batch(shots), np.zeros(len(shots)))
    assert np.unique(found, return_counts=True)[1].tolist() == frames


@pytest.mark.parametrize("name", ["fashion", "digits", "shapes"])
def test_look_alikes_in_a_crowded_class_stay_apart(name):
    data = load(name)
    found = find_near_duplicates(as_batch(data.train_images), data.train_labels)
    assert len(set(found)) > 0.98 * len(found)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("a/s1/1 a/s1/deep/2 a/s2/3 a/4", ["a/s1", "a/s1", "a/s2", None]),
        ("train/a/1 val/a/2 train/a/s1/3", [None, None, "a/s1"]),
        ("train/a/s3/1 val/a/s3/2 train/a/s4/3", ["a/s3", "a/s3", "a/s4"]),
        ("a/2024/1 a/2024/2 a/2024/3 a/4", [None, None, None, None]),
        ("a/2024/s1/1 a/2024/s1/2 a/2024/s2/3 a/4", ["a/2024/s1", "a/2024/s1", "a/2024/s2", None]),
        ("a/s1/1 a/s1/2 a/s1/3 a/s1/4 a/s2/5", ["a/s1"] * 4 + ["a/s2"]),
        ("train/images/a/1 val/images/a/2", [None, None]),
        ("a/images/1 a/images/2", [None, None]),
        ("a/s1/images/1 a/s2/images/2", ["a/s1", "a/s2"]),
        ("a/b/1 a/c/2", ["a/b", "a/c"]),
    ],
)
@pytest.mark.parametrize("labels", [("a", "z"), (0, 1), ("Cats", "Dogs")])
def test_which_folders_are_groups(paths, expected, labels):
    others = f" {paths}".replace(" a/", " z/").replace("/a/", "/z/")
    found = groups.infer_directory_groups(
        (paths + others).split(), np.repeat(labels, len(expected))
    )
    assert found[: len(expected)] == expected


def test_directory_groups_include_a_lone_subdirectory_beside_divided_classes():
    paths = ["A/s1/1", "A/s2/1", "B/s3/1", "B/s4/1", "C/s5/1", "C/s5/2"]
    actual = groups.infer_directory_groups(paths, list("AABBCC"))
    assert actual == ["A/s1", "A/s2", "B/s3", "B/s4", "C/s5", "C/s5"]


def test_directory_groups_skip_a_wrapper_in_one_class():
    paths = ["cats/cats/1", "cats/cats/2", "dogs/1", "dogs/2"]
    assert groups.infer_directory_groups(paths, [0, 0, 1, 1]) == [None] * 4


@pytest.mark.parametrize("name", ["waste", "fashion"])
def test_near_duplicates_include_flips_and_quarter_turns(name):
    photos = load(name).train_images[:10]
    copies = [
        resize(np.rot90(flipped, turn_count), photo.shape[:2])
        for photo in photos
        for flipped in (photo, photo[::-1])
        for turn_count in range(4)
    ]
    actual = find_near_duplicates(as_batch(np.array(copies)), np.arange(80) // 40)
    assert actual.tolist() == np.arange(0, 80, 8).repeat(8).tolist()


def test_near_duplicates_do_not_swallow_classes_that_share_a_fixture(camera, rng):
    images = rng.normal(resize(camera, (96, 96)), 4, (40, 96, 96))
    images[20:, 40:43, 40:56] -= 60
    actual = find_near_duplicates(as_batch(to_uint8(images)), np.arange(40) // 20)
    assert len(set(actual)) == 40


def test_near_duplicates_are_the_bursts_within_a_fixture(camera, burst):
    parts = load("waste").gray().train_images[:12]
    scenes = 0.8 * resize(camera, parts.shape[1:]) + 0.2 * parts
    actual = find_near_duplicates(as_batch(burst(scenes, 3)), np.arange(36) // 18)
    assert (np.ptp(actual.reshape(12, 3), axis=1) == 0).all()
    assert np.bincount(actual).max() <= 6  # two plain parts may pass for one


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 8)), min_size=2, max_size=40),
    st.integers(2, 3),
)
def test_calibration_folds_hold_out_whole_groups_and_leave_a_third_of_each_class(images, count):
    labels, names = map(np.array, zip(*images, strict=True))
    classes, labels = np.unique(labels, return_inverse=True)
    rows = np.arange(len(labels))
    masks = TrainingSet(classes, None, None, labels, names, names, rows, 0).calibration_folds(count)
    assert bool(masks) == groups.can_be_held_out(names, labels).any()
    for mask in masks:
        assert not set(names[mask]) & set(names[~mask])
        assert (3 * np.bincount(labels[~mask], None, len(classes)) >= np.bincount(labels)).all()


def test_a_folder_that_spans_classes_is_one_group():
    found = groups.infer_directory_groups(["p1/x/1", "p1/x/2", "p2/x/1", "p2/x/2"], [0, 1, 0, 1])
    assert found == ["p1", "p1", "p2", "p2"]


@given(
    st.lists(st.tuples(st.sampled_from("abcd"), st.integers(0, 6)), min_size=2, max_size=25),
    st.integers(2, 5),
)
def test_folds_part_no_group_and_test_only_what_they_have_learned(images, count):
    labels, names = map(np.array, zip(*images, strict=True))
    folds = assign_folds(labels, names, count, 0)
    assert all(len(set(folds[names == name])) == 1 for name in names)
    assert all(set(labels[folds != fold]) == set(labels) for fold in set(folds) - {NEVER})
    if groups.can_be_held_out(names, labels).all() and len(set(labels)) > 1:
        assert NEVER not in folds


def test_folds_for_groups_that_span_classes():
    labels, names = np.array(list("aaaaaaaabbbb")), np.array([0] * 4 + [2] * 4 + [0, 0, 4, 4])
    folds = assign_folds(labels, names, 5, 0)
    assert sorted((set(names[folds == fold]) for fold in set(folds)), key=min) == [{0}, {2, 4}]


def test_folds_never_test_a_group_that_is_most_of_its_class():
    labels = np.array(list("aaaaaabbbb"))
    folds = assign_folds(labels, np.array([0, 0, 0, 0, 0, 1, 2, 3, 4, 5]), 2, 0)
    assert (folds == NEVER).tolist() == [True] * 5 + [False] * 5
