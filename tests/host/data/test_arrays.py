import gzip
from functools import partial

import numpy as np
import pytest
from PIL import Image

from cellfab.host.data import Options, read
from cellfab.host.evaluate.splits import Splitter

IMAGES = np.random.default_rng(0).integers(256, size=(6, 8, 10), dtype=np.uint8)
LABELS = np.array([0, 0, 0, 7, 7, 7], np.uint8)
TS = "#remark\n@problemName p\n@equalLength false\n@classLabel true up down\n@data\n"


def idx(array):
    sizes = b"".join(size.to_bytes(4) for size in array.shape)
    return bytes([0, 0, 8, array.ndim]) + sizes + array.tobytes()


def test_idx_finds_its_labels_and_its_part_of_a_folder(tmp_path):
    for part, rows in (("train", slice(None)), ("t10k", slice(2, 4))):
        (tmp_path / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES[rows])))
        (tmp_path / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(LABELS[rows])))
    data = read([tmp_path])
    np.testing.assert_array_equal(data.X, IMAGES)
    assert (data.schema.kind, data.y.tolist()) == ("image", LABELS.tolist())
    later = read([tmp_path], schema=data.schema, classes=[0, 7])
    np.testing.assert_array_equal(later.X, IMAGES[2:4])


def test_a_short_idx_file_is_refused(tmp_path):
    (path := tmp_path / "images-idx3-ubyte").write_bytes(idx(IMAGES)[:-1])
    with pytest.raises(ValueError, match=r"495 bytes where the header .* promises 496"):
        read([path])


