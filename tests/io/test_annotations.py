import gzip
import json
import math
import zipfile

import numpy as np
import PIL.Image
import pytest
import shapely

from hemalum.errors import InputError
from hemalum.io.annotations.reading import read_annotations
from hemalum.io.images.opening import open_image
from hemalum.io.marks import IHC_CLASSES, ihc_class, pair_marks, read_marks
from hemalum.io.regions import read_regions


def ring(left, top, side):
    return shapely.get_coordinates(shapely.box(left, top, left + side, top + side)).tolist()


def feature(*rings, kind="Polygon", **properties):
    geometry = {"type": kind, "coordinates": list(rings)}
    return {"type": "Feature", "geometry": geometry, "properties": properties or None}


def region(points, tag="Vertex", **attributes):
    vertices = "".join(f'<{tag} X="{x}" Y="{y}"/>' for x, y in points)
    options = " ".join(f'{name}="{value}"' for name, value in attributes.items())
    return f"<Region {options}><Vertices>{vertices}</Vertices></Region>"


def layers(**contents):
    inner = (
        f'<Annotation Name="{k}"><Regions>{v}</Regions></Annotation>' for k, v in contents.items()
    )
    return f"<Annotations>{''.join(inner)}</Annotations>"


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return path

    return write


@pytest.fixture
def image(tmp_path):
    PIL.Image.new("RGB", (100, 80)).save(tmp_path / "Field.1.png")
    return open_image(tmp_path / "Field.1.png")


@pytest.mark.parametrize(
    ("classification", "label"),
    [
        (None, None),
        ("Tumor", "Tumor"),
        ({"name": "Tumor", "colorRGB": -3670016}, "Tumor"),
        ({"names": ["Tumor", "Positive"], "color": [1, 2, 3]}, "Tumor: Positive"),
    ],
)
def test_geojson_of_every_version_and_wrapping(save, tmp_path, classification, label):
    parts = [ring(0, 0, 10), ring(2, 2, 2)], [ring(20, 0, 1)]
    one = feature(*parts, kind="MultiPolygon", classification=classification)
    paths = [save("a.json", one), save("b.GeoJSON", [one])]
    paths.append(save("c.geojson", {"type": "FeatureCollection", "features": [one]}))
    (tmp_path / "d.geojson.gz").write_bytes(gzip.compress(paths[0].read_bytes()))
    with zipfile.ZipFile(tmp_path / "e.zip", "w") as archive:
        archive.write(paths[0], "e.geojson")
    for path in [*paths, tmp_path / "d.geojson.gz", tmp_path / "e.zip"]:
        [found] = read_annotations(path, offset=(5, 5))
        assert (found.label, found.geometry.area, found.geometry.bounds[0]) == (label, 97, 0)


def test_a_cell_is_its_nucleus_and_a_bow_tie_keeps_both_halves(save):
    cell = feature(ring(0, 0, 10), object_type="cell")
    cell["nucleusGeometry"] = feature(ring(2, 2, 3))["geometry"]
    parent = feature([[0, 0], [2, 2], [2, 0], [0, 2]], childObjects=[cell])
    found = read_annotations(save("a.json", parent))
    assert [(each.geometry.area, each.detected) for each in found] == [(2, False), (9, True)]


def test_asap_is_ordered_and_moved_by_the_bounds(save):
    corners = [(0, "10,5", 20), (2, "20,5", 30), (1, "20,5", 20), (3, "10,5", 30)]
    points = "".join(f'<Coordinate Order="{i}" X="{x}" Y="{y}"/>' for i, x, y in corners)
    points = f"<Coordinates>{points}</Coordinates>"
    shapes = "".join(
        f'<Annotation Type="{kind}" PartOfGroup="T">{points}</Annotation>'
        for kind in ("Polygon", "Measurement")
    )
    path = save(
        "a.xml", f"<ASAP_Annotations><Annotations>{shapes}</Annotations></ASAP_Annotations>"
    )
    [found] = read_annotations(path, offset=(10, 20))
    assert found.label == "T"
    assert found.geometry.equals(shapely.box(0.5, 0, 10.5, 10))


def test_a_negative_region_cuts_its_own_layer_but_not_its_islands(save):
    first = region(ring(0, 0, 10)) + region(ring(2, 2, 5), NegativeROA=1) + region(ring(3, 3, 1))
    second = region([(0, 0), (10, 10)], "V", Type="Rectangle") + region([(0, 0), (4, 2)], Type=2)
    found = read_annotations(save("a.xml", layers(a=first, b=second)))
    areas = [each.geometry.area for each in found]
    assert areas == pytest.approx([75, 1, 100, 2 * math.pi], rel=0.001)


def test_strokes_join_into_one_outline(save):
    strokes = region([(0, 0), (100, 0), (100, 100)]) + region([(0, 5), (0, 100), (95, 100)])
    [found] = read_annotations(save("a.xml", layers(a=strokes)))
    assert found.geometry.area == 10_000


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "x\ty\tclass\tname\tcolor\n3\t4\tPositive\t\t-1\n"),
        ("a.tsv", "x\ty\tname\n3\t4\tpos\n"),
        (
            "a.xml",
            "<CellCounter_Marker_File><Marker_Data><Marker_Type><Type>1</Type><Name>positive</Name>"
            "<Marker><MarkerX>3</MarkerX><MarkerY>4</MarkerY></Marker>"
            "</Marker_Type></Marker_Data></CellCounter_Marker_File>",
        ),
        ("a.json", feature([3, 4], kind="MultiPoint", classification="Tumor: 2+")),
    ],
)
def test_counted_points(save, image, name, content):
    assert read_marks(save(name, content), image).as_ihc().points("positive").tolist() == [[3, 4]]


