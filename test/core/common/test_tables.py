import numpy as np
import pytest

from dronerl_core.common import tables
from dronerl_core.common.errors import InputError

LAYOUTS = [("x", "y", "radius"), ("x", "y", "z", "radius")]


def read(tmp_path, content, **options):
    path = tmp_path / "table.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return tables.read_table(path, options.pop("layouts", LAYOUTS), **options)


@pytest.mark.parametrize(
    "content",
    [
        "x,y,radius\n1.5,-2,0.25\n3,4,0.125\n",
        "\ufeffx,y,radius\r\n1.5,-2,0.25\r\n3,4,0.125",
        "x,y,radius\r1.5,-2,0.25\r3,4,0.125\r",
        "sep=;\nX;Y;Radius\n1,5;-2;0,25\n;;\n3;4;0,125\n",
        "x\ty\tradius\n1,5\t\u22122\t0,25\n3\t4\t0,125\n",
        "# x y radius\n1.5  -2 0.25\n  3 4 0.125\n",
        "Trunks by x y and radius\n\n x , y , radius ,\n 1.5 , -2 , .25 ,\n# felled\n\n+3,4,1.25E-01,\n",
        'Species,Radius (m),Y [m],x_m\n"Oak, red",0.25,-2,1.5\nAsh,0.125,4,3\n',
        '"x","y","radius"\n"1,5","-2","0,25"\n"x","y","radius"\n"3","4","0,125"\n',
        "x,y,radius（m）\n１．５,－２,0.25\n3,4,0.125\n",
        "Forêt\nx,y,radius\n1.5,-2,0.25\n3,4,0.125\n".encode("cp1252"),
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(tmp_path, content):
    table = read(tmp_path, content)
    assert table.layout == ("x", "y", "radius")
    assert table.values.tolist() == [[1.5, -2, 0.25], [3, 4, 0.125]]


def test_the_longest_layout_wins_and_rows_keep_their_lines(tmp_path):
    table = read(tmp_path, "title\nx,y,z,radius\n\n1,2,3,4\n# note\n5,6,7,8\n")
    assert table.layout == LAYOUTS[1]
    assert table.lines.tolist() == [4, 6]


def test_aliases_units_and_cells_that_may_be_empty():
    _, sheet = tables.parse_sheet("Lat,speed (km/h)\n1,36\n2\n", [("latitude",)], {"lat": "latitude"})
    values = sheet.numbers({"latitude": {}, "speed": {"km/h": 1 / 3.6}}, may_be_empty=["speed"])
    np.testing.assert_equal(values, [[1, 10], [2, np.nan]])


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("#1,1,0,1\n# 2,2,0,1\nlast,3,0,1", [1, 2, 3]),
        ("1,1,0,1\n# 2,2,0,1\n3,3,0,1", [1, 3]),
        ("oak,1,0,1\n# ash,2,0,1\n#felled", [1]),
        ("oak,1,0,1\nTotal station,2,0,1\nTOTAL:,3,0,2", [1, 2]),
    ],
)
def test_a_numbered_name_is_no_comment_and_a_total_is_no_row(tmp_path, rows, kept):
    assert read(tmp_path, f"name,x,y,radius\n{rows}\n").values[:, 0].tolist() == kept


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("1,2,3\n", "no header names the columns x,y,radius or x,y,z,radius"),
        ("x,y,radius\n", "line 1: the header has no rows"),
        ("x,y,radius\n1,2,3\n1,,3\n", "line 3: y is empty"),
        ("x,y,radius\n1,2,nan\n", "line 2: radius is 'nan', not a number"),
        ("x,y,radius\n1,2,3\nTotal,2,3\n", "line 3: x is 'Total'"),
        ("x,y,radius\n#DIV/0!,2,3\n4,5,6\n", "line 2: x is '#DIV/0!'"),
        ("x,y,radius\n1,5,2,0,25\n", "line 2: 5 cells under a header of 3; with decimal commas"),
        ("x,y,radius,\n1,2,0,25\n", "line 2: 4 cells under a header of 3"),
        ('x,y,radius\n"1,234",2,3\n', "may mean 1.234 or 1234"),
        ("x;y;radius\n1.234;2;0,5\n", "use one decimal mark"),
        ("x,y,radius (cm)\n1,2,30\n", "radius is in cm"),
        ("x,y,z_ft,radius\n1,2,3,4\n", "z is in ft"),
        ("id,x,y,radius\n1,1,2,3\n#2,1,2,3\n", "line 3: '#2' may be a name or start a comment"),
        ("x,y,radius\n1_0,2,3\n", "x is '1_0', not a number"),
        ("x,y,X,radius\n1,2,3,4\n", "two columns for x"),
        ('x,y,radius,note\n1,2,3,"open\n4,5,6,\n', "quotation mark"),
        ("x,y,radius\n1,2,3\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_by_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match="table.csv") as refusal:
        read(tmp_path, content)
    assert cause in str(refusal.value)


def test_a_misspelt_optional_column_is_not_dropped(tmp_path):
    with pytest.raises(InputError, match="did you mean speed"):
        read(tmp_path, "x,sped\n1,2\n", layouts=[("x",), ("x", "speed")])


def test_a_file_past_the_limit_or_missing_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 20)
    with pytest.raises(InputError, match="larger than the limit"):
        read(tmp_path, "x,y,radius\n" + "1,2,3\n" * 5)
    with pytest.raises(InputError, match="No such file"):
        tables.read_table(tmp_path / "absent.csv", LAYOUTS)