def test_a_folder_of_images_for_each_class(tmp_path):
    for index, (pixels, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        (folder := tmp_path / f"class {label}").mkdir(exist_ok=True)
        image = Image.fromarray(pixels)
        deep = Image.fromarray(pixels.astype(np.uint16) * 257)
        (image, image.convert("RGBA"), deep)[index % 3].save(folder / f"{index}.png")
    Image.new("RGB", (50, 40), (90, 90, 90)).save(folder / "large.JPG")
    (folder / "._0.png").write_bytes(b"left by macOS")
    data = read([tmp_path])
    np.testing.assert_array_equal(data.X, [*IMAGES, np.full((8, 10), 90)])
    assert data.y.tolist() == ["class 0"] * 3 + ["class 7"] * 4
    (folder / "broken.png").write_bytes(b"no image")
    with pytest.raises(ValueError, match=r"broken\.png: damaged"):
        read([tmp_path])


def test_ts_with_axes_gaps_and_unequal_lengths(tmp_path):
    (path := tmp_path / "p.ts").write_text(TS + "1,2,3:4,?,6:up\r\n7,8:9,10:down\r\n")
    data = read([path])
    np.testing.assert_array_equal(data.X[0], [[1, 2, 3], [4, np.nan, 6]])
    np.testing.assert_array_equal(data.X[1], [[7, 8], [9, 10]])
    assert data.y.tolist() == ["up", "down"]
    path.write_text(TS + "1,2,3:4,5,6:up\n7,8:9,1")
    with pytest.raises(ValueError, match=r"p\.ts, line 7.*cut off"):
        read([path])


def test_ucr_series_start_with_the_label_and_suit_a_model_from_ts(tmp_path):
    series = np.random.default_rng(0).normal(size=(6, 15)).round(4)
    np.savetxt(tmp_path / "s.tsv", np.column_stack([LABELS, series]), delimiter="\t")
    lines = [f"{','.join(map(str, x))}:{y}\n" for x, y in zip(series, LABELS, strict=True)]
    (tmp_path / "s.ts").write_text("@classLabel true 0 7\n@data\n" + "".join(lines))
    for first, second in (("s.tsv", "s.ts"), ("s.ts", "s.tsv")):
        trained = read([tmp_path / first])
        for data in (trained, read([tmp_path / second], schema=trained.schema, classes=[0, 7])):
            np.testing.assert_array_equal(data.X, series[:, None])
            assert data.y.tolist() == LABELS.tolist()


def test_npz_of_series_with_the_axes_last_and_one_hot_labels(tmp_path):
    series = np.random.default_rng(0).normal(size=(6, 40, 3))
    np.savez(tmp_path / "s.npz", x_train=series, y_train=np.eye(2)[LABELS // 7], x_test=series[:1])
    data = read([tmp_path / "s.npz"])
    np.testing.assert_array_equal(data.X, series.swapaxes(1, 2))
    assert data.y.tolist() == [0, 0, 0, 1, 1, 1]


def test_every_class_gives_its_share_and_stays_in_training(tmp_path):
    y = np.array([0] * 50 + [1] * 10 + [2])
    np.savez(tmp_path / "t.npz", X=np.ones((61, 2)), y=y)
    train, held = Splitter.of(read([tmp_path / "t.npz"]), 0).hold_out(0.2)
    assert np.bincount(y[held]).tolist() == [10, 2]
    assert sorted([*train, *held]) == list(range(61))


def test_an_image_may_be_named_like_a_licence(tmp_path):
    for label in ("license_plate", "sign"):
        (tmp_path / label).mkdir()
        Image.fromarray(IMAGES[0]).save(tmp_path / label / f"{label}_1.png")
    assert read([tmp_path]).y.tolist() == ["license_plate", "sign"]


def test_colour_arrays_need_not_be_square_to_be_images(tmp_path):
    np.savez(tmp_path / "c.npz", X=np.stack([IMAGES] * 3, axis=-1), y=LABELS)
    data = read([tmp_path / "c.npz"])
    assert data.schema.kind == "image"
    np.testing.assert_array_equal(data.X, IMAGES)


def test_a_size_that_arrays_do_not_have_is_refused(tmp_path):
    np.savez(tmp_path / "s.npz", X=IMAGES, y=LABELS)
    assert read([tmp_path / "s.npz"], Options(size=(8, 10))).X.shape == IMAGES.shape
    with pytest.raises(ValueError, match="8x10 values are not images of that size"):
        read([tmp_path / "s.npz"], Options(size=(4, 5)))


def bar(vertical):
    pixels = np.zeros((12, 12), int)
    pixels[4:6] = 1
    return pixels.T if vertical else pixels


def pictures(make, names=("h/0.png", "v/0.png")):
    return {f"d/{name}": Image.fromarray(make(bar("v" in name))).save for name in names}


def test_every_bit_of_a_16_bit_image_counts(load):
    data = load(pictures(lambda pixels: (7700 + pixels).astype(np.uint16)))
    np.testing.assert_array_equal((data.X * 257).round(), [7700 + bar(0), 7700 + bar(1)])


@pytest.mark.parametrize("ink", [0, 255])
def test_ink_on_a_transparent_ground_shows(load, ink):
    data = load(pictures(lambda a: np.dstack([a * 0 + ink] * 3 + [a * 255]).astype(np.uint8)))
    np.testing.assert_array_equal(data.X == ink, [bar(0), bar(1)])


def test_every_format_of_pillow_is_read_and_other_files_are_named(load):
    names = [
        f"{label}/0.{end}" for label in ("__h__", "v") for end in ("gif", "pgm", "tif", "webp")
    ]
    data = load(pictures(lambda a: (a * 255).astype(np.uint8), names) | {"d/v/1.heic": b""})
    assert data.y.tolist() == ["__h__"] * 4 + ["v"] * 4
    np.testing.assert_array_equal(data.X > 127, [bar(0)] * 4 + [bar(1)] * 4)
    assert "left out 1 other file(s): d/v/1.heic" in data.notes


def test_images_take_labels_from_their_names_or_a_file(load):
    files = pictures(np.uint8, [f"{label}.{n}.png" for label in "hv" for n in (2, 10)])
    assert load(files).y.tolist() == list("hhvv")
    files["d/list.csv"] = "file,kind\nv.2.png,c\nh.10.png,b\nh.2.png,a\nv.10.png,c\n"
    assert load(files, labels="d/list.csv").y.tolist() == list("abcc")


def test_a_caption_beside_each_image_is_no_table(load):
    files = pictures(np.uint8, [f"{label}/{n}.png" for label in "hv" for n in (1, 2)])
    captions = {name.replace(".png", ".txt"): "0 0.5 0.5 0.2 0.2\n" for name in files}
    assert load(files | captions).schema.kind == "image"


def test_an_array_may_be_one_sample(load):
    for X in (IMAGES, IMAGES.reshape(6, -1)):
        trained = load({"d.npz": partial(np.savez, X=X, y=LABELS)})
        later = load({"one.npy": partial(np.save, arr=X[1])}, trained=trained, labelled=False)
        np.testing.assert_array_equal(later.X, X[1:2])


def test_an_array_for_each_class(load):
    files = {f"d/{name}.npy": lambda path: np.save(path, IMAGES) for name in ("cat", "dog")}
    assert load(files).y.tolist() == ["cat"] * 6 + ["dog"] * 6


def test_folders_as_the_archives_ship_them(load):
    series = np.random.default_rng(0).normal(size=(6, 15)).round(4)
    padded = "".join("".join(f"{v:16.7e}" for v in row) + "\n" for row in np.c_[LABELS, series])
    lines = [f"{','.join(map(str, x))}:{y}\n" for x, y in zip(series, LABELS, strict=True)]
    files = {
        "d/S_TRAIN.txt": padded,
        "d/S_TEST.txt": padded[: len(padded) // 2],
        "d/S.txt": "About",
    }
    in_ts = {
        f"d/S_{part}.ts": "@classLabel true 0 7\n@data\n" + "".join(lines)
        for part in ("TRAIN", "TEST")
    }
    for data in (load(files), load(in_ts | {"d/S_TRAIN.arff": "@relation s"})):
        np.testing.assert_array_equal(data.X, series[:, None])
        assert data.y.tolist() == LABELS.tolist()