def test_only_clear_words_are_ihc_classes():
    assert [ihc_class(name) for name in ("Ki67 neg", "not positive", "1", "Tumor")] == [
        "negative",
        *[None] * 3,
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"type": "Feature"', "cannot be read"),
        ("a.json", feature([[0, 0], [1e300, 1], [1, 1]]), "beyond any slide"),
        ("a.json", feature([0, 1, 2]), "pair of numbers"),
        ("a.xml", "<html/>", "not from ASAP"),
        ("a.qpdata", "", "Export objects"),
        ("a.csv", "x,y,class\n5,5,positive\n101,5,negative", "1 of the 2.*outside.*x=101"),
        ("a.csv", "x,y,class\n5,5,positive\n6,6,", "line 3 has no class"),
        ("a.csv", "x,y,class\n5,5,positive\n6,6,negatve", "'negatve'.*spelling"),
        ("a.csv", "x,y\n5,5", "has a class"),
        ("a.csv", "x,y,class\n5,5,Type 1", "has the classes Type 1"),
        ("a.csv", "x,y,class,radius\n5,5,positive,-1", "radius"),
    ],
)
def test_bad_marks_name_the_cause(save, image, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_marks(save(name, content), image).as_ihc()


def test_small_marks_lie_over_large_ones_in_any_box(save, image):
    content = [
        feature(20.5, 20.5, kind="Point", classification="b", radius=3.1),
        feature(ring(10, 10, 40), classification="A"),
        feature(ring(40, 40, 20), classification="Ignore*"),
        feature([70.2, 1.5], [89.8, 1.5], kind="LineString", classification="a"),
        feature(99, 79, kind="Point", classification="B"),
    ]
    marks = read_marks(save("a.json", content), image)
    counts = np.bincount(marks.rasterize(["a", "b"], image.box()).ravel())
    assert counts[1:].tolist() == [1600 - 100 - 29 + 20, 29 + 1]
    for downsample in (0.7, 1, 3.3):
        grid = image.box(downsample)
        whole = marks.rasterize(["a", "b"], grid, downsample)
        for box in grid.split(17):
            assert np.array_equal(
                marks.rasterize(["a", "b"], box, downsample), whole[box.within(grid)]
            )
        for box in marks.boxes(downsample):
            whole[box.within(grid)] = 0
        assert not whole.any()


def test_a_reduced_label_image_beside_its_image(tmp_path, image):
    labels = np.zeros((40, 50), np.uint8)
    labels[5:10, 20:30] = 2
    PIL.Image.fromarray(labels).save(tmp_path / "field.1_mask.png")
    painted = read_marks(tmp_path, image).as_ihc().rasterize(IHC_CLASSES, image.box())
    assert np.array_equal(painted, labels.repeat(2, 0).repeat(2, 1))
    PIL.Image.fromarray(labels.T).save(tmp_path / "field.1_mask.png")
    with pytest.raises(InputError, match="40 x 50 px"):
        read_marks(tmp_path, image)


def test_files_are_matched_by_name(save, tmp_path):
    files = [
        save(name, "") for name in ("A.csv", "b.svs.geojson.gz", "CellCounter_c.xml", "e1.csv")
    ]
    images = [tmp_path / name for name in ("a.ome.tif", "b.svs", "c.png", "e.png")]
    assert pair_marks(images, tmp_path) == list(zip(images[:3], files, strict=False))
    assert pair_marks(images, files[0]) == [(images[0], files[0])]
    save("a.xml", "")
    with pytest.raises(InputError, match="both named after"):
        pair_marks(images, tmp_path)


def test_regions_are_named_apart_clipped_and_cut(save, image):
    content = [
        feature(ring(0, 0, 10), classification="Tumor"),
        feature(ring(90, 0, 20), classification="Tumor"),
        feature(ring(20, 20, 5), name="Tumor 1"),
        feature(ring(0, 0, 5), classification="Ignore*"),
        feature(ring(1, 1, 2), objectType="detection"),
    ]
    regions = read_regions(save("a.json", content), image)
    assert {r.name: r.geometry.area for r in regions} == {
        "Tumor 2": 75,
        "Tumor 3": 200,
        "Tumor 1": 25,
    }
    [rest] = read_regions(save("a.json", content[3:]), image)
    assert rest.geometry.area == 8000 - 25


def test_regions_that_are_missing_or_elsewhere_are_errors(save, image, tmp_path):
    with pytest.raises(InputError, match="no file named after"):
        read_regions(tmp_path, image)
    with pytest.raises(InputError, match="outside"):
        read_regions(save("a.json", feature(ring(500, 0, 5))), image)
    with pytest.raises(InputError, match="no drawn areas"):
        read_regions(save("a.csv", "x,y\n1,1"), image)
