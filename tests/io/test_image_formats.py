import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr

from hemalum.errors import InputError, UsageError
from hemalum.geometry.box import Box
from hemalum.io.images import slide
from hemalum.io.images.image import Image
from hemalum.io.images.opening import find_images, image_stem, open_image

RGB = np.random.default_rng(0).integers(256, size=(70, 90, 3), dtype=np.uint8)
WIDE = RGB.astype(np.uint16)
PLANES = np.moveaxis(RGB, 2, 0)
OPAQUE = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])
APERIO = "Aperio Image Library\n90x70|AppMag = 40|MPP = 0.499"


def pixels(source):
    image = open_image(source)
    return image.read(image.box()).rgb


def tiff(data, **options):
    return lambda path: tifffile.imwrite(path, data, **options)


def png(data):
    return lambda path: path.write_bytes(imagecodecs.png_encode(data))


def ome_zarr(path, version=2):
    group = zarr.open_group(path, mode="w", zarr_format=version)
    array = group.create_array("0", shape=(1, *PLANES.shape), chunks=(1, 1, 32, 32), dtype="u1")
    array[0] = PLANES
    axes = [{"name": "t"}, {"name": "c"}, *({"name": n, "unit": "nanometer"} for n in "yx")]
    steps = [{"type": "scale", "scale": [1, 1, 250, 250]}]
    datasets = [{"path": "0", "coordinateTransformations": steps}]
    about = {"multiscales": [{"axes": axes, "datasets": datasets}]}
    group.attrs.update(about if version == 2 else {"ome": about})


SAME_PIXELS = {
    "plain.png": png(RGB),
    "16-bit.png": png(WIDE * 257),
    "12-bit.png": png(WIDE << 4),
    "opaque.png": png(OPAQUE),
    "png named.jpg": png(RGB),
    "é. b.BMP": lambda path: PIL.Image.fromarray(RGB).save(path),
    "plain.tif": tiff(RGB),
    "strips.tif": tiff(RGB, compression="lzw", predictor=True, rowsperstrip=8),
    "16-bit.tif": tiff(WIDE << 8, byteorder=">"),
    "12-bit.tif": tiff(np.rint(RGB / 255 * 4095).astype(np.uint16), tile=(32, 32)),
    "8-in-16.tif": tiff(WIDE),
    "float.tif": tiff(RGB / np.float32(255), photometric="rgb"),
    "planar.tif": tiff(PLANES, photometric="rgb", planarconfig="separate"),
    "planar tiles.tif": tiff(PLANES, photometric="rgb", planarconfig="separate", tile=(32, 32)),
    "rgba.tif": tiff(OPAQUE),
    "tiled.svs": tiff(RGB, tile=(32, 48), compression="zlib", description=APERIO, metadata=None),
    "channels.ome.tif": tiff(PLANES, photometric="minisblack", metadata={"axes": "CYX"}),
    "composite.tif": tiff(PLANES.astype("u2") * 257, imagej=True, metadata={"axes": "CYX"}),
    "cmyk.tif": lambda path: PIL.Image.fromarray(RGB).convert("CMYK").save(path),
    "2.ome.zarr": ome_zarr,
    "3.ome.zarr": lambda path: ome_zarr(path, 3),
}


@pytest.mark.parametrize("name", SAME_PIXELS)
def test_every_way_to_save_gives_the_same_pixels(tmp_path, name):
    SAME_PIXELS[name](tmp_path / name)
    assert np.array_equal(pixels(tmp_path / name), RGB)


@pytest.mark.parametrize("array", [WIDE * 257, RGB / 255, RGB * 1.0, RGB.astype(int), OPAQUE])
def test_arrays_of_any_depth(array):
    assert np.array_equal(pixels(array), RGB)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_palette_is_applied(tmp_path, name):
    indexed = PIL.Image.fromarray(RGB).quantize()
    indexed.save(tmp_path / name)
    assert np.array_equal(pixels(tmp_path / name), np.asarray(indexed.convert("RGB")))


@pytest.mark.parametrize("write", [png, tiff])
def test_transparency_is_glass(tmp_path, write):
    write(np.array([[[0, 0, 0, 0], [0, 100, 200, 255], [55, 55, 55, 51]]], "u1"))(tmp_path / "a")
    assert pixels(tmp_path / "a").tolist() == [[[255] * 3, [0, 100, 200], [215] * 3]]


