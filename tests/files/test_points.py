import numpy as np
import pytest

from tests.files.samples import VERTICES, npy, rows

POINTS = VERTICES - 0.5
PLAIN, COMMAS = rows(POINTS), rows(POINTS, separator=",")
NUMBERED = np.column_stack([np.arange(8), POINTS])

LISTS = {
    "plain.xyz": PLAIN,
    "windows.xyz": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "comments.xyz": "//X Y Z\n# 1 2 3\n" + PLAIN.replace("\n", " # note\n\n"),
    "aligned.txt": rows(POINTS, "   {}  ", " \t  "),
    "normals.xyzn": rows(POINTS, "{} 0 0 1"),
    "count.pts": "8\n" + rows(POINTS, "{} -512 200 180 90"),
    "two-scans.pts": "5\n" + rows(POINTS[:5]) + "3\n" + rows(POINTS[5:]),
    "commas.csv": "x,y,z\n" + COMMAS,
    "spaced.csv": rows(POINTS, separator=", "),
    "title.csv": "Survey of 2 May 2024,,\n,,\nX (m),Y (m),Z (m)\n" + COMMAS + ",,\n",
    "semicolons.csv": "X;Y;Z\n" + rows(POINTS, separator=";").replace(".", ","),
    "decimal-commas.xyz": PLAIN.replace(".", ","),
    "quoted.csv": rows(POINTS, '"{}"', '"|"').replace(".", ",").replace("|", ","),
    "unicode-text.tsv": ("x\ty\tz\n" + rows(POINTS, separator="\t")).encode("utf-16"),
    "typeset-minus.xyz": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "reordered.csv": "strength,Z,Y,X\n" + rows(POINTS[:, ::-1], "7,{}", ","),
    "pandas.csv": ",x,y,z\n" + rows(NUMBERED * (2, 1, 1, 1), separator=","),
    "row-numbers.txt": rows(NUMBERED),
    "named-points.csv": rows(POINTS, "P7,{},kerb stone", ","),
    "empty-column.csv": rows(POINTS, ",{},", ","),
    "remark.xyz": "# units of x y z\n" + rows(POINTS, "{} 7 8 9"),
    "from-r.txt": '"x" "y" "z"\n' + rows(NUMBERED),
    "listed-colour.xyz": rows(POINTS, "{} 255,0,0,1"),
    "described.xyz": "# columns: x y z\n" + PLAIN,
}


@pytest.mark.parametrize("name", LISTS)
def test_lists_as_people_save_them(read, name):
    shape = read(name, LISTS[name])
    assert shape.is_cloud
    assert shape.vertices.tolist() == POINTS.tolist()


def test_whole_numbers_with_colours_are_no_decimal_commas(read):
    for text in ("1,2,3,255,0,0\n", "1, 2, 3, 255, 0, 0\n", "1,2,3, 255,0,0\n"):
        assert read("a.csv", text * 3).vertices.tolist() == [[1, 2, 3]] * 3


def test_a_label_column(parts_of):
    assert parts_of("a.csv", 'x,y,z,Label\n0,0,0,"leg, left"\n1,0,0,\n2,0,0,seat #2\n') == [
        "leg, left",
        "",
        "seat #2",
    ]


def test_numpy_arrays(read, refusal):
    assert np.array_equal(read("a.npy", npy()).vertices, VERTICES)
    assert "not a whole .npy" in refusal("b.npy", npy()[:-1])
    assert "not a whole .npy" in refusal("c.npy", npy().replace(b"'<f8'", b"'|O' "))
    assert "(12, 2)" in refusal("d.npy", npy().replace(b"(8, 3)", b"(12,2)"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.xyz", "x y z\n", "no geometry"),
        ("a.xyz", "1 2\n3 4\n", "no geometry"),
        ("a.xyz", "1 2\n" + PLAIN, "line 1"),
        ("a.xyz", PLAIN + "1 2", "line 9"),
        ("a.xyz", "\n1 nan 2\n" + PLAIN, "line 2"),
        ("a.xyz", PLAIN + "1 2 3mm\n" + PLAIN, "line 9"),
        ("a.csv", "1,2,3,4\n1,,3,4\n1,2,3,4\n", "line 2"),
        ("a.csv", "1,2,3,4\n1,2,3,4\n,2,3,4\n", "line 3"),
        ("a.csv", "1.5;2;3\n1,250;2;3\n", "decimal mark"),
        ("a.csv", "x,y,z\n0,5,1,25,-2,5\n1,5,2,3,5\n", "both between and within"),
        ("a.txt", "0,5, 1,25, -2,5\n1,5, 2, 3,5\n", "both between and within"),
        ("a.pts", "9\n" + PLAIN, "8 of its 9 points"),
        ("a.csv", COMMAS + "#N/A,2,3\n" + COMMAS, "line 9"),
        ("a.xyz", PLAIN + "1 2 -1.#IND\n", "line 9"),
    ],
)
def test_nothing_is_guessed_or_dropped(refusal, name, text, cause):
    assert cause in refusal(name, text)
