def test_parts_are_scored_on_the_shapes_that_were_not_taught(shapekin, kit):
    rows = shapekin("evaluate parts kit --examples 1 3 --steps 2 --json").records
    assert [(row["examples"], row["method"], row["shapes"]) for row in rows] == [
        (1, "combined", 3),
        (1, "prototype", 3),
        (3, "combined", 1),
        (3, "prototype", 1),
    ]
    assert all(70 < row["accuracy"] <= 100 for row in rows[::2])
    assert "not all" in shapekin("evaluate parts kit --examples 4", status=1).err