def test_tiles_that_were_not_scanned_are_glass_and_not_lost(tmp_path):
    tiles = iter([RGB[:32, :32], None])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(32, 64, 3), dtype="u1", tile=(32, 32))
    rgb, lost = open_image(tmp_path / "a.tif").read(Box(32, 0, 64, 32))
    assert lost is None
    assert (rgb == 255).all()


def test_orientation_is_reported_and_not_applied(tmp_path):
    exif = PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif, icc_profile=b"profile")
    about = open_image(tmp_path / "a.jpg").describe()
    assert (about["width"], about["icc_profile"]) == (90, "present, not applied")
    assert "orientation" in about["warnings"][0]


@pytest.mark.parametrize(
    ("name", "write", "mpp"),
    [
        ("a.tif", tiff(RGB, resolution=(2e4, 2e4), resolutionunit="CENTIMETER"), 0.5),
        ("a.tif", tiff(RGB, imagej=True, resolution=(4, 4), metadata={"unit": "micron"}), 0.25),
        ("a.ome.tif", tiff(RGB, metadata={"PhysicalSizeX": 300, "PhysicalSizeXUnit": "nm"}), 0.3),
        ("a.svs", SAME_PIXELS["tiled.svs"], 0.499),
        ("a.zarr", ome_zarr, 0.25),
    ],
)
def test_scale_is_read(tmp_path, name, write, mpp):
    write(tmp_path / name)
    assert open_image(tmp_path / name).require_mpp() == mpp
    assert "but the file says" in open_image(tmp_path / name, mpp=1).warnings[0]


@pytest.mark.parametrize(
    ("write", "reason"),
    [
        (tiff(RGB, resolution=(72, 72), tile=(32, 32)), "72 dpi tag would mean 353"),
        (tiff(RGB, resolution=(1200, 1200)), "1200 dpi"),
        (tiff(RGB, ome=True, metadata={"PhysicalSizeX": 264.58}), "would mean 265"),
        (tiff(RGB, resolution=(5e4, 1e5)), "not square"),
        (tiff(RGB, description="Aperio Image Library\n|AppMag = 20", metadata=None), "none"),
        (png(RGB), "none"),
    ],
)
def test_scale_is_never_guessed(tmp_path, write, reason):
    write(tmp_path / "a.tif")
    with pytest.raises(InputError, match=f"{reason}.*--mpp"):
        open_image(tmp_path / "a.tif").require_mpp()


@pytest.mark.parametrize("mpp", [0, -1, 500, float("nan")])
def test_an_impossible_scale_is_a_wrong_call(mpp):
    with pytest.raises(UsageError, match="--mpp"):
        open_image(RGB, mpp=mpp)


def cut(write):
    def write_half(path):
        write(path)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    return write_half


def flipped_bit(path):
    data = bytearray(imagecodecs.png_encode(RGB))
    data[-100] ^= 1
    path.write_bytes(data)


def claiming(side):
    def write(path):
        tifffile.imwrite(path, RGB, tile=(32, 32), metadata=None)
        with tifffile.TiffFile(path, mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength"):
                file.pages[0].tags[tag].overwrite(side, dtype="I")

    return write


def two_scans(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(RGB)
        file.write(RGB[:60])


DYES = {"axes": "CYX", "Channel": {"Name": ["DAPI", "a", "b"], "Fluor": ["DAPI", "a", "b"]}}
REFUSED = [
    (png(RGB[..., 0].copy()), "greyscale"),
    (png(OPAQUE[..., 2:].copy()), "greyscale"),
    (tiff(WIDE[..., 0]), "greyscale"),
    (tiff(np.stack([RGB, RGB]), imagej=True, metadata={"axes": "ZYXS"}), "2 focal planes"),
    (tiff(np.zeros((5, 8, 8), "u1"), ome=True, metadata={"axes": "CYX"}), "fluorescence"),
    (tiff(PLANES, ome=True, photometric="minisblack", metadata=DYES), "fluorescence.*DAPI"),
    (tiff(RGB * np.float32("nan"), photometric="rgb"), "not colours"),
    (two_scans, "2 separate images"),
    (cut(png(RGB)), "truncated"),
    (cut(tiff(RGB)), "truncated"),
    (cut(tiff(RGB, tile=(32, 32), compression="jpeg")), "truncated"),
    (cut(lambda path: PIL.Image.fromarray(RGB).save(path, "JPEG")), "truncated"),
    (flipped_bit, "damaged"),
    (claiming(2**31), "more than any slide"),
    (claiming(100_000), "holds fewer"),
    (lambda path: path.touch(), "empty"),
    (lambda path: path.write_text("notes"), "not in an image format"),
    (lambda path: None, "does not exist"),
]


@pytest.mark.parametrize(("write", "cause"), REFUSED)
def test_refusals_name_their_cause(tmp_path, write, cause):
    write(tmp_path / "a.tif")
    with pytest.raises(InputError, match=cause):
        open_image(tmp_path / "a.tif")


def test_the_label_is_never_read_even_if_it_is_larger(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(np.zeros((200, 200, 3), np.uint8), metadata={"Name": "label image"})
        file.write(RGB)
    assert np.array_equal(pixels(tmp_path / "a.ome.tif"), RGB)


def through_openslide(path):
    return Image(slide.read_slide(path, "aperio"), path)


@pytest.mark.parametrize(
    ("read", "kept"), [(open_image, 0), (open_image, 700), (through_openslide, 0)]
)
def test_a_damaged_tile_is_lost_and_the_rest_is_read(tmp_path, read, kept):
    path, rgb = tmp_path / "a.svs", np.full((512, 1536, 3), 100, np.uint8)
    tifffile.imwrite(path, rgb, tile=(512, 512), compression="jpeg", description=APERIO)
    with tifffile.TiffFile(path) as file:
        start, size = file.pages[0].dataoffsets[1], file.pages[0].databytecounts[1]
    data = bytearray(path.read_bytes())
    data[start + kept : start + size] = bytes(size - kept)
    path.write_bytes(data)
    image = read(path)
    for downsample in (1, 2, 3.2):
        found, lost = image.read(image.box(downsample), downsample)
        assert lost.mean() == pytest.approx(1 / 3, abs=0.01)
        assert (found[lost] == 255).all()
        assert (found[~lost] == 100).all()


@pytest.mark.parametrize("compression", ["jpeg", "jpeg2000", "zlib", "lzw", "zstd", "packbits"])
def test_a_wiped_tile_is_lost_whatever_its_compression(tmp_path, compression):
    tifffile.imwrite(
        tmp_path / "a.tif", np.tile(RGB, (3, 2, 1)), tile=(128, 128), compression=compression
    )
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        start, size = file.pages[0].dataoffsets[0], file.pages[0].databytecounts[0]
    with (tmp_path / "a.tif").open("r+b") as file:
        file.seek(start + 1000 * (compression == "jpeg"))
        file.write(bytes(4096 if compression == "jpeg" else size))
    image = open_image(tmp_path / "a.tif")
    assert image.read(image.box()).lost.sum() == 128 * 128


def test_a_folder_of_two_dicom_slides_gives_both(tmp_path, monkeypatch):
    monkeypatch.setattr(slide, "dicom_series", lambda path: path.name[0])
    for name in ("a1", "a22", "b333", "b4"):
        (tmp_path / f"{name}.dcm").write_text(name)
    assert [path.stem for path in find_images([tmp_path])] == ["a22", "b333"]


def test_bounds_move_the_origin(tmp_path, monkeypatch):
    bounds = {"x": "10", "y": "20", "width": "50", "height": "40"}

    class Bounded(slide.OpenSlide):
        @property
        def properties(self):
            return {f"openslide.bounds-{name}": value for name, value in bounds.items()}

    monkeypatch.setattr(slide, "OpenSlide", Bounded)
    SAME_PIXELS["tiled.svs"](tmp_path / "a.svs")
    image = through_openslide(tmp_path / "a.svs")
    assert image.offset == (10, 20)
    assert np.array_equal(pixels(image), RGB[20:60, 10:60])


def test_a_folder_gives_its_images_and_its_one_slide_folders(tmp_path):
    files = ["f10.PNG", "f2.ome.tif", "notes.txt", "._f2.png", "m.mrxs", "m/Slidedat.ini"]
    for name in [*files, "d.1/a.dcm", "d.1/b.dcm", "z.ome.zarr/.zgroup", "out/overlay.jpg"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_images([tmp_path, tmp_path / "f10.PNG", tmp_path / "d.1"])
    assert [image_stem(path) for path in found] == ["d.1", "f2", "f10", "m", "z"]
